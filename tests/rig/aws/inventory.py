"""Reads back what exists in the stand-in account."""


def named(tags):
    return {tag["Key"]: tag["Value"] for tag in tags}


def in_vpc(cloud):
    """The filter for what is in the cluster's VPC, and so not in the account's default one."""
    [cluster] = cloud.eks.clusters.values()
    return [{"Name": "vpc-id", "Values": [cluster["resourcesVpcConfig"]["vpcId"]]}]


def subnets(cloud, role):
    """The subnets that are tagged for one kind of load balancer: "elb" or "internal-elb"."""
    filters = [{"Name": f"tag:kubernetes.io/role/{role}", "Values": ["1"]}]
    return cloud.client("ec2").describe_subnets(Filters=filters)["Subnets"]


def scaling_group(cloud):
    [group] = cloud.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    return group


def scaling_groups(cloud):
    """By the name of their node group."""
    found = cloud.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    return {named(group["Tags"])["eks:nodegroup-name"]: group for group in found}


def launch_templates(cloud):
    """What each node group's machines start with."""
    return [cloud.eks.template_data(g["launchTemplate"]) for g in cloud.eks.nodegroups.values()]


def roles(cloud):
    """The roles that a stack made, by name."""
    iam = cloud.client("iam")
    names = [
        role["RoleName"]
        for role in iam.list_roles()["Roles"]
        if role["Arn"] not in cloud.permissions.trusted and "/aws-service-role/" not in role["Arn"]
    ]
    return {name: iam.get_role(RoleName=name)["Role"] for name in names}


def trusted_subject(cloud, role_arn):
    """The service account that may assume a role, checked against the cluster's own issuer."""
    [cluster] = cloud.eks.clusters.values()
    issuer = cluster["identity"]["oidc"]["issuer"].removeprefix("https://")
    statements = roles(cloud)[role_arn.rsplit("/")[-1]]["AssumeRolePolicyDocument"]["Statement"]
    [trust] = [s for s in statements if s["Principal"] != {"Service": "pods.eks.amazonaws.com"}]
    [provider] = cloud.client("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"]
    assert trust["Principal"] == {"Federated": provider["Arn"]}
    claims = trust["Condition"]["StringEquals"]
    assert claims[f"{issuer}:aud"] == "sts.amazonaws.com"
    return claims[f"{issuer}:sub"].removeprefix("system:serviceaccount:")


def inline_statements(cloud, role_name):
    iam = cloud.client("iam")
    return [
        statement
        for name in iam.list_role_policies(RoleName=role_name)["PolicyNames"]
        for statement in iam.get_role_policy(RoleName=role_name, PolicyName=name)["PolicyDocument"][
            "Statement"
        ]
    ]


def leftovers(cloud):
    """Everything that a stack could have left behind, by kind. Kinds with none are left out."""
    ec2 = cloud.client("ec2")
    gateways = ec2.describe_nat_gateways()["NatGateways"]
    oidc_providers = cloud.client("iam").list_open_id_connect_providers()
    found = {
        "vpcs": [vpc["VpcId"] for vpc in ec2.describe_vpcs()["Vpcs"] if not vpc["IsDefault"]],
        "addresses": ec2.describe_addresses()["Addresses"],
        "nat gateways": [gateway for gateway in gateways if gateway["State"] != "deleted"],
        "launch templates": ec2.describe_launch_templates()["LaunchTemplates"],
        "clusters": list(cloud.eks.clusters),
        "file systems": cloud.client("efs").describe_file_systems()["FileSystems"],
        "log groups": cloud.client("logs").describe_log_groups()["logGroups"],
        "tables": sorted(cloud.client("dynamodb").list_tables()["TableNames"]),
        "roles": sorted(roles(cloud)),
        "oidc providers": oidc_providers["OpenIDConnectProviderList"],
        "releases": list(cloud.releases()),
        "agent pools": cloud.env0("agent_pool"),
        "agent secrets": [secret["id"] for secret in cloud.env0("agent_secret")],
        "project assignments": cloud.env0("agent_project_assignment"),
    }
    return {kind: items for kind, items in found.items() if items}


def stranded(cloud):
    """The calls that took nodes, access or the way out from releases that were still installed."""
    return {
        f"{event.action} {event.target}": served
        for event in cloud.events
        if event.action.startswith(("Delete", "Disassociate")) and (served := _served(event))
    }


def _served(event):
    """An association serves only the release that names its account. All else serves them all."""
    if event.action != "DeletePodIdentityAssociation":
        return list(event.releases)
    account = repr(event.target)
    return [chart for chart, own in event.releases.items() if account in repr(own.values)]
