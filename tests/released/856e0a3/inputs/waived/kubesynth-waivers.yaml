new-nodes/prod/aws_eks_node_group.eks/warning: No deployment runs tonight.
destroyed/prod/aws_iam_role.csi_driver/warning: It goes with its driver.
destroyed/prod/aws_efs_file_system.efs: No environment has state yet.
destroyed/prod/aws_efs_mount_target.efs: No environment has state yet.
destroyed/prod/helm_release.csi_driver: No environment has state yet.
storage-mode/prod/helm_release.agent: No environment has state yet.
removed-stack/prod-log-storage: It was destroyed last week.
csi-topology/edge: The cluster has no volumes yet.
immutable-field/edge/StorageClass:fast: We delete the class first.
version-step/prod/aws_eks_cluster.eks/1.33-1.35: This one is stale.
