"""What an adoption keeps, changes and forgets, and the commands that finish it."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from kubesynth.adopt.migration import WIDTH
from kubesynth.adopt.state.project import (
    has_project,
    own_file,
    stage_file,
    stages_of,
    state_file_name,
)
from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.shedding import GROUPS, STAGES
from kubesynth.adopt.state.takeover import Takeover
from kubesynth.core.trees import leaves
from kubesynth.output.files import TERRAFORM_DIR
from kubesynth.terraform.blocks import own_variable

_BACKUP = "before-kubesynth.tfstate"
_GUARD = "retired.tf"


def report(takeovers: list[Takeover], state: State, folder: Path) -> Iterator[str]:
    for takeover in takeovers:
        yield from _stack(takeover)
    left = [
        f"{old.address}: {state.reasons.get(old, 'kubesynth has no counterpart for it')}"
        for old in state.free
    ]
    if left:
        yield ""
        yield from _section("Not taken over, and left to the old state", left, "")
    is_tofu = any("registry.opentofu.org" in old.provider for old in state.managed)
    cli = "tofu" if is_tofu else "terraform"
    yield from _next_steps(takeovers, state, folder, cli)
    for takeover in takeovers:
        yield from _shedding(takeover, own_file(takeover, has_project(folder)), cli)


def _shedding(takeover: Takeover, file: str, cli: str) -> Iterator[str]:
    files = stages_of(takeover)
    stages = [stage for stage in files if stage in STAGES]
    if stages:
        text = f"Later, {takeover.stack} can shed the old objects. Take the stages in order. "
        text += "An apply that would kill a deployment waits for it. There is then no way back."
        yield "\n" + _wrapped(text, "")
    for number, stage in enumerate(stages, 1):
        yield "\n" + _wrapped(stage.text, f"Stage {number}. ")
        edits = _leaving_groups(takeover) if stage == GROUPS else []
        edits += ["delete include"] * (stage == files[-1])
        yield from (f"     # In {file}, {edit}" for edit in edits)
        yield f"     rm {stage_file(takeover, stage)}"
        yield "     kubesynth synth"
        yield f"     {_kubesynth('apply', cli, takeover)}"


def _leaving_groups(takeover: Takeover) -> list[str]:
    kept = {takeover.moves[old].address for old in takeover.kept}
    lists: dict[str, list[str]] = {}
    for path, value in leaves(takeover.options):
        if len(path) > 1 and str(path[-2]).endswith("security_group_ids"):
            lists.setdefault(".".join(map(str, path[:-1])), []).append(value)
    return [
        f"delete {option}" if gone == groups else f"take {', '.join(gone)} out of {option}"
        for option, groups in lists.items()
        if (gone := [group for group in groups if group in kept])
    ]


def _stack(takeover: Takeover) -> Iterator[str]:
    yield f"\nStack {takeover.stack} ({takeover.component.key})"
    kinds = Counter(old.type for old in [*takeover.moves, *takeover.imported])
    kept = ", ".join(kind if n == 1 else f"{kind} ({n})" for kind, n in sorted(kinds.items()))
    yield from _section(f"Kept, {kinds.total()} in all", [kept])
    by_arguments: dict[str, list[str]] = {}
    for address, arguments in _changes(takeover).items():
        by_arguments.setdefault(", ".join(arguments), []).append(address)
    changed = [f"{names} of {', '.join(addresses)}" for names, addresses in by_arguments.items()]
    yield from _section("Changed in place", changed)
    yield from _section("Added", [", ".join(takeover.created)] if takeover.created else [])
    yield from _section("Restarted", takeover.restarts)
    forgotten = [f"{old.address}: {reason}" for old, reason in takeover.forgotten.items()]
    yield from _section("Forgotten, and not destroyed", forgotten)
    if takeover.notes:
        yield from _section("Note", takeover.notes)


def _changes(takeover: Takeover) -> dict[str, list[str]]:
    changes = {address: list(names) for address, names in takeover.changes.items() if names}
    for release in takeover.releases:
        changes.setdefault(takeover.moves[release].address, []).append("the form of the values")
    return changes | {address: ["the manifest"] for address in takeover.imported.values()}


def _section(title: str, items: list[str], margin: str = "  ") -> Iterator[str]:
    yield f"{margin}{title}:{'' if items else ' nothing'}"
    for item in items:
        yield _wrapped(item, f"{margin}  - ")


def _wrapped(text: str, start: str) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _next_steps(takeovers: list[Takeover], state: State, folder: Path, cli: str) -> Iterator[str]:
    def step(number: int, text: str, commands: Iterable[str]) -> Iterator[str]:
        yield "\n" + _wrapped(text, f"{number}. ")
        yield from (f"     {command}" for command in commands)

    yield "\nNothing has changed yet. From now on, let nobody apply the old code. Next:"
    move = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    files = dict.fromkeys(own_file(takeover, has_project(folder)) for takeover in takeovers)
    yield from step(
        1,
        f"Read {', '.join(files)}, and see that the project's `backend` names your bucket. These "
        "move the state there, or back into this folder if it names none.",
        [*move, "kubesynth synth", *(line for t in takeovers for line in _push(cli, t))],
    )
    text = "Plan. Stop if a plan destroys or replaces anything, or changes a launch template, a "
    text += "node group or a security group in more than its tags and labels."
    if any(takeover.secrets for takeover in takeovers):
        text += " The new state holds each variable's secret as an output until the first apply. "
        text += "Save them in your secret store now, since every later plan needs them."
    yield from step(2, text, (line for each in takeovers for line in _plan(cli, each, takeovers)))
    applies = (_kubesynth("apply", cli, takeover) for takeover in takeovers)
    yield from step(3, "Apply while no deployment runs.", applies)
    yield from step(4, *_retirement(state, cli))
    guard = [] if state.free else [f"rm {_GUARD}"]
    yield "\n" + _wrapped(
        "The way back: before step 3, delete the new files and their state. After it, never apply "
        "the new stacks again, and run this with the old code, in its folder. The apply undoes "
        "the changes in place, but a Helm release keeps the values that it gained until its next "
        "upgrade. What is listed as added stays, for you to delete.",
        "",
    )
    commands = [*guard, f"{cli} state push -force {_BACKUP}", f"{cli} apply"]
    yield from (f"     {command}" for command in commands)


def _in_stack(cli: str, takeover: Takeover) -> str:
    return f"{cli} -chdir={TERRAFORM_DIR}/stacks/{takeover.stack}"


def _kubesynth(command: str, cli: str, takeover: Takeover) -> str:
    """It prefers Terraform, which would not find the providers of OpenTofu's state."""
    program = "TERRAFORM_BINARY_NAME=tofu " if cli == "tofu" else ""
    return f"{program}kubesynth {command} --stack {takeover.stack}"


