# Edits to the output, by what diff must say. They are model-labelled.
# Each gives values for paths in a block, or in an object as Kind/name. `before` is in both outputs.
reported:
  the policy no longer sees new pods:
    MutatingPolicy/inject-dependency-init-containers: {"spec.matchConstraints.resourceRules[0].operations": [DELETE]}
  the policy refuses every pod:
    ValidatingPolicy/validate-dependency-annotation: {spec.matchConditions: [], spec.validations: [{expression: "false"}]}
  Flux rewrites the policy's script:
    MutatingPolicy/inject-dependency-init-containers: {metadata.annotations: {}}
  another policy under our name: {ClusterPolicy/validate-dependency-annotation: {spec.rules: [{name: a}]}}
  a new default class:
    StorageClass/slow: {provisioner: a, metadata.annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  a class for a zone that has no node:
    StorageClass/hcloud-volumes: {allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [none]}]}]}
  one image from another registry:
    DaemonSet/hcloud-csi-node: {"spec.template.spec.containers[0].image": "example.com/csi-node-driver-registrar:v2.15.0"}
  images are never pulled: {DaemonSet/hcloud-csi-node: {"spec.template.spec.containers[0].imagePullPolicy": Never}}
  pods lose the label of their selector: {Deployment/hcloud-csi-controller: {spec.template.metadata.labels: {a: b}}}
  the controller waits for a database that needs its volumes:
    Deployment/hcloud-csi-controller: {spec.template.metadata.annotations: {dependency.kyverno.io/wait-for: "db:5432"}}
  the controller needs Windows: {Deployment/hcloud-csi-controller: {spec.template.spec.nodeSelector: {kubernetes.io/os: windows}}}
  the controller has no DNS: {Deployment/hcloud-csi-controller: {spec.template.spec.dnsPolicy: None}}
  an API that is gone: {Deployment/hcloud-csi-controller: {apiVersion: extensions/v1beta1}}
  the node plugin keeps off cloud servers:
    DaemonSet/hcloud-csi-node:
      "spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0]":
        {key: instance.hetzner.cloud/provided-by, operator: NotIn, values: [cloud]}
  CoreDNS's settings are overwritten: {ConfigMap/coredns: {metadata.namespace: kube-system, data.Corefile: a}}
  a privileged pod: {Pod/shell: {metadata.namespace: a, spec.containers: [{name: a, securityContext: {privileged: true}}]}}
  a load balancer for the metrics: {Service/open: {metadata.namespace: a, spec.type: LoadBalancer}}
  a budget that stops every drain: {PodDisruptionBudget/all: {metadata.namespace: a, spec: {maxUnavailable: 0, selector: {}}}}
  a new role with all rights, and its binding:
    ClusterRole/all: {rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
    ClusterRoleBinding/all: {roleRef: {kind: ClusterRole, name: all}, subjects: [{kind: User, name: bob}]}
  EKS may upgrade the cluster by itself: {aws_eks_cluster.eks: {upgrade_policy.support_type: STANDARD}}
  a version that is none: {aws_eks_cluster.eks: {version: latest}}
  a minute for an upgrade: {aws_eks_cluster.eks: {timeouts.update: 1m}}
  a destroy empties a bucket:
    aws_eks_cluster.eks: {provisioner: [{local-exec: {when: destroy, interpreter: [aws, s3, rm, --recursive], command: "s3://a"}}]}
  all nodes are updated at once: {aws_eks_node_group.eks: {update_config: {max_unavailable: 50}}}
  a template that no group follows yet:
    before: {aws_eks_node_group.eks: {launch_template.version: "1"}}
    aws_launch_template.eks: {user_data: ZXhpdCAx}
  the disks' key for another account: {aws_kms_grant.eks_disks: {grantee_principal: "arn:aws:iam::999988887777:root"}}
  the CNI leaves most nodes: {aws_eks_addon.eks_vpc_cni: {configuration_values: '{"nodeSelector": {"kubesynth/node-group": "deployment"}}'}}
  DNS goes to a group that isn't there: {aws_eks_addon.eks_coredns: {configuration_values: '{"nodeSelector": {"kubesynth/node-group": "dns"}}'}}
  an addon gets an administrator's role:
    aws_eks_addon.eks_coredns: {pod_identity_association: [{service_account: coredns, role_arn: "arn:aws:iam::111122223333:role/admin"}]}
  the agent's chart from a folder: {helm_release.agent: {chart: ./charts/env0-agent}}
  deployments use another kubeconfig: {helm_release.agent: {values: {podAdditionalEnvVars: {KUBECONFIG: /tmp/a}}}}
  deployments lose a variable:
    before: {helm_release.agent: {values: {podAdditionalEnvVars: {REGISTRY: a}}}}
    helm_release.agent: {"values[1]": "{}"}
  500 warm pods: {helm_release.agent: {values: {deploymentPodWarmPoolSize: 500}}}
  the class drops TLS:
    before: {kubernetes_storage_class_v1.csi_driver: {mount_options: [tls]}}
    kubernetes_storage_class_v1.csi_driver: {mount_options: [noatime]}
  the state is no longer locked: {terraform: {backend.s3.use_lockfile: false}}
  the state is no longer encrypted: {terraform: {backend.s3.encrypt: false}}
  another provider under the same name: {terraform: {required_providers.aws.source: example/aws}}
  the region comes from the environment: {provider.aws: {region: null}}
  Helm logs in with a script: {provider.helm: {kubernetes.exec.command: ./login.sh}}
  the token becomes an output: {output.token: {value: "${nonsensitive(env0_agent_secret.agent.secret)}"}}
  the token is written to a file: {local_file.token: {filename: token, content: "${env0_agent_secret.agent.secret}"}}
  a second release of the agent's name: {helm_release.mine: {name: env0-agent, namespace: env0-agent, chart: env0-agent}}
  an image is shared with everyone: {aws_ami_launch_permission.all: {image_id: ami-0123, group: all}}
  a registry's images expire:
    before: {aws_ecr_repository.r: {name: images}}
    aws_ecr_lifecycle_policy.r: {repository: "${aws_ecr_repository.r.name}", policy: '{"rules": []}'}
  a new role for another account:
    aws_iam_role.guest: {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "999988887777"}}]}'}
  a network ACL is counted in:
    before: {aws_network_acl.a: {count: 0, vpc_id: "${aws_vpc.vpc.id}"}}
    aws_network_acl.a: {count: 1}
  a bucket is renamed through for_each:
    before: {aws_s3_bucket.b: {for_each: {a: files}, bucket: "${each.value}"}}
    aws_s3_bucket.b: {for_each.a: other}
  a bucket is renamed through its suffix:
    before: {random_id.suffix: {byte_length: 4}, aws_s3_bucket.b: {bucket: "files-${random_id.suffix.hex}"}}
    random_id.suffix: {byte_length: 8}
  a bucket is renamed through terraform_data:
    before: {terraform_data.name: {input: files}, aws_s3_bucket.b: {bucket: "${terraform_data.name.output}"}}
    terraform_data.name: {input: other}
  a subnet of one's own loses its load balancer tag:
    before: {aws_ec2_tag.elb: {resource_id: subnet-0123, key: kubernetes.io/role/elb, value: "1"}}
    aws_ec2_tag.elb: {key: other}
  the API server's log stops: {aws_eks_cluster.eks: {enabled_cluster_log_types: [scheduler]}}
  the cluster ignores its version: {aws_eks_cluster.eks: {lifecycle.ignore_changes: [version, vpc_config]}}
  the cluster is replaced with each new token: {aws_eks_cluster.eks: {lifecycle.replace_triggered_by: [env0_agent_secret.agent]}}
  the old group goes first again: {aws_eks_node_group.eks: {lifecycle.create_before_destroy: false}}
  nodes are labelled out of load balancers: {aws_eks_node_group.eks: {labels: {kubesynth/node-group: deployment, node.kubernetes.io/exclude-from-external-load-balancers: "true"}}}
  the guard ignores its changes: {random_id.unless_deletion_protection_is_false: {lifecycle.ignore_changes: all}}
  files are archived after a day: {aws_efs_file_system.efs: {lifecycle_policy: [{transition_to_archive: AFTER_1_DAY}]}}
  the CNI's update fails on any conflict: {aws_eks_addon.eks_vpc_cni: {resolve_conflicts_on_update: NONE}}
  the CNI goes with its addon: {aws_eks_addon.eks_vpc_cni: {preserve: false}}
  DNS tolerates unreachable nodes for ever: {aws_eks_addon.eks_coredns: {configuration_values: '{"tolerations": [{"operator": "Exists"}]}'}}
  the agent's image from a stranger: {helm_release.agent: {values: {dockerImage: "example.com/deployment-agent:v5.5.6"}}}
  deployments ask for more than a node has: {helm_release.agent: {values: {requests: {memory: 60Gi}}}}
  the controller's rollout can't start: {Deployment/hcloud-csi-controller: {spec.strategy.rollingUpdate: {maxSurge: 0, maxUnavailable: 0}}}
  an HPA scales the controller: {HorizontalPodAutoscaler/hcloud-csi-controller: {metadata.namespace: kube-system, spec.maxReplicas: 9}}
  nodes no longer wait for their role's policies: {aws_eks_node_group.eks: {depends_on: []}}
  a precondition that always fails:
    aws_eks_cluster.eks: {lifecycle.precondition: [{condition: "${false}", error_message: a}]}
  a precondition in place of a group's own:
    aws_eks_node_group.eks: {lifecycle.precondition: [{condition: "${false}", error_message: a}]}
  a postcondition that stops the apply halfway:
    aws_vpc.vpc: {lifecycle.postcondition: [{condition: '${self.id == ""}', error_message: a}]}
  a log key that nothing checks: {aws_cloudwatch_log_group.eks: {kms_key_id: "arn:aws:kms:us-east-1:111122223333:key/none"}}
  a table's key that nothing checks:
    before: {aws_dynamodb_table.t: {name: a}}
    aws_dynamodb_table.t: {server_side_encryption: {enabled: true, kms_key_arn: "arn:aws:kms:us-east-1:111122223333:key/none"}}
  a priority class that may not exist: {DaemonSet/hcloud-csi-node: {spec.template.spec.priorityClassName: high}}
  a Secret hides the agent's programs:
    helm_release.agent: {values: {customSecretMounts: [{volumeName: a, secretName: a, mountPath: /usr/bin}]}}
  a Secret climbs out of its folder:
    helm_release.agent: {values: {customSecretMounts: [{volumeName: a, secretName: a, mountPath: /secrets/../usr}]}}
  a volume hides a controller's files:
    helm_release.karpenter: {values: {extraVolumes: [{name: a, emptyDir: {}}], controller: {extraVolumeMounts: [{name: a, mountPath: /etc}]}}}
  an output names another cluster: {output.cluster_name: {value: other}}

