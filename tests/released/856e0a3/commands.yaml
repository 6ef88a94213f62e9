# Each command and flag of this release, and lines for what it added to those of 39f8a12.
#
# `run` follows `kubesynth`, and is split as a shell would. It runs in a copy of this folder, or of
# its subfolder `in`. `status` is the exit status, 0 unless given. `stdin` names a file to pipe in,
# `prints` a file that holds what this release printed, and `creates` what must then exist.
# `commit` first makes the folder a git repository with one commit.

flags:
  "": [--version, --install-completion, --show-completion, -h, --help]
  init: [--python, --from-tfvars, --from-helm-values, --github-workflow]
  adopt: []
  validate: []
  synth: [--out, --check, --show-values]
  diff: [--out, --base, --format, -o, --waivers, --show-values]
  stacks: [--out, --format, -o]
  schema: []
  versions: [--format, -o]
  deps:
    [--format, -o, --namespace, -n, --live, --context, --cluster-domain, --strict, --suggest,
     --tcp-only, --dependents-of, --only-namespace, --exclude, --remote-bases]
  maintenance shutdown:
    [--namespace, -n, --context, --exclude, --direct-only, --include-suspected, --pause-controllers,
     --strict, --accept, --allow-cycles, --allow-rollouts, --all-at-once, --dry-run, --yes, -y,
     --format, -o, --timeout, --cluster-domain]
  maintenance startup:
    [--all, --namespace, -n, --context, --exclude, --all-at-once, --dry-run, --yes, -y, --format, -o,
     --timeout, --cluster-domain]
  maintenance status: [--namespace, -n, --context, --strict, --format, -o, --cluster-domain]

# The lines of a group run in order, in one copy.
offline:
  importers:
    - run: adopt - taken
      stdin: inputs/modules-state.json
      creates: [taken/kubesynth.yaml, taken/terraform.legacy.tfstate, taken/terraform.hetzner-hcloud-csi.tfstate]
    - {run: adopt inputs/modules-state.json taken, status: 2}
    - {run: init chart --from-helm-values inputs/helm-values.yaml, creates: [chart/kubesynth.yaml]}
    - {run: init --github-workflow, in: projects/rig, creates: [projects/rig/.github/workflows/kubesynth.yml]}
  waivers:
    - {run: diff --format json, in: inputs/waived, prints: printed/diff-waived.json}
    - {run: diff -o json --waivers ../no-waivers.yaml --show-values, in: inputs/waived, status: 1, prints: printed/diff.json}
    - {run: diff --base HEAD --format markdown, in: inputs/waived, commit: true}
    - {run: diff --waivers no-such-file.yaml, in: inputs/waived, status: 2}
  stacks:
    - {run: stacks --format json, in: projects/fleet, prints: printed/stacks.json}
    - {run: stacks inputs/broken.yaml, status: 2}
  deps:
    - {run: deps inputs/graph inputs/worker.yaml --suggest -o json, prints: printed/deps-suggest.json}
    - {run: deps inputs/graph inputs/worker.yaml --suggest --tcp-only}
    - {run: deps inputs/graph --dependents-of redis.dbaas --only-namespace shop -o json, prints: printed/deps-dependents.json}

# In order, on a cluster that holds inputs/graph and maintenance/, as a user who has only the roles
# of maintenance/cluster-role.yaml. The kubeconfig's context is `test`.
on_a_cluster:
  - {run: maintenance status --strict --format json, prints: printed/maintenance-status.json}
  - {run: maintenance startup db.held --yes --format json, prints: printed/maintenance-startup.json}
  - {run: maintenance status smtp.example.com -o json, prints: printed/maintenance-status-of-one.json}
  - run: maintenance startup --all --yes
  - run: maintenance shutdown db -n held --pause-controllers --include-suspected --strict --dry-run -o json
    prints: printed/maintenance-plan.json
  - {run: maintenance shutdown db.held --dry-run -o json, status: 1, prints: printed/maintenance-refusal.json}
  - run: maintenance shutdown mysql.dbaas redis.dbaas --exclude shop/web --strict --accept web --allow-rollouts --yes
  - run: maintenance startup mysql.dbaas redis.dbaas --yes
