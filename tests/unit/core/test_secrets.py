"""Model-labelled values, in the shapes that popular charts and boot scripts have."""

import base64

import pytest
import yaml

from kubesynth.core.secrets import is_secret, secrets_in

GITHUB = "gh" + "p_" + "a1B2" * 9
KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\nMADEUP\n"
RANDOM = "9f8e7d6c5b4a" * 3


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def cases(lines):
    return [pytest.param(yaml.safe_load(line), id=line[:60]) for line in lines.strip().split("\n")]


SECRETS = r"""
auth: {postgresPassword: hunter}
auth: {password: 123456}
adminPassword: prom-operator
password: {value: made-up}
rootPassword: $uperMade1
script: "tailscale up --authkey madeup"
repo: https://Made-Up-1@example.com/a.git
yaml: "token: madeup\r\nb: c"
datadog: {apiKey: madeup}
global: {licenseKey: madeup}
config: {clientSecret: madeup}
config: {cookieSecret: made-up}
configs: {secret: {githubSecret: Made-Up-1}}
configs: {secret: {extra: {dex.github: Made-Up-1}}, cm: {oidc.config: "name: x\nclientSecret: abc"}}
s3: {accessKey: minio, secretKey: minio123}
secret_key: MADE-UP-5
secrets: {STRIPE: Made-Up-1}
apiKeys: [made-up]
env: {STORAGE_KEY: Made-Up-1}
env: {NEXTAUTH_SECRET: madeup}
webhookSecret: hunter2
credentials: MADE-UP-1
datasources: [{secureJsonData: {httpHeaderValue1: Made-Up-1}}]
grafana.ini: {auth.github: {client_secret: madeup}}
podAnnotations: {example.com/api-token: madeup}
env: [{name: CF_API_TOKEN, value: madeup}]
env: {DB_PASS_PROD: madeup}
env: {TOKEN_OF_THE_BOT: 9f8e7d6c5b4a9f8e7d6c}
env: {PGPASSWORD: madeup}
env: {AWS_SECRET_ACCESS_KEY: madeup}
env: {SECRET_KEY_BASE: madeup}
env: [DB_PASSWORD=madeup]
url: "postgres://app:made/up@db/app"
url: "redis://:madeup@cache:6379"
url: "https://${TfToken[TOKEN.1]}:madeup@host"
dsn: "app:madeup@tcp(db:3306)/app"
proxy: "user:madeup@proxy:3128"
url: "jdbc:postgresql://db/app?user=app&password=madeup"
connection: "Server=db;User Id=sa;Password=madeup;"
args: [--token=madeup]
args: [--db-password, madeup]
args: [--set=auth.password=madeup]
args: [--header, "Authorization: Bearer abc123"]
headers: {proxy-authorization: Basic abc123==}
headers: [{name: Authorization, value: ApiKey abc123}]
headers: {X-Auth: Bearer abc123}
script: "#!/bin/bash\nexport GITHUB_TOKEN='madeup'\n"
script: "kubeadm join --token made.up x"
script: "curl -sS -u me:madeup https://host"
script: "curl -H 'X-Api-Key: madeup' https://host"
script: "docker login -u me -p madeup host"
script: "echo madeup | docker login --password-stdin"
script: "echo 'root:madeup' | chpasswd"
toml: "[[settings.container-registry.credentials]]\npassword = \"madeup\"\n"
json: '{"auths":{"host":{"auth":"bWU6bWFkZXVw"}}}'
json: '{"db": {"password": "made up"}}'
yaml: "env:\n  - name: API_TOKEN\n    value: madeup\n"
yaml: "kind: Secret\nstringData:\n  anything: madeup\n"
xml: <password>madeup</password>
outputs: "[OUTPUT]\n    Name es\n    HTTP_Passwd madeup\n"
credentials: {secretContents: {cloud: "[default]\naws_secret_access_key = madeup\n"}}
extraObjects: [{kind: Secret, data: {anything: bWFkZXVw}}]
kubernetes_secret_v1.mine: {data: {anything: madeup}}
aws_ssm_parameter.mine: {type: SecureString, name: /a/b, value: madeup}
aws_secretsmanager_secret_version.mine: {secret_string: madeup}
variable.mine: {sensitive: true, default: madeup}
variable.db_password: {default: madeup}
helm_release.mine: {set_sensitive: [{name: a.b, value: madeup}]}
patch: [{op: add, path: /metadata/annotations/token, value: madeup}]
auth: {erlangCookie: madeup}
env: {DBPASS: madeup}
env: {DB_PASSWORD_REPLICA: madeup}
env: {API_KEYS: "Made-Up-1,Made-Up-2"}
password: /k7madeUP9bPxRfiCY2a3b
password: {plain: madeup}
apiKey: {eu: 9f8e7d6c5b4a9f8e7d6c}
secrets: [{name: app, data: {anything: Made-Up-1}}]
basicAuth: "admin:madeup"
url: "smtp://me@example.com:madeup@mail:587"
url: "https://a.blob.core.windows.net/c?sv=1&sig=9f8e7d6c5b4a9f8e7d6c%3D"
command: [redis-cli, -a, madeup]
command: [mysql, -uroot, -pmadeup]
args: [-password, madeup]
ini: "[client]\npassword\t=madeup\n"
logstash: 'password => "madeup"'
php: "define('DB_PASSWORD', 'madeup');"
xml: <property name="password" value="madeup"/>
script: "export TOKEN=${TOKEN:-madeup}"
netrc: machine example.com login me password madeup
cloud-config: "chpasswd:\n  list: |\n    root:madeup\n"
aws_db_instance.mine: {password: '${sensitive("madeup")}'}
env0_configuration_variable.mine: {name: A, value: madeup, is_sensitive: true}
users: '"app" "md59f8e7d6c5b4a9f8e7d6c5b4a9f8e7d6c"'
"""

