"""What can be known to fail before a long apply starts. All of it is reported at once."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kubesynth.changes.documents import Stack
from kubesynth.changes.trees import at, canonical, entries, listed
from kubesynth.core.trees import descend, dig
from kubesynth.core.versions import version_numbers
from kubesynth.deploy.terraform import Terraform
from kubesynth.errors import InputError, OperationError, Problem, path_text, used_by, warn
from kubesynth.output.files import read_file
from kubesynth.terraform.blocks import own_variable
from kubesynth.terraform.references import is_fixed

# Each of these belongs to one cluster, though every such stack has the same name for it.
OF_ONE_CLUSTER = ("TF_VAR_hcloud_token",)
_ENV0_LOGIN = {"ENV0_API_KEY": "api_key", "ENV0_API_SECRET": "api_secret"}
_AWS_CLI = 2


def needed_variables(stack: Stack) -> list[str]:
    """The environment variables without which the stack can't be planned."""
    needed = [
        f"TF_VAR_{address.removeprefix('var.')}"
        for address, body in stack.blocks.items()
        if address.startswith("var.") and "default" not in body
    ]
    if (env0 := stack.blocks.get("provider.env0")) is not None:
        needed += [name for name, argument in _ENV0_LOGIN.items() if not at(env0, argument)]
    return needed


def check_before(stacks: Sequence[Terraform], among: Sequence[Terraform], logins: bool) -> None:
    """`among` are all that one variable might be meant for. `logins` asks AWS, which is slow."""
    owners: dict[str, list[str]] = {}
    shared = [
        name
        for name in OF_ONE_CLUSTER
        if sum(f'"{name.removeprefix("TF_VAR_")}"' in each.file.text for each in among) > 1
    ]
    for terraform in stacks:
        stack = terraform.stack()
        for message in (
            *_tools(terraform, stack, logins),
            *_variables(terraform, stack, shared),
            *_kubeconfigs(terraform),
            *(_aws_logins(terraform) if logins else ()),
        ):
            owners.setdefault(message, []).append(terraform.name)
    if owners:
        raise InputError(
            used_by(Problem((), message), list(dict.fromkeys(names)))
            for message, names in owners.items()
        )


def _tools(terraform: Terraform, stack: Stack, versions: bool) -> Iterator[str]:
    wanted = str(at(stack.blocks.get("terraform"), "required_version"))
    if least := re.fullmatch(r">= ?([\d.]+)", wanted):
        found = re.search(r"\d+\.\d+\.\d+", _ask(terraform.program, "version").stdout)
        if not found or version_numbers(found[0]) < version_numbers(least[1]):
            has = f"is version {found[0]}" if found else "tells no version"
            yield f"{terraform.program} {has}; install {least[1]} or later"
    commands = [at(cluster, "exec.command") for cluster in terraform.clusters]
    for body in stack.resources.values():
        local = (p for kind, p in entries(at(body, "provisioner")) if kind == "local-exec")
        commands += [dig(at(provisioner, "interpreter"), 0) for provisioner in local]
    for command in sorted({c for c in commands if is_fixed(c) and os.sep not in c}):
        if not shutil.which(command):
            yield f"{command} is not on PATH; install it"
        elif command == "aws" and versions:
            said = _ask("aws", "--version").stdout
            if (old := re.match(r"aws-cli/(\d+)\S*", said)) and int(old[1]) < _AWS_CLI:
                yield f"the AWS CLI is {old[0]}; install version {_AWS_CLI}"


def _variables(terraform: Terraform, stack: Stack, shared: list[str]) -> Iterator[str]:
    patterns = ("terraform.tfvars*", "*.auto.tfvars*")
    files = [file for pattern in patterns for file in terraform.folder.glob(pattern)]
    given = " ".join(read_file(file) or "" for file in files)
    flags = " ".join(value for name, value in os.environ.items() if name.startswith("TF_CLI_ARGS"))
    for name in needed_variables(stack):
        own, plain = own_variable(name, terraform.name), name.removeprefix("TF_VAR_")
        if plain != name and re.search(rf'(?<![\w-]){re.escape(plain)}"?\s*[=:]', given):
            continue
        if name in shared:
            if not os.environ.get(own):
                yield (
                    f"{own} is not set. Several stacks read {name}, and a token is for one "
                    "project, so give each its own, or run one at a time with --stack"
                )
        elif not terraform.env.get(name) and not (plain != name and "-var" in flags):
            yield f"{name} is not set; export it"


