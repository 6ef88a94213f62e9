# Changes to one cluster of a config file, by what diff must say. They are model-labelled.
# `old` and `new` are options of `aws_agent`, or of the component in `of`. `both` is in both.
error:
  endpoint opened in two halves:
    old: {public_access_cidrs: [198.51.100.0/24]}
    new: {public_access_cidrs: [0.0.0.0/1, 128.0.0.0/1]}
  private endpoint opened to all: {new: {private_access_cidrs: [0.0.0.0/0]}}
  SSH to the nodes from anywhere:
    new:
      extra_resources:
        aws_vpc_security_group_ingress_rule.ssh:
          {security_group_id: "${aws_eks_cluster.eks.vpc_config[0].cluster_security_group_id}", cidr_ipv4: 0.0.0.0/0, ip_protocol: tcp, from_port: 22, to_port: 22}
  NFS from all of IPv6:
    new:
      extra_resources:
        aws_security_group_rule.nfs:
          {security_group_id: "${aws_security_group.efs.id}", type: ingress, ipv6_cidr_blocks: ["::/0"], protocol: tcp, from_port: 2049, to_port: 2049}
  anyone may assume the nodes' role:
    new:
      overrides:
        aws_iam_role.eks_nodes:
          assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}]}'
  anyone may mount the file system:
    new:
      extra_resources:
        aws_efs_file_system_policy.open:
          file_system_id: ${aws_efs_file_system.efs.id}
          policy: '{"Statement": [{"Effect": "Allow", "Action": "elasticfilesystem:Client*", "Principal": "*"}]}'
  a public bucket, by jsonencode:
    both: {extra_resources: {aws_s3_bucket.b: {bucket: files}}}
    new:
      extra_resources:
        aws_s3_bucket_policy.b:
          bucket: files
          policy: '${jsonencode({Statement = [{Effect = "Allow", Action = "s3:GetObject", Principal = "*", Resource = "arn:aws:s3:::files/*"}]})}'
  anonymous users become admins:
    new:
      extra_resources:
        kubernetes_cluster_role_binding_v1.all:
          metadata: {name: all}
          role_ref: {api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
          subject: [{kind: Group, name: "system:unauthenticated"}]
  a database made public:
    both: {extra_resources: {aws_db_instance.db: {engine: postgres}}}
    new: {extra_resources: {aws_db_instance.db: {publicly_accessible: true}}}
  a database's backups turned off:
    old: {extra_resources: {aws_db_instance.db: {engine: postgres, backup_retention_period: 14}}}
    new: {extra_resources: {aws_db_instance.db: {engine: postgres, backup_retention_period: 0}}}
  a database's backups no longer given:
    old: {extra_resources: {aws_elasticache_cluster.c: {cluster_id: c, snapshot_retention_limit: 7}}}
    new: {extra_resources: {aws_elasticache_cluster.c: {cluster_id: c}}}
  a bucket renamed:
    old: {extra_resources: {aws_s3_bucket.b: {bucket: files, force_destroy: true}}}
    new: {extra_resources: {aws_s3_bucket.b: {bucket: files-2, force_destroy: true}}}
  a bucket removed: {old: {extra_resources: {aws_s3_bucket.b: {bucket: files}}}}
  a bucket's objects expire:
    both: {extra_resources: {aws_s3_bucket.b: {bucket: files}}}
    new:
      extra_resources:
        aws_s3_bucket_lifecycle_configuration.b: {bucket: "${aws_s3_bucket.b.id}", rule: [{id: old, status: Enabled, expiration: {days: 1}}]}
  a volume moved to another zone:
    old: {extra_resources: {aws_ebs_volume.v: {availability_zone: eu-west-1a, size: 10}}}
    new: {extra_resources: {aws_ebs_volume.v: {availability_zone: eu-west-1b, size: 10}}}
  a registry removed: {old: {extra_resources: {aws_ecr_repository.r: {name: images}}}}
  a queue removed: {old: {extra_resources: {aws_sqs_queue.q: {name: jobs}}}}
  an operator's database removed:
    old:
      extra_resources:
        kubernetes_manifest.db: {manifest: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db, namespace: db}}}
  a release removed: {old: {helm_releases: {cache: &redis {chart: redis, repository: "https://charts.example.com", namespace: cache, version: 19.1.0}}}}
  a release renamed: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {name: other}}}}
  the file system's backup policy removed: {new: {overrides: {aws_efs_backup_policy.efs: null}}}
  the cluster's logs renamed: {new: {overrides: {aws_cloudwatch_log_group.eks: {name: other}}}}
  the tables' backups turned off:
    of: log_storage
    new: {overrides: {aws_dynamodb_table.logs_remote_runs: {point_in_time_recovery: {enabled: false}}}}
  anyone may write logs:
    of: log_storage
    new:
      overrides:
        aws_iam_role.logs_writer:
          assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": ["*"]}}]}'
  items of the other table expire:
    of: log_storage
    new: {overrides: {aws_dynamodb_table.logs_remote_runs: {ttl: {enabled: true, attribute_name: offsetStart}}}}
  the file system's backups stop: {new: {overrides: {aws_efs_backup_policy.efs: {backup_policy: {status: DISABLED}}}}}
  a queue keeps messages for an hour:
    old: {extra_resources: {aws_sqs_queue.q: {name: jobs}}}
    new: {extra_resources: {aws_sqs_queue.q: {name: jobs, message_retention_seconds: 3600}}}
  a secret removed: {old: {extra_resources: {aws_secretsmanager_secret.s: {name: s}}}}
  a bucket's versioning removed:
    both: {extra_resources: {aws_s3_bucket.b: {bucket: files}}}
    old: {extra_resources: {aws_s3_bucket_versioning.b: {bucket: files, versioning_configuration: {status: Enabled}}}}
  a database restored over:
    both: {extra_resources: {aws_db_instance.db: {engine: postgres}}}
    new: {extra_resources: {aws_db_instance.db: {snapshot_identifier: old}}}
  a database for another user:
    old: {extra_resources: {aws_db_instance.db: {engine: postgres, username: a}}}
    new: {extra_resources: {aws_db_instance.db: {engine: postgres, username: b}}}
  the default group admits everyone:
    new:
      overrides:
        aws_default_security_group.vpc_default:
          ingress: [{description: x, from_port: 0, to_port: 0, protocol: "-1", self: null, cidr_blocks: [0.0.0.0/0], ipv6_cidr_blocks: null, prefix_list_ids: null, security_groups: null}]
  SSH keys with no source group: {new: {overrides: {aws_eks_node_group.eks: {remote_access: {ec2_ssh_key: ops}}}}}
  any repository on GitHub gets a role:
    new:
      extra_resources:
        aws_iam_role.ci:
          assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": {"Federated": "arn:aws:iam::111122223333:oidc-provider/token.actions.githubusercontent.com"}}]}'
  the volumes' class deletes from now on: {new: {reclaim_policy: Delete}}
  a release gets another chart:
    both: {helm_releases: {cache: *redis}}
    new: {helm_releases: {cache: {chart: valkey}}}
  the group is capped below its size: {new: {overrides: {aws_eks_node_group.eks: {scaling_config: {min_size: 0, max_size: 1}}}}}
  the file system's backups counted away: {new: {overrides: {aws_efs_backup_policy.efs: {count: 0}}}}
  a bucket's ACL made public:
    both: {extra_resources: {aws_s3_bucket.b: {bucket: files}}}
    new: {extra_resources: {aws_s3_bucket_acl.b: {bucket: files, acl: public-read}}}
  a bucket's versioning suspended:
    old: {extra_resources: {aws_s3_bucket_versioning.b: {bucket: files, versioning_configuration: {status: Enabled}}}}
    new: {extra_resources: {aws_s3_bucket_versioning.b: {bucket: files, versioning_configuration: {status: Suspended}}}}
  the driver's role is bound to everyone:
    of: hcloud_csi
    new: {patches: {ClusterRoleBinding/hcloud-csi-controller: [{op: add, path: /subjects/-, value: {kind: Group, name: "system:authenticated"}}]}}
  the deployments' role trusts everyone over TLS:
    both: {deployment_policy_arns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}
    new: {overrides: {aws_iam_role.deployment: {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}, "Condition": {"Bool": {"aws:SecureTransport": "true"}}}]}'}}}

