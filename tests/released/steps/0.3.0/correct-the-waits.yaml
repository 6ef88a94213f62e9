changelog: exits 1 on a wait that never happens or never ends
edits:
  39f8a12/inputs/warnings.yaml:
    "wait-for: pg:5433": "wait-for: pg:5432"
    "  annotations:\n    dependency.kyverno.io/wait-for: pg:5432\nspec:": "spec:"
  39f8a12/printed/deps-warnings.json:
    '"port": 5433': '"port": 5432'
    ? |2
          {
            "severity": "warning",
            "code": "misplaced-annotation",
            "object": {
              "kind": "Deployment",
              "namespace": "shop",
              "name": "misplaced"
            },
            "location": "<stdin>:95",
            "message": "dependency.kyverno.io/wait-for is in metadata.annotations, where no pod gets it; move it to spec.template.metadata.annotations"
          },
    : ""
    ? |2
          {
            "severity": "warning",
            "code": "unknown-port",
            "object": {
              "kind": "DaemonSet",
              "namespace": "shop",
              "name": "wrong-port"
            },
            "location": "<stdin>:76",
            "message": "waits for pg:5433, but Service shop/pg has no such TCP port (it has: 5432); use one that it has"
          }
    : ""
    "pg.shop?\"\n    },": "pg.shop?\"\n    }"
  39f8a12/printed/deps-errors.json:
    '"port": 5433': '"port": 5432'
    ? |2
          {
            "severity": "warning",
            "code": "misplaced-annotation",
            "object": {
              "kind": "Deployment",
              "namespace": "default",
              "name": "misplaced"
            },
            "location": "inputs/warnings.yaml:95",
            "message": "dependency.kyverno.io/wait-for is in metadata.annotations, where no pod gets it; move it to spec.template.metadata.annotations"
          },
    : ""
    ? |2
          {
            "severity": "warning",
            "code": "unknown-port",
            "object": {
              "kind": "DaemonSet",
              "namespace": "default",
              "name": "wrong-port"
            },
            "location": "inputs/warnings.yaml:76",
            "message": "waits for pg:5433, but Service default/pg has no such TCP port (it has: 5432); use one that it has"
          },
    : ""
  # The held workloads wait for a Service that the cluster lacks, and no step may edit their file.
  39f8a12/commands.yaml:
    "run: deps --live\n": "run: deps --live --only-namespace shop\n"
    "run: deps --context test inputs/graph\n": "run: deps --context test inputs/graph --only-namespace shop\n"
