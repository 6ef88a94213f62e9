# Their controllers, as it left them. Owners are left out, since a new cluster gives new uids.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
  namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["spec","syncPolicy","automated"],"before":{},"during":null}]}'
spec:
  destination:
    name: in-cluster
  project: default
  syncPolicy: {}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["spec","syncPolicy","automated"],"before":{"prune":true,"selfHeal":true},"during":null}]}'
spec:
  destination:
    name: in-cluster
  project: default
  syncPolicy: {}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: set
  namespace: held
  annotations:
    argocd.argoproj.io/tracking-id: root:argoproj.io/ApplicationSet:held/set
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["spec","ignoreApplicationDifferences"],"before":[{"jsonPointers":["/spec/source"]}],"during":[{"jsonPointers":["/spec/source"]},{"jsonPointers":["/spec/syncPolicy"]}]},{"path":["spec","preservedFields"],"before":null,"during":{"annotations":["kubesynth/maintenance"]}}]}'
spec:
  generators: []
  ignoreApplicationDifferences:
  - jsonPointers:
    - /spec/source
  - jsonPointers:
    - /spec/syncPolicy
  preservedFields:
    annotations:
    - kubesynth/maintenance
  template:
    metadata:
      name: app
    spec:
      destination:
        name: in-cluster
      project: default
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held","smtp.example.com"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["spec","suspend"],"before":null,"during":true}]}'
spec:
  interval: 1m
  prune: true
  sourceRef:
    kind: GitRepository
    name: repo
  suspend: true
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: chart
  namespace: held
  annotations:
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["spec","suspend"],"before":false,"during":true}]}'
spec:
  chart:
    spec:
      chart: chart
      sourceRef:
        kind: GitRepository
        name: repo
  interval: 1m
  suspend: true
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
  namespace: held
  annotations:
    autoscaling.keda.sh/paused: 'true'
    kubesynth/maintenance: '{"version":2,"heldFor":["db.held","smtp.example.com"],"since":"2026-12-31T21:43:42Z","fields":[{"path":["metadata","annotations","autoscaling.keda.sh/paused"],"before":null,"during":"true"}]}'
spec:
  scaleTargetRef:
    name: worker
  triggers:
  - metadata:
      timezone: UTC
    type: cron
