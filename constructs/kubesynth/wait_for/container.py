"""The init container that waits, the same in every engine.

It is named `wait-for-<host and port>-<number>`. The numbers start above any that the pod's own
containers use, so no name is taken twice.

A plain wait is one for a TCP port other than MySQL's, with the policy's timeout. It has the short
script, and its arguments are the host and the port. Any other has those of `entries_script`.
"""

from typing import Any

from kubesynth.wait_for.grammar import MARKER
from kubesynth.wait_for.options import WaitForOptions
from kubesynth.wait_for.protocols import DIALOGUE
from kubesynth.wait_for.scripts import entries_script, port_script

NAME_PREFIX = "wait-for-"
NUMBERED_NAME = rf"^{NAME_PREFIX}.*-\d{{1,3}}$"
LONGEST_SLUG = 63 - len(NAME_PREFIX) - len("-9999")
SLUG_CHARACTERS = "a-z0-9"
SINGLE_SLUG = "all"
COPIED_RESOURCES = ("cpu", "memory")

_NOBODY = 65534


def allows_plain_waits(options: WaitForOptions) -> bool:
    return options.repeat_timeout and not options.single_container


def wait_command(options: WaitForOptions, *, plain: bool) -> list[str]:
    if plain:
        return ["sh", "-c", port_script(options), MARKER]
    return ["sh", "-c", entries_script(options), MARKER, DIALOGUE]


def wait_container(
    options: WaitForOptions,
    *,
    name: object,
    command: object,
    args: object,
    copied_resources: object,
) -> dict[str, Any]:
    """The keywords are an engine's expressions."""
    fixed = options.resources
    return {
        "name": name,
        "image": options.image,
        "command": command,
        "args": args,
        "resources": copied_resources if fixed is None else fixed.model_dump(exclude_defaults=True),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        # Shows why it gave up in `kubectl describe pod`.
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