quiet:
  a bucket waits for one more resource:
    before: {aws_s3_bucket.b: {bucket: files, depends_on: [aws_vpc.vpc]}}
    aws_s3_bucket.b: {depends_on: [aws_vpc.vpc, aws_eks_cluster.eks]}
  a bucket waits for the VPC through the cluster:
    before: {aws_s3_bucket.b: {bucket: files, depends_on: [aws_vpc.vpc]}}
    aws_s3_bucket.b: {depends_on: [aws_eks_cluster.eks]}
  logs get a key that the stack has:
    before: {aws_kms_key.logs: {description: logs}}
    aws_cloudwatch_log_group.eks: {kms_key_id: "${aws_kms_key.logs.arn}"}
  a priority class of Kubernetes' own: {DaemonSet/hcloud-csi-node: {spec.template.spec.priorityClassName: system-node-critical}}
  a Secret in a folder of its own:
    helm_release.agent: {values: {customSecretMounts: [{volumeName: a, secretName: a, mountPath: /etc/secrets/db}]}}
  an output is described: {output.cluster_name: {description: The name}}
  the policy gets a label: {MutatingPolicy/inject-dependency-init-containers: {metadata.labels: {team: a}}}
  pods get a company's annotation: {Deployment/hcloud-csi-controller: {spec.template.metadata.annotations: {example.com/team: a}}}
  an app of one's own:
    Namespace/shop: {}
    ConfigMap/shop: {metadata.namespace: shop, data.a: b}
    Deployment/shop: {metadata.namespace: shop, spec.template.spec.containers: [{name: a, image: "shop:1.0"}]}
    Service/shop: {metadata.namespace: shop, spec.ports: [{port: 80}]}
  extended support: {aws_eks_cluster.eks: {upgrade_policy.support_type: EXTENDED}}
  a zone of one's own, with its record:
    aws_route53_zone.z: {name: example.com}
    aws_route53_record.r: {zone_id: "${aws_route53_zone.z.id}", name: www}
  one more bucket:
    before: {aws_s3_bucket.b: {for_each: {a: files}, bucket: "${each.value}"}}
    aws_s3_bucket.b: {for_each.b: more}
  a newer provider: {terraform: {required_providers.aws.version: "~> 6.30"}}
