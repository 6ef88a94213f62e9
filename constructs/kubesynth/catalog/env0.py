"""What env zero fixes: the names that its service looks for, and its chart's values."""

from typing import Final, NamedTuple

TOKEN_VALUE: Final = "agentAccessToken"
STATE_KEY_VALUE: Final = "env0StateEncryptionKey"
SERVICE_ACCOUNT_VALUE: Final = "deploymentJobServiceAccountName"
STORAGE_CLASS: Final = "env0-state-sc"

AWS_ACCOUNT: Final = "913128560467"
LOG_READER_ROLE: Final = "RoleAssumedByEnv0ToReadLogsFromAgent"
LOG_WRITER_ROLE: Final = "RoleAssumedByEnv0ToWriteLogsToAgent"
LOG_SESSION_SECONDS: Final = 18000


class LogTable(NamedTuple):
    name_prefix: str
    hash_key: str
    range_key: str


DEPLOYMENT_LOGS: Final = LogTable("deployment-step-service-prod-logs-", "id", "timestamp")
REMOTE_RUN_LOGS: Final = LogTable(
    "deployment-step-service-prod-remote-run-logs-", "deploymentLogId", "offsetStart"
)


CHECKED_VERSION: Final = "v5.2.2"

# What env zero asks of a node.
NODE_CPUS: Final = 2
NODE_MEMORY_GIB: Final = 8

CLAIM_GIB: Final = 300

# A Secret with this key is a login to image registries.
PULL_SECRET_KEY: Final = ".dockerconfigjson"

# The default limits of each pod, by the path of the mapping that holds `limits` and `requests`.
DEPLOYMENT_POD: Final = ()
DEFAULT_LIMITS: Final[dict[tuple[str, ...], dict[str, str]]] = {
    DEPLOYMENT_POD: {"cpu": "460m", "memory": "1500Mi"},
    ("agentTrigger",): {"cpu": "500m", "memory": "1000Mi"},
    ("agentProxy",): {"cpu": "250m", "memory": "750Mi"},
}

SECRETS: Final = (
    *("agentImagePullSecret", "assumerSecretEncoded", "bitbucketServerCredentialsEncoded"),
    *("customerAwsSecretAccessKeyEncoded", "customerAzureClientSecret"),
    *("customerGoogleCredentials", "customerVaultTokenEncoded", "env0ApiGwKeyEncoded"),
    *("environmentOutputEncryptionKey", "githubEnterpriseAppPrivateKeyEncoded"),
    *("githubEnterpriseCredentialsEncoded", "gitlabEnterpriseCredentialsEncoded"),
    "infracostApiKeyEncoded",
)
MAPS_OF_TEXT: Final = (
    *("agentAdditionalAnnotations", "agentAdditionalEnvVars", "agentAdditionalLabels"),
    *("podAdditionalAnnotations", "podAdditionalEnvVars", "podAdditionalLabels"),
)
_TEXT: Final = (
    *SECRETS,
    *("agentImagePullPolicy", "agentImagePullSecretRef", "agentKey", "allowedVcsUrlRegex"),
    *("assumerKeyIdEncoded", "awsSecretsRegion", "customerAwsAccessKeyIdEncoded"),
    *("customerAzureClientId", "customerAzureTenantId", "customerGoogleProject"),
    *("customerVaultUrl", "deploymentJobServiceAccountName", "dockerImage"),
    *("env0ConfigSecretName", "env0PvcStorageSize", "gitSslNoVerify"),
    *("gitlabEnterpriseBaseUrlSuffix", "httpProxy", "httpsProxy", "noProxy", "persistentVolume"),
    *("storageClassName", "agentAccessToken", "env0StateEncryptionKey"),
)
_MAPS: Final = (
    *MAPS_OF_TEXT,
    *("additionalAgentConfig", "additionalPodConfig", "affinity", "agentProxy"),
    *("customRoleForOidcAwsSsm", "customerOracleCredentials", "deploymentAffinity", "limits"),
    *("logger", "providerInstallation", "requests", "vault"),
)
_LISTS: Final = (
    *("customCertificates", "customSecretMounts", "customSecrets", "customVolumeMounts"),
    *("deploymentTolerations", "initContainer", "tolerations"),
)
_NUMBERS: Final = (
    *("deploymentPodWarmPoolSize", "jobHistoryLimitFailure", "jobHistoryLimitSuccess"),
    *("runAsGroup", "runAsUser"),
)
_SWITCHES: Final = (
    *("env0BlockDestroyAndTaskCommands", "strictSecurityContext", "useOidcForAwsSsm"),
    "useV2OidcForAwsSsm",
)
_UNTYPED: Final = (
    *("agentThrottling", "agentTrigger", "driftDetection", "githubEnterpriseAppId"),
    *("githubEnterpriseAppInstallationId", "isSelfHosted", "stage"),
)

# What the chart's schema wants of each top-level value. None where it takes anything.
KINDS: Final[dict[str, str | None]] = {
    **dict.fromkeys(_TEXT, "text"),
    **dict.fromkeys(_MAPS, "a mapping"),
    **dict.fromkeys(_LISTS, "a list"),
    **dict.fromkeys(_NUMBERS, "a number"),
    **dict.fromkeys(_SWITCHES, "true or false"),
    **dict.fromkeys(_UNTYPED),
}

# The inputs of env zero's aws module that are options too.
AWS_MODULE_INPUTS: Final = (
    *("azs", "cidr", "private_subnets_cidr_blocks", "public_subnets_cidr_blocks"),
    *("min_capacity", "max_capacity", "instance_types", "capacity_type"),
    *("coredns_version", "kube_proxy_version", "vpc_cni_version"),
    *("cluster_autoscaler_chart_version", "cluster_access_entries"),
    *("create_efs_storage", "reclaim_policy", "enable_calico"),
)
# Those that are not, each with the reason or the way to go.
UNMATCHED_AWS_INPUTS: Final = {
    "calico_docker_hub_credentials": "Calico's images come from quay.io, which needs none",
    "instance_type": "list it under instance_types",
    "map_roles": "give those roles cluster_access_entries",
    "aws_auth_roles": "give those roles cluster_access_entries",
}
