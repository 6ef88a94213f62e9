import pytest

from tests.support.aws_options import verdicts

TOKEN = "${TfToken[TOKEN.1]}"


@pytest.mark.parametrize(
    ("values", "severity", "words"),
    [
        ({"limits": {"memory": "3GB"}}, "error", "limits.memory: '3GB' is not a quantity"),
        ({"limits": {"memory": "1500m"}}, "error", "did you mean 1500Mi?"),
        ({"agentProxy": {"limits": {"memory": "2"}}}, "error", "did you mean 2Gi?"),
        ({"agentProxy": {"install": False, "limits": {"memory": "2"}}}, "warning", "mean 2Gi?"),
        ({"requests": {"cpu": "200m", "memory": "200m"}}, "warning", "mean 200Mi?"),
        ({"limits": {"gpu": "1"}}, "error", "limits.gpu: is ignored"),
        (
            {"limits": {"cpu": "1"}, "requests": {"cpu": "2", "memory": "1Gi"}},
            "error",
            "requests.cpu: 2 is above the limit (1)",
        ),
        (
            {"requests": {"cpu": "1500m", "memory": "1Gi"}},
            "error",
            "above the chart's default limit (460m)",
        ),
        ({"requests": {"cpu": "200m"}}, "error", "requests.memory: is missing"),
        ({"podAdditionalLabels": {"team": 7}}, "error", "put it in quotes"),
        ({"gitSslNoVerify": True}, "error", "give text"),
        ({"tolerations": {"key": "a"}}, "error", "give a list"),
        ({"podAditionalEnvVars": {}}, "warning", "did you mean 'podAdditionalEnvVars'?"),
        ({"resources": {}}, "error", "give limits and requests at the top"),
    ],
)
def test_mistakes(values, severity, words):
    [found] = verdicts(agent_helm_values=values)
    assert found.startswith(f"{severity}: agent_helm_values.")
    assert words in found


@pytest.mark.parametrize(
    "values",
    [
        {"limits": {"cpu": "1500m", "memory": "3Gi"}, "requests": {"cpu": "1", "memory": "3Gi"}},
        {"limits": {"cpu": None}, "requests": {"cpu": "2", "memory": "1Gi"}},
        {"limits": {"cpu": TOKEN}, "requests": TOKEN, "agentImagePullSecret": TOKEN},
        {"agentTrigger": {"requests": {"cpu": "100m"}}, "aValueOfALaterChart": 1},
        {"agentImagePullSecretRef": "pull", "env0ConfigSecretName": "config"},
        {"customSecrets": [{"envVarName": "DB_PASSWORD", "secretName": "db", "key": "password"}]},
        {"dockerImage": "mirror:5000/agent:v1@sha256:0a", "httpsProxy": "http://proxy:3128"},
        {"dockerImage": "agent:v1@sha256:0a", "noProxy": "a.com,b.com"},
        {"podAdditionalEnvVars": {"TOKEN_FILE": "/t", "USE_TOKEN": "true", "MAIL": "a@b.com"}},
        {"podAdditionalEnvVars": {"REPO": "ssh://git@example.com/a.git"}},
    ],
)
def test_accepted(values):
    made_elsewhere = {"pull": {}, "config": {}, "db": {}}
    assert verdicts(agent_helm_values=values, agent_secrets=made_elsewhere) == []


@pytest.mark.parametrize(
    "values",
    [
        {"githubEnterpriseAppPrivateKeyEncoded": "hunter2"},
        {"agentImagePullSecret": "hunter2"},
        {"env0ApiGwKeyEncoded": "hunter2"},
        {"httpsProxy": "http://svc:hunter2@proxy:3128"},
        {"httpProxy": "svc:hunter2@proxy:3128"},
        {"vault": {"encodedToken": "hunter2"}},
        {"customerOracleCredentials": {"apiKeyPrivateKeyEncoded": "hunter2"}},
        {"podAdditionalEnvVars": {"DB_PASS_PROD": "hunter2"}},
        {"podAdditionalEnvVars": {"DB_URL": "postgres://u:hunter2/x@h/db"}},
        {"initContainer": [{"env": [{"name": "API_KEY", "value": "hunter2"}]}]},
    ],
)
def test_a_secret_is_an_error_that_does_not_show_it(values):
    [found] = verdicts(agent_helm_values=values)
    assert found.startswith("error: ") and "agent_secret_variables" in found
    assert "hunter2" not in found


@pytest.mark.parametrize("place", ["podAdditionalEnvVars", "podAdditionalLabels"])
def test_a_number_is_repeated_unless_it_is_a_variables_value(place):
    [found] = verdicts(agent_helm_values={place: {"a": 24681357}})
    assert ("24681357" in found) == (place == "podAdditionalLabels")
