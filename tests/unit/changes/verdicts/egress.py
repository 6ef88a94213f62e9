from tests.support.egress import CA, PROXY
from tests.support.option_walk import AGENT, NOT_JUDGED, QUIET, Walk

ROLLS = "warning new-nodes"
REROUTES = f"{ROLLS}, {NOT_JUDGED}"
LOSES_A_SECRET = "warning destroyed"
proxied = AGENT.having(egress={"proxy": PROXY})
MIRRORED = {"chart_mirror": "https://charts.example.com", "image_mirror": "mirror.example.com"}
eks = Walk("Eks", cluster_name="prod", subnet_ids=["subnet-0a1b2c3d", "subnet-0a1b2c3e"])

STEPS = [
    AGENT.change("egress.proxy", PROXY, REROUTES, f"{REROUTES}, {LOSES_A_SECRET}"),
    proxied.change("egress.no_proxy", [".example.com"], ROLLS, REROUTES),
    proxied.change(
        "egress.proxy_login_variable", "login", REROUTES, f"{REROUTES}, {LOSES_A_SECRET}"
    ),
    proxied.change("egress.exempt", ["cluster-autoscaler"], NOT_JUDGED),
    AGENT.change("egress.private_ca", CA, ROLLS, f"{REROUTES}, {LOSES_A_SECRET}"),
    AGENT.change("egress.image_mirror", "mirror.example.com", ROLLS),
    AGENT.change("egress.chart_mirror", "oci://mirror.example.com/charts", QUIET),
    AGENT.change("agent_secrets", {"database": {"password": "password"}}, QUIET, LOSES_A_SECRET),
    eks.having(egress={"proxy": PROXY}, vpc_cidrs=["10.0.0.0/16"]).change(
        "vpc_cidrs", ["10.1.0.0/16"], REROUTES
    ),
    Walk("GcpNfsStack", cluster_name="gke", cluster_location="europe-west1").change(
        "egress", MIRRORED, QUIET
    ),
    Walk("Kyverno", kubeconfig_context="prod").change("egress", MIRRORED, QUIET),
]
