import pytest

from kubesynth import Egress
from kubesynth.aws.options import AwsAgentOptions
from kubesynth.core.options import check_options
from tests.support.egress import CA, CLOSED, PROXY

RELEASE = {
    "repository": "https://a.example.org",
    "chart": "a",
    "version": "1.0.0",
    "namespace": "a",
}


def problems(egress, **options):
    found = check_options(AwsAgentOptions, {"cluster_name": "prod", "egress": egress, **options})[1]
    return {".".join(map(str, problem.path)): problem for problem in found}


@pytest.mark.parametrize(
    ("option", "value", "advice"),
    [
        ("proxy", "proxy.example.com:3128", "http://proxy.example.com:3128"),
        ("proxy", "socks5://proxy.example.com", "is not a proxy's URL"),
        ("proxy", "http://proxy.example.com:99999", "is not a proxy's URL"),
        ("proxy", "http://me:hunter2@proxy.example.com", "proxy_login_variable"),
        ("proxy", "me:hunter2", "is not a proxy's URL"),
        ("chart_mirror", "https://me:hunter2", "is not a chart repo"),
        ("proxy_login_variable", "me:hunter2", "never the secret itself"),
        ("no_proxy", ["*.example.com"], "write .example.com"),
        ("no_proxy", ["a.example.com,b.example.com"], "one in each entry"),
        ("private_ca", "/etc/ssl/ca.pem", "not a path"),
        ("private_ca", CA[:200] + CA[264:], "cut short"),
        ("private_ca", CA + CA[:200], "cut short"),
        ("private_ca", CA + CA[:28] + CA[-26:], "cut short"),
        ("private_ca", CA[:36] + "AAAA" + CA[40:], "damaged"),
        ("private_ca", CA + "-----BEGIN PRIVATE KEY-----\nhunter2", "only the CA's certificate"),
        ("image_mirror", "https://mirror.example.com", "with no https://"),
        ("image_mirror", "mirror/all", "registry.example.com/mirror"),
        ("image_mirror", "me:hunter2@mirror.example.com", "holds a login"),
        ("image_mirror", {"https://ghcr.io": "mirror.example.com"}, "such as ghcr.io"),
        ("chart_mirror", "charts.example.com", "https://charts.example.com"),
        ("chart_mirror", "https://me:hunter2@charts.example.com", "holds a login"),
        ("chart_mirror", "https://charts.example.com?token=hunter2", "is not a chart repo"),
    ],
)
def test_a_mistake_is_refused_with_its_fix_and_no_secret(option, value, advice):
    (problem,) = problems({"proxy": PROXY, option: value}).values()
    assert problem.path[:2] == ("egress", option) and not problem.warning
    assert advice in problem.message and "hunter2" not in str(problem)


def test_the_proxys_options_need_a_proxy():
    found = problems({"no_proxy": [".example.com"], "proxy_login_variable": "login"})
    assert set(found) == {"egress.no_proxy", "egress.proxy_login_variable"}


def test_a_bundle_keeps_only_its_certificates():
    bundle = f"# Example CA\r\n{CA.replace(chr(10), chr(13) + chr(10))}\n{CA}"
    assert Egress(private_ca=bundle).private_ca == CA


def test_a_registry_without_a_mirror_is_left_alone():
    egress = Egress(image_mirror={"ghcr.io": "mirror.example.com/ghcr/"})
    assert egress.mirrored("ghcr.io/a/b:1") == "mirror.example.com/ghcr/a/b:1"
    assert egress.mirrored("quay.io/a") is None


def test_a_repository_inside_the_network_is_not_mirrored():
    egress = Egress(proxy=PROXY, no_proxy=["corp.example"], chart_mirror="oci://m.example/charts")
    for inside in ("https://charts.corp.example", "oci://m.example/team"):
        assert egress.chart_source(inside) == inside
    assert egress.chart_source("https://notcorp.example") == "oci://m.example/charts"


def test_what_the_settings_cannot_reach_is_a_warning_until_it_is_exempt():
    addons = {name: {} for name in ["aws-ebs-csi-driver", "metrics-server", "external-dns"]}
    found = problems(CLOSED, helm_releases={"mine": RELEASE}, addons=addons)
    assert {place: p.message.split(",")[0] for place, p in found.items() if p.warning} == {
        "helm_releases.mine": "doesn't get egress.proxy or egress.private_ca",
        "addons.external-dns": "doesn't get egress.proxy or egress.private_ca",
    }
    exempt = CLOSED | {"exempt": ["mine", "external-dns"]}
    assert problems(exempt, helm_releases={"mine": RELEASE}, addons=addons) == {}


def test_the_limits_of_the_nodes_are_warnings():
    found = problems({"proxy": PROXY, "private_ca": CA, "proxy_login_variable": "login"})
    assert "ec2.us-east-1.amazonaws.com or sts." in found["egress.private_ca"].message
    assert "user data" in found["egress.proxy_login_variable"].message
    assert all(problem.warning for problem in found.values())


@pytest.mark.parametrize(
    ("options", "reader"),
    [({"pods_use_node_role": True}, "every pod"), ({"autoscaling": "karpenter"}, "node class")],
)
def test_the_warning_names_all_who_can_read_the_login(options, reader):
    egress, place = {"proxy": PROXY, "proxy_login_variable": "login"}, "egress.proxy_login_variable"
    assert reader in problems(egress, **options)[place].message
    assert reader not in problems(egress)[place].message
