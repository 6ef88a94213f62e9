changelog: Nodes are On-Demand unless you ask for Spot
edits:
  39f8a12/projects/default/kubesynth.yaml:
    "aws_agent: {": "aws_agent: {capacity_type: SPOT, "
  39f8a12/projects/rig/kubesynth.yaml: &rig
    "    aws_agent:\n": "    aws_agent:\n      capacity_type: SPOT\n"
  39f8a12/projects/library/app.py:
    'cluster_name="env0-agent",': 'cluster_name="env0-agent", capacity_type="SPOT",'
    'cluster_name="bare",': 'cluster_name="bare", capacity_type="SPOT",'
  39f8a12/projects/plain-apps/app.py:
    'cluster_name="plain",': 'cluster_name="plain", capacity_type="SPOT",'
  856e0a3/projects/rig/kubesynth.yaml: *rig
  856e0a3/projects/library/app.py:
    'cluster_name="agent",': 'cluster_name="agent", capacity_type="SPOT",'
  856e0a3/projects/fleet/kubesynth.yaml:
    "      enable_calico: true\n": "      enable_calico: true\n      capacity_type: SPOT\n"
    "        hardened:\n": "        hardened:\n          capacity_type: SPOT\n"
