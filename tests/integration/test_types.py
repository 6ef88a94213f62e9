"""What mypy tells a user. One strict run, outside the checkout, reads every file here."""

import re

import pytest

import kubesynth
from tests.support import ROOT, run_python
from tests.support.docs import code_blocks
from tools import child_reference, resource_types

USERS_APP = """\
from kubesynth import AwsAgentStack, Eks, HcloudCsi, KyvernoWaitFor, Output, Problem, Project

project = Project()
agent = AwsAgentStack(project.terraform, "good", cluster_name="a", tags={"a": "b"})
AwsAgentStack(project.terraform, "typo", cluster_name="a", min_capacty=1)  # Wrong.
HcloudCsi(project.cluster("a"), "type", kubernetes_version="1.35", kubelet_dir=1)  # Wrong.
KyvernoWaitFor(project.cluster("a"), "choice", engine="kyverno")  # Wrong.

eks: Eks = agent.eks
arn: str = eks.cluster.arn
issuer: str = eks.cluster.identity.get(0).oidc.get(0).issuer
agent.autoscaler.role  # Wrong.
assert agent.autoscaler
role: str = agent.autoscaler.role.resource.name
eks.cluster.deletion_protection = True
eks.cluster.vpc_config.endpoint_public_access = False
eks.cluster.put_upgrade_policy(support_type="STANDARD")
eks.cluster.add_override("a", 1)
eks.cluster.add_overide("a", 1)  # Wrong.
eks.cluster.deletion_protecton = True  # Wrong.
eks.cluster.vpc_config.endpoint_public_acess = False  # Wrong.
eks.cluster.put_upgrade_policy(suport_type="STANDARD")  # Wrong.
eks.cluster.arn = "mine"  # Wrong.
agent.autoscaler.release.timeout = "long"  # Wrong.

output: Output = project.render()
problems: list[Problem] = project.problems
"""


def revealing_every_child():
    attributes = {
        (type(owner).__name__, name)
        for root in child_reference.sample().values()
        for owner, name, _ in child_reference.children(root)
    }
    lines = [
        f"def _{owner}_{name}(x: kubesynth.{owner}) -> None: reveal_type(x.{name})"
        for owner, name in sorted(attributes)
    ]
    return "\n".join(["import kubesynth", *lines])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    shown = [*code_blocks("python").items()]
    shown += [(app.parent.name, app.read_text()) for app in ROOT.glob("examples/*/app.py")]
    files = {"docs_" + re.sub(r"\W", "_", name): code for name, code in shown}
    for name, code in {**files, "app": USERS_APP, "children": revealing_every_child()}.items():
        (folder / f"{name}.py").write_text(code)
    # Some examples import a provider's package themselves. Reading it would take minutes.
    (folder / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n"
        + "".join(
            f"[mypy-cdktf_cdktf_provider_{name}.*]\nfollow_imports = skip\n"
            for name in ("aws", "helm", "kubernetes", "random")
        )
    )
    return folder


@pytest.fixture(scope="module")
def report(folder):
    result = run_python("-m", "mypy", ".", cwd=folder)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout.splitlines()


def test_just_the_wrong_lines_of_an_app_are_errors(report):
    errors = [line for line in report if line.startswith("app.py") and ": error: " in line]
    wrong = [n for n, line in enumerate(USERS_APP.splitlines(), 1) if line.endswith("# Wrong.")]
    assert [int(error.split(":")[1]) for error in errors] == wrong, errors
    assert 'did you mean "min_capacity"' in "".join(report)


def test_the_code_in_the_docs_and_examples_passes(report):
    assert [line for line in report if line.startswith("docs_")] == []


def test_every_child_has_a_type_and_every_part_is_public(folder, report):
    source = (folder / "children.py").read_text().splitlines()
    said = [line for line in report if line.startswith("children.py")]
    untyped = [line for line in said if re.search(r"\bAny\b|: error: ", line)]
    assert [source[int(line.split(":")[1]) - 1] for line in untyped] == []
    assert len(said) == len(source) - 1


def test_no_import_leads_a_type_checker_to_a_providers_package():
    imports = re.compile(r"^\s*(from|import) cdktf_cdktf_provider", re.M)
    package = ROOT / "constructs" / kubesynth.__name__
    sources = [*package.rglob("*.py"), *package.rglob("*.pyi")]
    assert [file for file in sources if imports.search(file.read_text())] == []


def test_the_stubs_match_the_installed_bindings(tmp_path):
    stubs = {file.stem: file.read_text() for file in resource_types.FOLDER.glob("*.pyi")}
    resource_types.write_stubs(list(stubs), tmp_path)
    assert {file.stem: file.read_text() for file in tmp_path.iterdir()} == stubs
