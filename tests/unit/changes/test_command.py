"""`kubesynth diff` as a user runs it."""

import pytest

from kubesynth import InputError
from kubesynth.changes.comparison import Comparison
from kubesynth.changes.previous import previous_output
from kubesynth.output.checking import differences
from kubesynth.output.files import INDEX, OutputFile
from kubesynth.output.writing import destinations, write_output
from tests.support import call_cli, files_under
from tests.support.diff_outputs import STACK, Verdict, aws, chart, logs
from tests.support.git_repository import git

APP = """
from kubesynth import AwsAgentStack, Project

project = Project()
agent = AwsAgentStack(project.terraform, "prod", cluster_name="prod", kubernetes_version="1.33")
agent.efs.file_system.add_override("performance_mode", "maxIO")
project.synth()
"""
SECRET = chart({"kind": "Secret", "metadata": {"name": "token"}}, name="app.secret")


def write(output, folder):
    write_output(output, destinations(folder))


def test_an_apps_override_fails_it_and_nothing_is_written(tmp_path):
    write(aws(), tmp_path / "out")
    (tmp_path / "app.py").write_text(APP)
    before = files_under(tmp_path)

    result = call_cli("diff", "--out", "out", cwd=tmp_path)

    assert result.returncode == 1
    assert result.stdout.splitlines()[:3] == [
        "Stack prod",
        "  -/+ aws_efs_file_system.efs is replaced: performance_mode changes",
        '      performance_mode: added "maxIO"',
    ]
    assert "\nerror: prod: aws_efs_file_system.efs is replaced" in result.stdout
    assert result.stderr.endswith("error: 1 change loses data or can't apply\n")
    assert files_under(tmp_path) == before


def test_a_config_file_from_first_run_to_a_warning(tmp_path):
    def diff(token, components):
        config = f"clusters: {{edge: {{kubernetes_version: '1.34', {components}}}}}"
        (tmp_path / "kubesynth.yaml").write_text(config)
        result = call_cli("diff", cwd=tmp_path, env={"TOKEN": token * 64})
        assert result.returncode == 0, result.stderr
        return result

    git(tmp_path, "init", "--quiet")
    csi = "hcloud_csi: {token_env: TOKEN}"
    first = diff("a", f"{csi}, wait_for: {{}}")
    assert "no previous output" in first.stderr
    assert "  + StorageClass hcloud-volumes\n" in first.stdout

    call_cli("synth", cwd=tmp_path, env={"TOKEN": "a" * 64})
    assert diff("a", f"{csi}, wait_for: {{}}").stdout == "No changes.\n"

    last = diff("b", csi)
    assert "stringData.token: changed (hidden)" in last.stdout
    assert "\nwarning: edge: " in last.stdout
    assert (
        "    kubectl delete mutatingpolicy inject-dependency-init-containers --context"
        in last.stdout
    )
    assert not any(text in last.stdout + last.stderr for text in ("aaaa", "bbbb", "\x1b"))


def test_values_show_only_on_request_and_a_stack_is_missed_without_the_index(tmp_path):
    def config(level):
        csi = f"hcloud_csi: {{kubernetes_version: '1.35', node: {{env: {{LEVEL: {level}}}}}}}"
        (tmp_path / "kubesynth.yaml").write_text(f"clusters: {{edge: {{{csi}}}}}")

    config("canary-old")
    call_cli("synth", cwd=tmp_path)
    (tmp_path / STACK).parent.mkdir(parents=True)
    (tmp_path / STACK).write_text(aws()[STACK].text)
    assert not (tmp_path / "cdktf.out" / INDEX).exists()
    config("canary-new")

    hidden, shown = (call_cli("diff", *flags, cwd=tmp_path) for flags in ([], ["--show-values"]))

    assert hidden.returncode == 1
    assert "error: prod: the stack is removed" in hidden.stdout
    assert "env[LEVEL].value: changed (hidden)" in hidden.stdout
    assert "canary" not in hidden.stdout
    assert '"canary-old" -> "canary-new"' in shown.stdout


def test_previous_output_is_held_to_the_readers_limits():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    bomb = OutputFile("\n".join(["kind: List", "a0: &a0 [x]", *levels]))
    with pytest.raises(InputError, match="alias"):
        Comparison({"cdk8s.out/edge/app.k8s.yaml": bomb}, {})


def test_a_fresh_checkout_lacks_its_secret_file(tmp_path):
    write(SECRET, tmp_path)
    (tmp_path / next(iter(SECRET))).unlink()
    old, [note], _ = previous_output(tmp_path, SECRET)
    assert Verdict(old, SECRET).text == ""
    assert "secrets are not compared" in note


@pytest.mark.parametrize("new", [{}, {STACK: OutputFile("{}")}])
def test_a_listed_stack_that_is_missing_fails_it(tmp_path, new):
    write({STACK: OutputFile("{}")} | SECRET, tmp_path)
    (tmp_path / STACK).unlink()
    with pytest.raises(InputError, match=f"{STACK} is not on disk, though {INDEX} lists it"):
        previous_output(tmp_path, new)


def test_an_asset_with_carriage_returns_is_no_change(tmp_path):
    output = {"cdktf.out/stacks/prod/assets/code.zip": OutputFile("PK\r\udcff\r\n")}
    write(output, tmp_path)
    assert Verdict(previous_output(tmp_path, output).output, output).text == ""
    assert differences(output, tmp_path) == []


@pytest.mark.parametrize(("flags", "status"), [([], 2), (["--out"], 1)])
def test_a_path_that_the_system_refuses_gets_one_line(tmp_path, flags, status):
    (tmp_path / "app.py").write_text("import kubesynth; kubesynth.Project().synth()")
    result = call_cli("diff", *flags, "x" * 300, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert result.returncode == status
    assert "File name too long" in line


def test_a_checkout_with_crlf_and_a_bom_is_no_change(tmp_path):
    write(aws(), tmp_path)
    file = tmp_path / STACK
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert Verdict(previous_output(tmp_path, aws()).output, aws()).text == ""


@pytest.mark.parametrize("path", [STACK, "cdk8s.out/edge/app.k8s.yaml"])
@pytest.mark.parametrize("text", ["<<<<<<< HEAD\ntoken: canary: x", '["canary"]', "canary\udcff"])
def test_a_damaged_file_is_named_and_not_quoted(path, text):
    with pytest.raises(InputError, match=f"^{path} is damaged") as caught:
        Comparison({path: OutputFile(text)}, {})
    assert "canary" not in str(caught.value)


def test_out_must_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        previous_output(tmp_path / "file", {})


@pytest.mark.parametrize("command", [["diff"], ["synth", "--check"]])
def test_the_command_shows_what_a_typed_option_wrote(command, tmp_path):
    write(logs(), tmp_path)
    (tmp_path / "app.py").write_text(
        "from kubesynth import LogStorageStack, Project\n"
        "project = Project()\n"
        "LogStorageStack(project.terraform, 'prod', agent_key='a', external_id='id', "
        "tags={'Team': 'otters'})\n"
        "project.synth()\n"
    )
    assert '"otters"' in call_cli(*command, cwd=tmp_path).stdout