warning:
  a gateway in each zone: {new: {nat_gateway_per_zone: true}}
  a gateway in each named zone: {both: {azs: [eu-west-1a, eu-west-1b]}, new: {nat_gateway_per_zone: true}}
  waits in an image with no nc: {of: wait_for, new: {image: "nginx:1.29"}}
  the same under the older engine: {of: wait_for, both: {engine: cluster-policy}, new: {image: "nginx:1.29"}}
  one more office:
    old: {public_access_cidrs: [198.51.100.0/24]}
    new: {public_access_cidrs: [198.51.100.0/24, 192.0.2.0/24]}
  the private endpoint admits another group: {new: {control_plane_security_group_ids: [sg-0123456789abcdef0]}}
  deployments become administrators:
    old: {deployment_policy_arns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}
    new: {deployment_policy_arns: ["arn:aws:iam::aws:policy/ReadOnlyAccess", "arn:aws:iam::aws:policy/AdministratorAccess"]}
  deployments lose one action:
    old: {deployment_policy: {Statement: [{Effect: Allow, Action: ["s3:*", "rds:*"], Resource: "*"}]}}
    new: {deployment_policy: {Statement: [{Effect: Allow, Action: ["s3:*"], Resource: "*"}]}}
  another boundary:
    old: {permissions_boundary: "arn:aws:iam::111122223333:policy/tight"}
    new: {permissions_boundary: "arn:aws:iam::111122223333:policy/loose"}
  a boundary on one role by override:
    new: {overrides: {aws_iam_role.eks_nodes: {permissions_boundary: "arn:aws:iam::aws:policy/AWSDenyAll"}}}
  a denial on the nodes' role:
    new:
      extra_resources:
        aws_iam_role_policy.no: {role: "${aws_iam_role.eks_nodes.name}", policy: '{"Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}'}
  pods get the nodes' credentials: {new: {overrides: {aws_launch_template.eks: {metadata_options: {http_tokens: optional}}}}}
  the aws-auth ConfigMap comes back: {new: {overrides: {aws_eks_cluster.eks: {access_config: {authentication_mode: API_AND_CONFIG_MAP}}}}}
  the OIDC audience changes: {new: {overrides: {aws_iam_openid_connect_provider.eks: {client_id_list: [other]}}}}
  a subnet takes the public routes:
    new: {overrides: {aws_route_table_association.vpc_private_0: {route_table_id: "${aws_route_table.vpc_public.id}"}}}
  a subnet loses its load balancer tag: {new: {overrides: {aws_subnet.vpc_public_0: {tags: {kubernetes.io/role/elb: "0"}}}}}
  NFS on another port:
    new:
      overrides:
        aws_security_group.efs:
          ingress: [{description: x, from_port: 22, to_port: 22, protocol: tcp, self: null, cidr_blocks: null, ipv6_cidr_blocks: null, prefix_list_ids: null, security_groups: ["${aws_eks_cluster.eks.vpc_config[0].cluster_security_group_id}"]}]
  the mount targets lose their group: {new: {overrides: {aws_efs_mount_target.efs: {security_groups: [sg-0123456789abcdef0]}}}}
  the file system is throttled: {new: {overrides: {aws_efs_file_system.efs: {throughput_mode: provisioned, provisioned_throughput_in_mibps: 1}}}}
  the tables are throttled:
    of: log_storage
    new: {overrides: {aws_dynamodb_table.logs_deployments: {billing_mode: PROVISIONED, read_capacity: 1, write_capacity: 1}}}
  the tables lose their protection:
    of: log_storage
    new: {overrides: {aws_dynamodb_table.logs_deployments: {deletion_protection_enabled: false}}}
  env zero's sessions no longer fit:
    of: log_storage
    new: {overrides: {aws_iam_role.logs_writer: {max_session_duration: 3600}}}
  DNS with no replicas: {new: {addons: {coredns: {configuration_values: {replicaCount: 0}}}}}
  DNS with another Corefile: {new: {addons: {coredns: {configuration_values: {corefile: ".:53 { errors }"}}}}}
  an ancient CNI: {new: {vpc_cni_version: v1.7.5-eksbuild.2}}
  the autoscaler stops at one node: {new: {autoscaler_helm_values: {extraArgs: {max-nodes-total: 1}}}}
  the autoscaler has no replicas: {new: {autoscaler_helm_values: {replicaCount: 0}}}
  the agent runs another image: {new: {agent_helm_values: {dockerImage: "example.com/other:1"}}}
  deployments get too little memory: {new: {agent_helm_values: {limits: {memory: 64Mi}}}}
  deployments go to nodes that nobody has:
    new:
      agent_helm_values:
        deploymentAffinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}}
  the agent's volume shrinks: {new: {agent_helm_values: {env0PvcStorageSize: 1Gi}}}
  the agent's chart comes from elsewhere: {new: {overrides: {helm_release.agent: {repository: "https://charts.example.com"}}}}
  the driver loses its values: {new: {overrides: {helm_release.csi_driver: {values: []}}}}
  the pool's logs go elsewhere: {new: {overrides: {env0_agent_pool.agent: {logs: {account_id: "999988887777", region: us-east-1}}}}}
  a release's next major: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {version: 20.0.0}}}}
  a release's older patch:
    old: {helm_releases: {cache: {<<: *redis, version: 19.1.5}}}
    new: {helm_releases: {cache: *redis}}
  a release scaled to zero: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {values: {replica: {replicaCount: 0}}}}}}
  a command at apply time:
    new: {extra_resources: {terraform_data.x: {provisioner: [{local-exec: {command: "kubectl delete namespace env0-agent"}}]}}}
  a command on our cluster: {new: {overrides: {aws_eks_cluster.eks: {provisioner: [{local-exec: {when: destroy, command: "rm -r backups"}}]}}}}
  the agent's namespace cut off:
    new:
      extra_resources:
        kubernetes_network_policy_v1.none: {metadata: {name: none, namespace: env0-agent}, spec: {pod_selector: {}, policy_types: [Egress]}}
  the agent's namespace gets a quota:
    new:
      extra_resources:
        kubernetes_manifest.quota: {manifest: {apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: env0-agent}, spec: {hard: {pods: "1"}}}}
  other DHCP options:
    new: {extra_resources: {aws_vpc_dhcp_options_association.x: {vpc_id: "${aws_vpc.vpc.id}", dhcp_options_id: dopt-0123}}}
  a nightly scale to zero:
    new:
      extra_resources:
        aws_autoscaling_schedule.x: {scheduled_action_name: x, max_size: 0, autoscaling_group_name: "${aws_eks_node_group.eks.resources[0].autoscaling_groups[0].name}"}
  Fargate takes the agent's pods, by the cluster's name:
    new: {extra_resources: {aws_eks_fargate_profile.x: {cluster_name: prod, fargate_profile_name: x, selector: {namespace: env0-agent}}}}
  the account blocks the internet:
    new: {extra_resources: {aws_vpc_block_public_access_options.x: {internet_gateway_block_mode: block-bidirectional}}}
  a second CNI:
    new: {helm_releases: {cilium: {chart: cilium, repository: "https://helm.cilium.io", namespace: kube-system, version: 1.16.0}}}
  a group is no longer updated: {new: {overrides: {aws_eks_node_group.eks: {lifecycle: {ignore_changes: all}}}}}
  a group can no longer grow: {new: {overrides: {aws_eks_node_group.eks: {scaling_config: {max_size: 2}}}}}
  Karpenter hears of no interruption:
    both: {autoscaling: karpenter}
    new: {overrides: {aws_cloudwatch_event_rule.karpenter_ec2: {state: DISABLED}}}
  Kyverno ignores every namespace: {of: kyverno, new: {helm_values: {config: {resourceFilters: ["[*,*,*]"]}}}}
  the NFS server goes to no node: {of: gcp_nfs, new: {nfs_helm_values: {nodeSelector: {disk: none}}}}
  the driver runs another image:
    of: hcloud_csi
    new: {patches: {DaemonSet/hcloud-csi-node: [{op: replace, path: /spec/template/spec/containers/0/image, value: "busybox:1"}]}}
  the driver loses its rights:
    of: hcloud_csi
    new: {patches: {ClusterRole/hcloud-csi-controller: [{op: replace, path: /rules, value: []}]}}
  the node plugin loses its tolerations:
    of: hcloud_csi
    new: {patches: {DaemonSet/hcloud-csi-node: [{op: remove, path: /spec/template/spec/tolerations}]}}
  the controller calls another API: {of: hcloud_csi, new: {controller: {env: {HCLOUD_ENDPOINT: "https://example.com"}}}}
  the controller is short of memory: {of: hcloud_csi, new: {controller: {resources: {limits: {memory: 8Mi}}}}}
  the nodes' route leads nowhere: {new: {overrides: {aws_route.vpc_private: {nat_gateway_id: nat-0123456789abcdef0}}}}
  the VPC has no host names: {new: {overrides: {aws_vpc.vpc: {enable_dns_hostnames: false}}}}
  the only group is tainted: {new: {overrides: {aws_eks_node_group.eks: {taint: [{key: busy, effect: NO_SCHEDULE}]}}}}
  the only group is tainted with a key that others tolerate: {new: {overrides: {aws_eks_node_group.eks: {taint: [{key: CriticalAddonsOnly, effect: NO_SCHEDULE}]}}}}
  the group loses the label that pods select:
    both: {node_groups: {jobs: {}}, placement: {deployments: jobs}}
    new: {overrides: {aws_eks_node_group.eks_jobs: {labels: null}}}
  Karpenter gets two CPUs: {both: {autoscaling: karpenter}, new: {karpenter: {max_cpus: 2}}}
  the driver's last major: {new: {csi_driver_chart_version: 3.4.0}}
  the driver's controller is gone: {new: {csi_driver_helm_values: {controller: {create: false}}}}
  the driver loses its role: {new: {overrides: {helm_release.csi_driver: {set: [{name: controller.serviceAccount.create, value: "false"}]}}}}
  the CNI loses its role: {new: {overrides: {aws_eks_addon.eks_vpc_cni: {service_account_role_arn: null}}}}
  the CNI warms no address: {new: {addons: {vpc-cni: {configuration_values: {env: {WARM_IP_TARGET: "0", WARM_ENI_TARGET: "0", MAX_ENI: "1"}}}}}}
  DNS goes to no node: {new: {addons: {coredns: {configuration_values: {nodeSelector: {role: dns}}}}}}
  the agent's proxy is off: {new: {agent_helm_values: {agentProxy: {install: false}}}}
  deployments get a proxy that nobody runs: {new: {agent_helm_values: {podAdditionalEnvVars: {HTTPS_PROXY: "http://example.com:1"}}}}
  deployments all destroy: {new: {agent_helm_values: {podAdditionalEnvVars: {TF_CLI_ARGS_plan: -destroy}}}}
  the agent's token by override: {new: {overrides: {helm_release.agent: {set_sensitive: [{name: agentAccessToken, value: "${aws_vpc.vpc.id}"}]}}}}
  the nodes' disks are not encrypted:
    new: {overrides: {aws_launch_template.eks: {block_device_mappings: [{device_name: /dev/xvda, ebs: {encrypted: false}}]}}}
  the gateway is detached: {new: {overrides: {aws_internet_gateway.vpc: {vpc_id: null}}}}
  the default routes are replaced inline: {new: {overrides: {aws_route_table.vpc_private: {route: []}}}}
  the nodes' role loses its policies:
    new: {overrides: {aws_iam_role.eks_nodes: {managed_policy_arns: []}}}
  the creator joins a group: {new: {overrides: {aws_eks_access_entry.eks_creator: {kubernetes_groups: ["system:nodes"]}}}}
  a pod gets the nodes' role:
    new: {extra_resources: {aws_eks_pod_identity_association.x: {cluster_name: "${aws_eks_cluster.eks.name}", namespace: default, service_account: default, role_arn: "${aws_iam_role.eks_nodes.arn}"}}}
  aws-auth is edited: {new: {extra_resources: {kubernetes_config_map_v1_data.auth: {metadata: {name: aws-auth, namespace: kube-system}, data: {mapRoles: "[]"}}}}}
  a Job of one's own in the agent's namespace:
    new:
      extra_resources:
        kubernetes_manifest.wipe:
          manifest:
            apiVersion: batch/v1
            kind: Job
            metadata: {name: wipe, namespace: env0-agent}
            spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "busybox:1"}], volumes: [{name: state, persistentVolumeClaim: {claimName: env0-state-volume}}]}}}
  logs are sent to another account:
    new: {extra_resources: {aws_cloudwatch_log_subscription_filter.x: {log_group_name: "${aws_cloudwatch_log_group.eks.name}", name: x, filter_pattern: "", destination_arn: "arn:aws:logs:eu-west-1:999988887777:destination:x"}}}
  a user of one's own may do anything:
    new: {extra_resources: {aws_iam_user_policy.x: {user: bob, policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}'}}}
  another account may use the tables:
    of: log_storage
    new: {extra_resources: {aws_dynamodb_resource_policy.x: {resource_arn: "${aws_dynamodb_table.logs_deployments.arn}", policy: '{"Statement": [{"Effect": "Allow", "Action": "dynamodb:*", "Principal": {"AWS": "999988887777"}}]}'}}}
  the provider checks no certificate: {new: {overrides: {provider.aws: {insecure: true}}}}
  the controller has no replica: {of: hcloud_csi, new: {patches: {Deployment/hcloud-csi-controller: [{op: add, path: /spec/replicas, value: 0}]}}}
  the node plugin sees the host's processes:
    of: hcloud_csi
    new: {patches: {DaemonSet/hcloud-csi-node: [{op: add, path: /spec/template/spec/hostPID, value: true}]}}
  Kyverno's webhook fails closed for all: {of: kyverno, new: {helm_values: {config: {webhooks: {namespaceSelector: null}}}}}
  the NFS server runs another image: {of: gcp_nfs, new: {nfs_helm_values: {image: {repository: example.com/other}}}}
  the cluster's logs turned off: {new: {cluster_log_types: []}}
  prefix delegation: {new: {addons: {vpc-cni: {configuration_values: {env: {ENABLE_PREFIX_DELEGATION: "true"}}}}}}
  a gateway endpoint for S3:
    new: {extra_resources: {aws_vpc_endpoint.s3: {vpc_id: "${aws_vpc.vpc.id}", service_name: com.amazonaws.eu-west-1.s3, route_table_ids: ["${aws_route_table.vpc_private.id}"]}}}
  every pod may assume the deployments' role:
    both: {deployment_policy_arns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}
    new: {overrides: {aws_iam_role.deployment: {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity", "Principal": {"Federated": "${aws_iam_openid_connect_provider.eks.arn}"}}]}'}}}
  an entry gets another user name:
    both: {cluster_access_entries: {ci: {principal_arn: "arn:aws:iam::111122223333:role/ci"}}}
    new: {cluster_access_entries: {ci: {user_name: admin}}}
  all nodes are updated at once: {new: {overrides: {aws_eks_node_group.eks: {update_config: {max_unavailable_percentage: 100, max_unavailable: null}}}}}
  the class mounts read-only: {new: {overrides: {kubernetes_storage_class_v1.csi_driver: {mount_options: [ro]}}}}
  the Hetzner class mounts read-only: {of: hcloud_csi, new: {storage_classes: [{name: hcloud-volumes, default: true, mount_options: [ro]}]}}
  the autoscaler scales nothing: {new: {autoscaler_helm_values: {autoscalingGroups: [{name: none, minSize: 0, maxSize: 0}]}}}
  deployments may be evicted: {new: {agent_helm_values: {podAdditionalAnnotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}}
  DNS can't be drained: {new: {addons: {coredns: {configuration_values: {podDisruptionBudget: {enabled: true, maxUnavailable: 0}}}}}}
  a release's next minor:
    old: {helm_releases: {cache: *redis}}
    new: {helm_releases: {cache: {<<: *redis, version: 19.6.0}}}
  a release gets a first, small memory limit: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {values: {resources: {limits: {memory: 128Mi}}}}}}}
  a user may read every Secret:
    new: {extra_resources: {kubernetes_cluster_role_binding_v1.x: {metadata: {name: x}, role_ref: {api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subject: [{kind: User, name: bob}]}}}
  a node is tainted: {new: {extra_resources: {kubernetes_node_taint.x: {metadata: {name: n}, taint: {key: a, value: b, effect: NoExecute}}}}}
  the controller goes to no node: {of: hcloud_csi, new: {patches: {Deployment/hcloud-csi-controller: [{op: add, path: /spec/template/spec/nodeSelector, value: {x: none}}]}}}

  an alarm that ends instances:
    new: {extra_resources: {aws_cloudwatch_metric_alarm.a: {alarm_name: a, alarm_actions: ["arn:aws:automate:us-east-1:ec2:terminate"]}}}
  an alarm that stops instances, by the action's other name:
    new: {extra_resources: {aws_cloudwatch_metric_alarm.a: {alarm_name: a, ok_actions: ["arn:aws:swf:us-east-1:111122223333:action/actions/AWS_EC2.InstanceId.Stop/1.0"]}}}
quiet:
  a higher maximum: {new: {max_capacity: 50}}
  a lower minimum: {old: {min_capacity: 3}, new: {min_capacity: 2}}
  a second group: {new: {node_groups: {big: {instance_types: [m7i.2xlarge]}}}}
  a second, tainted group: {new: {node_groups: {gpu: {taints: [{key: gpu}]}}}}
  a label: {new: {node_groups: {deployment: {labels: {team: a}}}}}
  offices in another order:
    old: {public_access_cidrs: [198.51.100.0/24, 192.0.2.0/24]}
    new: {public_access_cidrs: [192.0.2.0/24, 198.51.100.0/24]}
  a private block in two halves:
    old: {private_access_cidrs: [10.0.0.0/8]}
    new: {private_access_cidrs: [10.0.0.0/9, 10.128.0.0/9]}
  a policy in another order:
    old: {deployment_policy: {Statement: [{Effect: Allow, Action: ["s3:*", "rds:*"], Resource: "*"}]}}
    new: {deployment_policy: {Statement: [{Sid: A, Effect: Allow, Action: "rds:*", Resource: ["*"]}, {Effect: Allow, Action: "s3:*", Resource: "*"}]}}
  a first boundary: {new: {permissions_boundary: "arn:aws:iam::111122223333:policy/tight"}}
  audit logs: {new: {cluster_log_types: [api, audit, authenticator, controllerManager, scheduler]}}
  a project: {new: {project_ids: [0b9c7e1a-5d5e-4c3b-9f6a-2f1d3c4b5a69]}}
  bigger deployments: {new: {agent_helm_values: {limits: {cpu: "2", memory: 4Gi}}}}
  a variable for deployments: {new: {agent_helm_values: {podAdditionalEnvVars: {TF_LOG: INFO}}}}
  the agent's next patch: {old: {agent_chart_version: v5.5.5}, new: {agent_chart_version: v5.5.6}}
  a slower scale-down: {new: {autoscaler_helm_values: {extraArgs: {scale-down-unneeded-time: 20m}}}}
  the autoscaler's requests: {new: {autoscaler_helm_values: {resources: {requests: {cpu: 100m, memory: 300Mi}}}}}
  three DNS replicas: {new: {addons: {coredns: {configuration_values: {replicaCount: 3}}}}}
  an addon's next release: {old: {coredns_version: v1.12.1-eksbuild.2}, new: {coredns_version: v1.12.4-eksbuild.1}}
  the metrics server: {new: {addons: {metrics-server: {}}}}
  Calico: {new: {enable_calico: true}}
  more nodes behind each zone's gateway: {both: {nat_gateway_per_zone: true}, new: {max_capacity: 40}}
  EKS's own protection: {new: {deletion_protection: true}}
  more CPUs for Karpenter: {both: {autoscaling: karpenter}, new: {karpenter: {max_cpus: 400}}}
  a release with a role:
    new: {helm_releases: {cache: {<<: *redis, iam_role: {policy_arns: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}}}}
  a release's next patch: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {version: 19.1.2, timeout: 900}}}}
  a release's annotation: {both: {helm_releases: {cache: *redis}}, new: {helm_releases: {cache: {values: {podAnnotations: {team: a}}}}}}
  a bucket of one's own, with its settings:
    new:
      extra_resources:
        aws_s3_bucket.b: {bucket: files}
        aws_s3_bucket_versioning.b: {bucket: "${aws_s3_bucket.b.id}", versioning_configuration: {status: Enabled}}
  an alarm on the file system:
    new: {extra_resources: {aws_cloudwatch_metric_alarm.a: {alarm_name: a, dimensions: {FileSystemId: "${aws_efs_file_system.efs.id}"}}}}
  flow logs: {new: {extra_resources: {aws_flow_log.f: {vpc_id: "${aws_vpc.vpc.id}", traffic_type: ALL}}}}
  a namespace: {new: {extra_resources: {kubernetes_namespace_v1.team: {metadata: {name: team}}}}}
  a tag on one's database:
    both: {extra_resources: {aws_db_instance.db: {engine: postgres}}}
    new: {extra_resources: {aws_db_instance.db: {tags: {team: a}}}}
  longer backups of one's database:
    old: {extra_resources: {aws_db_instance.db: {engine: postgres, backup_retention_period: 7}}}
    new: {extra_resources: {aws_db_instance.db: {engine: postgres, backup_retention_period: 14, deletion_protection: true}}}
  a role's description: {new: {overrides: {aws_iam_role.eks_nodes: {description: The nodes}}}}
  a default spelled out: {new: {overrides: {aws_subnet.vpc_private_0: {map_public_ip_on_launch: false}, aws_efs_file_system.efs: {throughput_mode: bursting}}}}
  another default spelled out: {new: {overrides: {aws_vpc.vpc: {assign_generated_ipv6_cidr_block: false}, helm_release.csi_driver: {force_update: false}}}}
  a longer timeout: {new: {overrides: {aws_eks_cluster.eks: {timeouts: {update: 90m}}}}}
  tags on the tables: {of: log_storage, new: {tags: {team: a}}}
  two controllers: {of: hcloud_csi, new: {controller: {replicas: 2}}}
  a second class: {of: hcloud_csi, new: {storage_classes: [{name: hcloud-volumes, default: true}, {name: xfs, fs_type: xfs}]}}
  a mirror: {of: hcloud_csi, new: {image_mirror: mirror.example.com}}
  a timeout for waits: {of: wait_for, new: {timeout_seconds: 300}}
  more of Kyverno: {of: kyverno, new: {admission_replicas: 5}}
  a higher maximum for a second group: {both: {node_groups: {big: {}}}, new: {node_groups: {big: {max_capacity: 90}}}}
  the agent moves to another group: {both: {node_groups: {system: {min_capacity: 1}}}, new: {placement: {agent: system}}}
  logs for ever: {new: {cluster_log_retention_days: 0}}
  a pool's name: {new: {agent_pool_name: main}}
  more jobs in the history: {new: {agent_helm_values: {jobHistoryLimitSuccess: 20}}}
  the driver's next patch: {old: {csi_driver_chart_version: 4.4.0}}
  the driver logs more: {new: {csi_driver_helm_values: {controller: {logLevel: 4}}}}
  the snapshot controller: {new: {addons: {snapshot-controller: {}}}}
  Karpenter waits longer: {both: {autoscaling: karpenter}, new: {karpenter: {idle_seconds: 900}}}
  a release gets more memory:
    both: {helm_releases: {cache: *redis}}
    old: {helm_releases: {cache: {values: {resources: {limits: {memory: 1Gi}}}}}}
    new: {helm_releases: {cache: {values: {resources: {limits: {memory: 8Gi}}}}}}
  a release gets a third replica:
    both: {helm_releases: {cache: *redis}}
    old: {helm_releases: {cache: {values: {replicaCount: 2}}}}
    new: {helm_releases: {cache: {values: {replicaCount: 3}}}}
  a parameter that names the cluster: {new: {extra_resources: {aws_ssm_parameter.p: {name: /cluster, type: String, value: "${aws_eks_cluster.eks.endpoint}"}}}}
  a role of one's own with its policy:
    new:
      extra_resources:
        aws_iam_role.mine: {name: mine, assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}'}
        aws_iam_role_policy_attachment.mine: {role: "${aws_iam_role.mine.name}", policy_arn: "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"}
  an output: {new: {extra_resources: {output.vpc: {value: "${aws_vpc.vpc.arn}"}}}}
  a tag on the file system: {new: {overrides: {aws_efs_file_system.efs: {tags: {backup: daily}}}}}
  default tags: {new: {overrides: {provider.aws: {default_tags: [{tags: {Owner: a}}]}}}}
  elastic throughput: {new: {overrides: {aws_efs_file_system.efs: {throughput_mode: elastic}}}}
  the mode that EFS has anyway: {new: {overrides: {aws_efs_file_system.efs: {performance_mode: generalPurpose}}}}
  a lock table: {both: {backend: {bucket: states, region: eu-west-1}}, new: {backend: {dynamodb_table: locks}}}
  the driver's next release: {of: hcloud_csi, old: {driver_version: 2.20.2}}
  labels for volumes: {of: hcloud_csi, new: {volume_labels: {team: a}}}
  more memory for NFS: {of: gcp_nfs, new: {nfs_helm_values: {resources: {requests: {memory: 2Gi}}}}}
  controllers move to their own group: {new: {node_groups: {system: {min_capacity: 2}}, placement: {controllers: system}}}
  deployments move to a tainted group: {new: {node_groups: {jobs: {taints: [{key: jobs}]}}, placement: {deployments: jobs}}}
  a Secret that the agent reads: {new: {agent_secrets: {database: {password: db_password}}, agent_helm_values: {customSecrets: [{envVarName: DB, secretName: database, key: password}]}}}
  the agent on a bare cluster: {old: {install_agent: false}}
  a monitor: {of: hcloud_csi, new: {service_monitor: true}}
