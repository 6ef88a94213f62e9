apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesynth-maintenance
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesynth-maintenance-optional
rules:
  - apiGroups: [""]
    resources: [configmaps]       # to find clients whose address is in one
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]   # to check a Service that has no selector
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, patch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, patch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [get, list, patch]
