changelog: Hetzner's driver needs the cluster's version
edits:
  39f8a12/projects/fleet/kubesynth.yaml:
    '{kube_version: "1.21"}': '{kube_version: "1.21", driver_version: "1.6.0"}'
  39f8a12/projects/library/app.py:
    '("unversioned"), "hcloud-csi")': >-
      ("unversioned"), "hcloud-csi", kubernetes_version="1.18", driver_version="1.5.3")
    'kube_version="1.20",': 'kube_version="1.20", driver_version="1.6.0",'
