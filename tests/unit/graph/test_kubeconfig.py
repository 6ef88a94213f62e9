import json
import os

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubesynth.errors import InputError
from kubesynth.graph.connection.contexts import load_connection
from kubesynth.graph.connection.routes import proxy_from_environment


def kubeconfig(name):
    return yaml.safe_dump(
        {
            "clusters": [{"name": name, "cluster": {"server": f"https://{name}.invalid"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "namespace": f"{name}-apps"}}],
            "current-context": name,
        }
    )


def changed(cluster=None, user=None):
    config = yaml.safe_load(kubeconfig("prod"))
    config["clusters"][0]["cluster"] |= cluster or {}
    config["contexts"][0]["context"]["user"] = "me"
    return json.dumps(config | {"users": [{"name": "me", "user": user}]})


@pytest.fixture
def use(tmp_path, monkeypatch):
    def write(*texts):
        paths = [tmp_path / str(number) for number in range(len(texts) + 1)]
        for path, text in zip(paths, texts, strict=False):
            path.write_text(text)
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))

    return write


def test_the_first_file_sets_the_context_as_it_does_for_kubectl(use):
    use("", kubeconfig("staging"), kubeconfig("prod"))
    connection = load_connection(None)
    assert connection.name == "staging (context staging, https://staging.invalid)"
    assert connection.namespace == "staging-apps"
    assert load_connection("prod").transport.server == "https://prod.invalid"


@pytest.mark.parametrize(
    ("texts", "context", "words"),
    [
        ([], None, "no kubeconfig there"),
        ([kubeconfig("prod")], "prd", "no context 'prd'; pass --context with one of: prod"),
        (["kind: Config"], None, "no current context"),
        (["token: 'hunter2"], None, "0:[12]: "),
        (["hunter2"], None, "not a kubeconfig"),
        ([kubeconfig("prod").replace("cluster: prod", "cluster: gone")], None, "gone"),
        ([changed(user={"token": ["hunter2"]})], None, "user 'me': token: .*valid string"),
        ([changed(user={"as-groups": ["a"]})], None, "need a user; add `as`"),
        ([changed(user={"exec": {"args": ["hunter2"]}})], None, "exec.command: Field required"),
        ([changed({"proxy-url": "ftp://me:hunter2@proxy"})], None, "proxy-url .* not a proxy's"),
        ([changed({"server": "https://me:hunter2@a:b"})], None, "server is missing or not a URL"),
    ],
)
def test_a_bad_kubeconfig_is_bad_input(use, texts, context, words):
    use(*texts)
    with pytest.raises(InputError, match=words) as caught:
        load_connection(context)
    assert "hunter2" not in str(caught.value)


def test_a_mistyped_kubeconfig_does_not_fall_back_to_the_pods_cluster(use, monkeypatch):
    use()
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(InputError, match="no kubeconfig there"):
        load_connection(None)


def test_the_name_shows_impersonation_and_no_login(use):
    use(changed({"server": "https://me:hunter2@prod.invalid/k8s/"}, {"as": "auditor"}))
    assert load_connection(None).name == "prod (context prod, https://prod.invalid/k8s, as auditor)"


@pytest.mark.parametrize(
    ("no_proxy", "server", "is_direct"),
    [
        ("", "api.corp.example", False),
        ("", "localhost:6443", True),
        ("", "[::1]:6443", True),
        ("other, CORP.example", "api.corp.example", True),
        ("corp.example", "corp.example", True),
        ("corp.example", "mycorp.example", False),
        (".corp.example", "corp.example", False),
        ("*.corp.example", "api.corp.example", True),
        ("corp.example:443", "api.corp.example", True),
        ("corp.example:443", "api.corp.example:6443", False),
        ("2001:db8::/32", "[2001:db8::1]", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, server, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    assert (proxy_from_environment(f"https://{server}") is None) == is_direct


WORDS = st.sampled_from(["server", "proxy-url", "as", "as-groups", "exec", "name", "//", "[", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | WORDS | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(WORDS, VALUES, max_size=2), VALUES, st.booleans())
def test_no_kubeconfig_ends_in_a_traceback(use, cluster, value, is_user):
    use(changed(cluster, value) if is_user else json.dumps({"clusters": value, "contexts": value}))
    try:
        assert load_connection(None).context == "prod"
    except InputError as error:
        assert "; " in str(error)