NO_SECRETS = r"""
imagePullSecret: dockerhub1
credentials: {existingSecret: Cloud-1, apiKeySecret: datadog-key, secret: MyApp/Prod/DB}
imagePullSecrets: [{name: regcred}, other-2]
auth: {existingSecret: app-db, passwordKey: password, existingSecretPasswordKey: redis-password}
auth: {secretKeys: {adminPasswordKey: postgres-password}, usePasswordFiles: true, password: ""}
existingSecret: {name: db, password: db-password}
credentials: {source: InjectedIdentity, useSecret: false, name: cloud}
credentials: irsa
automountServiceAccountToken: false
datadog: {apiKeyExistingSecret: datadog, appKeyExistingSecret: datadog}
envFromSecret: grafana-env
tls: [{secretName: app-tls, hosts: [a.example.com]}]
tlsSecret: wildcard-2024
env: {TLS_SECRET: app-tls, CACHE_KEY: main, SORT_KEY: createdAt}
githubConfigSecret: pre-defined-secret
volumes: [{name: a, secret: {secretName: a, defaultMode: 420, items: [{key: tls.key, path: k}]}}]
env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]
env: [{name: DB_PASSWORD_FILE, value: /run/secrets/db}, {name: TOKEN, value: $(OTHER)}]
extraSecretEnvironmentVars: [{envName: A, secretName: vault, secretKey: AWS_THING}]
data: [{secretKey: anything, remoteRef: {key: prod/db/password}}]
secretKey: api-key
db: {passwordSecretKey: postgresql-password, privateKey: private.key}
nginx: "location / {\n  proxy_pass backend;\n}"
annotations: {nginx.ingress.kubernetes.io/auth-secret: default/basic-auth}
annotations: {vault.hashicorp.com/agent-inject-secret-db: database/creds/app}
annotations: {vault.hashicorp.com/agent-inject-token: "true", checksum/secret: 9f8e7d6c5b4a9f8e7d6c}
parameters: {csi.storage.k8s.io/node-publish-secret-name: luks}
tolerations: [{key: node.kubernetes.io/not-ready, value: "yes"}]
topologyKey: kubernetes.io/hostname
authorization: {mode: Webhook, type: Bearer}
authorization: RBAC
auth: kubernetes
headers: {Authorization: "Bearer ${env:TOKEN}"}
args: ["Authorization: Bearer $(TOKEN)", "Authorization: Bearer {{ .token }}"]
args: [--token-file, /var/run/token, --password, $(PASSWORD), --use-token, --verbose]
args: [--default-ssl-certificate=ingress/tls, --webhook-secret=aws-webhook-tls]
description: "Basic auth, Bearer tokens. The token: used for signing in"
clientSecret: $oidc.okta.clientSecret
password: $__file{/etc/secrets/password}
password: vault:secret/data/db#password
password: ${TfToken[TOKEN.12]}
password: ${var.password}
secret: arn:aws:secretsmanager:us-east-1:111122223333:secret:db-AbCdEf
privateKey: /etc/tls/tls.key
bearer_token_file: /var/run/secrets/kubernetes.io/serviceaccount/token
token_url: https://example.com/oauth/token
tokenTTL: 1h
maxTokens: 100000
access_key: AKIAMADEUP
kms_key_id: 1234abcd-12ab-34cd-56ef-1234567890ab
agentKey: 1234abcd-12ab-34cd-56ef-1234567890ab
metadata_options: {http_tokens: required}
creation_token: state
image: registry.example.com:5000/app:1.0@sha256:9f8e7d6c5b4a9f8e7d6c5b4a9f8e7d6c
repo: ssh://git@github.com:22/acme/app.git
repo: git@github.com:acme/app.git
members: ["user:ann@example.com", "serviceAccount:a@b.iam.gserviceaccount.com"]
url: "https://example.com:8443/users/ann@example.com"
url: "postgres://app:$(PASSWORD)@db/app"
url: "postgres://app:${var.password}@db/app"
sshPublicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMadeUp1a2b3c
script: "TOKEN=$(aws ssm get-parameter --name /token --with-decryption)\nexport A_TOKEN=\"$TOKEN\""
script: "TOKEN=`curl -H \"X-aws-ec2-metadata-token-ttl-seconds: 60\" $URL`"
script: "curl -H \"X-aws-ec2-metadata-token: $TOKEN\" -u \"me:$PASSWORD\" $URL"
script: "aws ecr get-login-password --region x | docker login -u AWS --password-stdin host"
script: "aws secretsmanager get-secret-value --secret-id prod/db\necho \"Fetching token: done\""
script: "mkdir -p /a\nuseradd -u 1000:1000 me\npasswd root\ndocker run -u 1:1 -p 80:80 app"
alloy: "basic_auth {\n  password = sys.env(\"A\")\n  token = local.file.a.content\n}"
nginx: "location / {\n  proxy_pass http://app;\n  proxy_pass $upstream;\n}"
policy: '{"Action":["secretsmanager:GetSecretValue"],"Resource":"*"}'
extraObjects: [{kind: Secret, stringData: {type: git, url: "https://example.com/a.git"}}]
extraObjects: [{kind: SealedSecret, spec: {encryptedData: {password: AgBy3i4OJSWK+PiTySYZZA}}}]
variable.db_password: {sensitive: true, type: string, description: The password}
random_password.mine: {length: 32, special: false}
notifiers: {service.slack: "token: $slack-token\n"}
secureJsonData: {httpHeaderValue1: Bearer $TOKEN}
annotations: {vault.hashicorp.com/agent-inject-secret-token: kv/app}
confd: "instances:\n- password: '%%env_PASSWORD%%'\n"
env: {DB_SECRET_ID: rds!db-1234abcd, ROUTING_KEY: orders.*, RECAPTCHA_SITE_KEY: 9f8e7d6c5b4a9f8e7d}
secrets: {API_KEY: prod/app/api-key}
externalSecrets: [{name: app, data: {DB_PASSWORD: prod/db}}]
expiry: {refreshToken: 1h30m}
expr: rate(logins{token="refresh"}[5m]) > 1
mask: {regex: 'password=\S+', replace: password=REDACTED}
images: {token: example.com/acme/token:v2}
dbSecret: app-db-5f7d8c9b6
script: "TOKEN=\"$myToken2\"\nPASS=${PASS:?is unset}\nAPI_TOKEN=${API_TOKEN:-}"
command: [redis-cli, -a, $(PASSWORD), ping]
"""


