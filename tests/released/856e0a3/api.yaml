# `names`: each public name.
# `objects`: variables of projects/library/app.py, and their attributes that are not None.
names: [AccessEntry, AccessScope, AddOn, Affinity, AgentPool, AgentSecret, Autoscaler, AwsAddOn, AwsAgentOptions,
  AwsAgentStack, Calico, ConfigProject, ControllerOptions, Danger, DataContainerCluster, Delivery, DeploymentRole,
  DiffRules, Efs, EfsCsiDriver, Egress, Eks, EksAddonOptions, Endpoint, Env0Agent, ExistingVpc, GcpNfsStack,
  GoogleProvider, HcloudCsi, HelmRelease, HelmReleaseOptions, IamRoleOptions, InputError, Karpenter, KarpenterOptions,
  KubesynthError, Kyverno, KyvernoWaitFor, ListedAddon, ListedRelease, LogStorageOptions, LogStorageStack,
  LogTables, NodeGroup, NodeOptions, NodeRequirement, OperationError, Output, OutputFile, PartGroup, Placement,
  PolicyAssociation, Problem, Project, ReleaseRoleOptions, Resources, Role, S3Backend, ServiceAccountRole,
  StorageClassOptions, Taint, TerraformApp, Toleration, Vpc, load_project, wait_for_annotation]
objects:
  project:
    class: ConfigProject
    attributes: [cluster, cluster_names, component, render, synth, terraform]
  agent:
    class: AwsAgentStack
    attributes: [addons, addons.aws-ebs-csi-driver.addon, addons.aws-ebs-csi-driver.cluster_name, addons.aws-ebs-csi-driver.provides,
      addons.aws-ebs-csi-driver.ready, addons.aws-ebs-csi-driver.role, addons.aws-ebs-csi-driver.role.arn,
      addons.aws-ebs-csi-driver.role.grants, addons.aws-ebs-csi-driver.role.resource, addons.aws-ebs-csi-driver.storage_class,
      agent, agent.pool, agent.release, agent.secret, agent.service_account, agent.variables, autoscaler,
      autoscaler.cluster_name, autoscaler.group_settings, autoscaler.ready, autoscaler.release, autoscaler.role,
      autoscaler.role.arn, autoscaler.role.grants, autoscaler.role.resource, aws_provider, calico, calico.cni_role,
      calico.cni_role_binding, calico.ready, calico.release, csi_driver, csi_driver.cluster_name, csi_driver.ready,
      csi_driver.release, csi_driver.role, csi_driver.role.arn, csi_driver.role.grants, csi_driver.role.resource,
      csi_driver.storage_class, deployment_role, deployment_role.role, deployment_role.role.arn, deployment_role.role.grants,
      deployment_role.role.resource, efs, efs.backup_policy, efs.efs_id, efs.file_system, efs.mount_targets,
      efs.ready, efs.security_group, eks, eks.autoscaling_group_name, eks.autoscaling_group_names, eks.certificate_authority_data,
      eks.cluster, eks.cluster_name, eks.cluster_role, eks.cluster_role.arn, eks.cluster_role.grants,
      eks.cluster_role.resource, eks.controller_scheduling, eks.coredns, eks.endpoint, eks.endpoint_security_group,
      eks.kube_proxy, eks.launch_template, eks.launch_templates, eks.log_group, eks.node_group, eks.node_groups,
      eks.node_role, eks.node_role.arn, eks.node_role.grants, eks.node_role.resource, eks.oidc_provider,
      eks.oidc_provider_arn, eks.ready, eks.ready_without_dns, eks.security_group_id, eks.vpc_cni, helm_releases,
      helm_releases.cert-manager.cluster_name, helm_releases.cert-manager.ready, helm_releases.cert-manager.release,
      helm_releases.cert-manager.role, helm_releases.cert-manager.role.arn, helm_releases.cert-manager.role.grants,
      helm_releases.cert-manager.role.resource, vpc, vpc.egress, vpc.internet_gateway, vpc.nat_gateway,
      vpc.private_subnet_ids, vpc.private_subnet_zones, vpc.private_subnets, vpc.public_subnet_ids, vpc.public_subnets,
      vpc.vpc, vpc.vpc_id]
  guest:
    class: AwsAgentStack
    attributes: [agent, agent.pool, agent.release, agent.secret, agent.state_key, aws_provider, eks, eks.autoscaling_group_name,
      eks.autoscaling_group_names, eks.certificate_authority_data, eks.cluster, eks.cluster_name, eks.cluster_role,
      eks.cluster_role.arn, eks.cluster_role.grants, eks.cluster_role.resource, eks.coredns, eks.endpoint,
      eks.endpoint_security_group, eks.kube_proxy, eks.launch_template, eks.launch_templates, eks.log_group,
      eks.node_group, eks.node_groups, eks.node_role, eks.node_role.arn, eks.node_role.grants, eks.node_role.resource,
      eks.oidc_provider, eks.oidc_provider_arn, eks.ready, eks.ready_without_dns, eks.security_group_id,
      eks.vpc_cni, karpenter, karpenter.cluster_name, karpenter.crds, karpenter.instance_profile, karpenter.node_role,
      karpenter.node_role.arn, karpenter.node_role.grants, karpenter.node_role.resource, karpenter.nodes,
      karpenter.queue, karpenter.ready, karpenter.release, karpenter.role, karpenter.role.arn, karpenter.role.grants,
      karpenter.role.resource, vpc, vpc.private_subnet_ids, vpc.private_subnet_zones, vpc.vpc, vpc.vpc_id]
  logs:
    class: LogStorageStack
    attributes: [aws_provider, logs, logs.deployments, logs.remote_runs]
  kyverno:
    class: Kyverno
    attributes: [ready, release]
  policy:
    class: KyvernoWaitFor
    attributes: [delivery, mutation, validation]
  nfs:
    class: GcpNfsStack
    attributes: [cluster, google_provider, release]
  csi:
    class: HcloudCsi
    attributes: [cluster_role, controller, csi_driver, delivery, driver_version, node_plugin, service_account,
      storage_classes]
  secrets:
    class: AwsAddOn
    attributes: [cluster_name, partition, ready, region, release, role, role.arn, tags]
  reloader:
    class: AddOn
    attributes: [add, prerequisites, ready, release]
