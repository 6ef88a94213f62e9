changelog: The maintenance role needs rights on Leases
edits:
  39f8a12/maintenance/cluster-role.yaml: &role
    "  - apiGroups: [autoscaling]\n": |2
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, list, create, patch, delete]
        - apiGroups: [autoscaling]
  856e0a3/maintenance/cluster-role.yaml: *role