@pytest.mark.parametrize("values", cases(SECRETS))
def test_a_secret_is_recognised_and_described_without_itself(values):
    found = list(secrets_in(values))
    assert found and not any("made" in what.lower() for _, what in found)


@pytest.mark.parametrize("values", cases(NO_SECRETS))
def test_a_name_a_setting_or_a_reference_is_no_secret(values):
    assert list(secrets_in(values)) == []


@pytest.mark.parametrize(
    "text",
    [
        *(GITHUB, f"git clone https://{GITHUB}@host/a", KEY, encoded(KEY), encoded(GITHUB)),
        *("AK" + "IA" + "A1" * 8, "xox" + "b-1234-5678-madeup", "gl" + "pat-" + "a1" * 10),
        "https://hooks.slack" + ".com/services/T0/B0/madeup",
        *("sk_" + "live_" + "a1" * 12, "SG." + "Z9" * 11 + "." + "Z9x" * 15, "npm_" + "a1" * 18),
        f"echo {encoded('export TOKEN=madeup')} | base64 -d | sh",
        *("Z9x8" * 16, "sk_" + "test_" + "Z9" * 12, "$argon2id$v=19$m=65536,t=3,p=4$madeup"),
    ],
    ids=range(16),
)
def test_a_shape_is_recognised_under_any_name(text):
    assert is_secret(text, "note")


def test_under_a_vague_name_only_random_text_is_a_secret():
    assert is_secret(RANDOM, "routing_key") and not is_secret("team-a", "routing_key")
    assert not is_secret(RANDOM, "commit")


def test_the_path_leads_to_the_value():
    values = {"env": [{"name": "A", "value": "b"}, {"name": "TOKEN", "value": "madeup"}]}
    assert [found.path for found in secrets_in(values, ("top",))] == [("top", "env", 1, "value")]