def _kubeconfigs(terraform: Terraform) -> Iterator[str]:
    for cluster in terraform.clusters:
        path, context = at(cluster, "config_path"), at(cluster, "config_context")
        if not is_fixed(path):
            continue
        from kubesynth.graph.connection.kubeconfig import read_kubeconfig

        file = terraform.folder / Path(path).expanduser()
        if not file.exists():
            yield f"there is no kubeconfig at {path}; put it there, or set kubeconfig_path"
        elif is_fixed(context) and context not in read_kubeconfig(file).entries["context"]:
            yield f"{path} has no context {context!r}; add it, or set kubeconfig_context"


def _aws_logins(terraform: Terraform) -> Iterator[str]:
    for name, provider in terraform.providers.items():
        if name.partition(".")[0] == "aws" and _cli_can_act_as(provider):
            answer = _ask("aws", "sts", "get-caller-identity", *_flags(provider))
            if answer.returncode:
                yield f"AWS accepts no credentials of yours; log in. {_last_line(answer)}"


def _cli_can_act_as(provider: Any) -> bool:
    """Other settings may give Terraform credentials or a route that the CLI doesn't have."""
    known = {"alias", "region", "profile", "assume_role", "allowed_account_ids", "default_tags"}
    values = [at(provider, key) for key in ("region", "profile", "assume_role")]
    return bool(shutil.which("aws")) and set(provider) <= known and "${" not in canonical(values)


def _flags(provider: Any) -> list[str]:
    flags = [f"--{key}={at(provider, key)}" for key in ("region", "profile") if at(provider, key)]
    return [*flags, "--output=json"]


def _run(command: Sequence[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    env = {**env, "CHECKPOINT_DISABLE": "1", "AWS_PAGER": ""}
    return subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")


@cache
def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    return _run(command, os.environ)


def _last_line(answer: subprocess.CompletedProcess[str]) -> str:
    return answer.stderr.strip().rpartition("\n")[2]


class AddonSettings(NamedTuple):
    """An addon that a plan creates or updates. What isn't known yet is still an expression."""

    name: str
    version: str
    values: Any


def addon_problems(terraform: Terraform, addons: Sequence[AddonSettings]) -> Iterator[Problem]:
    """EKS checks the settings only when it gets them, which may be after half an hour."""
    for addon in addons:
        try:
            schema = _addon_schema(terraform.providers.get("aws"), addon)
        except OperationError as error:
            warn(f"{terraform.name}: the settings of {addon.name} are not checked: {error}")
            continue
        for path, problem in _breaches(schema, addon.values):
            place = path_text(("addons", addon.name, "configuration_values", *path))
            yield Problem(
                (),
                f"{terraform.name}: {place}: {problem}; `aws eks describe-addon-configuration "
                f"--addon-name {addon.name} --addon-version {addon.version}` shows what EKS takes",
            )


def _addon_schema(provider: Any, addon: AddonSettings) -> Any:
    if provider is None or not _cli_can_act_as(provider) or not is_fixed(addon.version):
        raise OperationError("the AWS CLI can't ask for this version as this stack's caller")
    flags, env = _flags(provider), dict(os.environ)
    for role in listed(at(provider, "assume_role")):
        words = [f"--role-arn={at(role, 'role_arn')}", "--role-session-name=kubesynth"]
        words += [f"--external-id={id}" for id in listed(at(role, "external_id"))]
        keys = _answer(["sts", "assume-role", *words, *flags], env)["Credentials"]
        flags = [flag for flag in flags if not flag.startswith("--profile")]
        env |= {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }
    words = [f"--addon-name={addon.name}", f"--addon-version={addon.version}"]
    answer = _answer(["eks", "describe-addon-configuration", *words, *flags], env)
    try:
        return json.loads(answer["configurationSchema"])
    except (KeyError, ValueError):
        raise OperationError("EKS gives no schema for it") from None


def _answer(words: list[str], env: Mapping[str, str]) -> Any:
    answer = _run(["aws", *words], env)
    if answer.returncode:
        raise OperationError(_last_line(answer))
    return json.loads(answer.stdout)


def _breaches(schema: Any, values: Any) -> list[tuple[Sequence[str | int], str]]:
    """Without the values themselves, which may be secrets."""
    from jsonschema import Draft7Validator, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of our own, it fetches no schema that this one refers to.
    validator = validators.validator_for(schema, Draft7Validator)(schema, registry=Registry())
    open_paths = [path for path, v in descend(values) if isinstance(v, str) and "${" in v]
    found: list[tuple[Sequence[str | int], str]] = []
    # EKS's patterns are Go's, and a few are no Python.
    with suppress(re.error, Unresolvable):
        for error in validator.iter_errors(values):
            path = tuple(error.absolute_path)
            if error.validator in ("additionalProperties", "required"):
                found.append((path, error.message))
            elif not any(inner[: len(path)] == path for inner in open_paths):
                rule = json.dumps(error.validator_value)[:200]
                found.append((path, f"breaks the rule `{error.validator}: {rule}`"))
    return found