def _push(cli: str, takeover: Takeover) -> Iterator[str]:
    """Under another name, since with no backend the push writes the file of the usual name."""
    start, moving = _in_stack(cli, takeover), f"{takeover.stack}.adopted.tfstate"
    yield f"mv {state_file_name(takeover)} {moving}"
    yield f"{start} init"
    yield f"{start} state push ../../../{moving} && rm {moving}"


def _plan(cli: str, takeover: Takeover, takeovers: list[Takeover]) -> Iterator[str]:
    start = _in_stack(cli, takeover)
    for name, secret in takeover.secrets.items():
        # The shell drops the last newlines, without which a private key is unreadable.
        ending = r"$'\n'" * (len(secret) - len(secret.rstrip("\n")))
        variable = f"TF_VAR_{name}"
        if sum(name in each.secrets for each in takeovers) > 1:  # Hetzner's token has one name.
            variable = own_variable(variable, takeover.stack)
        yield f'export {variable}="$({start} output -raw {name})"{ending}'
    imports = f"{len(takeover.imported)} to import, " if takeover.imported else ""
    changes = f"about {len(_changes(takeover))} to change"
    yield f"# Expect {imports}{len(takeover.created)} to add, {changes}, 0 to destroy."
    yield _kubesynth("plan", cli, takeover)


def _retirement(state: State, cli: str) -> tuple[str, list[str]]:
    gone = [old for old in state.managed if old not in state.free]
    addresses = dict.fromkeys(shlex.quote(_widest_address(old, state.free)) for old in gone)
    commands = [
        r"printf '\n%s\n' '*.tfstate' '*.tfstate.*' >> .gitignore &&",
        # With -C, a second run can't empty the copy. Nothing is removed unless there is one.
        f"(umask 077 && set -C && {cli} state pull > {_BACKUP}) &&",
        f"{cli} state rm " + " \\\n       ".join(addresses),
    ]
    text = "Retire the old state, in the old code's folder. Never destroy it: that would destroy "
    text += f"what you have just taken over. {_BACKUP} is the way back, and holds secrets. "
    if state.free:
        text += "Then delete the same modules and resources from the old code, and check that its "
        return text + "plan is empty.", commands
    commands[-1] += " &&"
    guard = f"""echo 'terraform {{ required_version = "< 0.0.1" }}' > {_GUARD}"""
    return text + "Commit the last file, which stops every run of the old code.", [*commands, guard]


def _widest_address(old: Deployed, staying: list[Deployed]) -> str:
    """Its outermost module in which nothing stays, or else its own address."""
    depth = max(map(old.closeness, staying), default=0) + 1
    return ".".join(old.modules[:depth]) if depth <= len(old.modules) else old.address
