"""The state of a new stack: the same objects, under its addresses and its own providers."""

import json
import uuid
from typing import Any

from kubesynth.adopt.state.reading import Deployed, State
from kubesynth.adopt.state.takeover import Takeover, Target

# The next apply writes these anew, from the new stack.
_OF_THE_OLD_CODE = ("index_key", "dependencies", "create_before_destroy")


def state_file_name(takeover: Takeover) -> str:
    return f"terraform.{takeover.stack}.tfstate"


def state_text(takeover: Takeover, state: State) -> str:
    resources: dict[str, dict[str, Any]] = {}
    for old, target in takeover.moves.items():
        kind, _, name = target.address.partition(".")
        empty = {"mode": "managed", "type": kind, "name": name, "provider": old.provider}
        resource = resources.setdefault(target.address, {**empty, "instances": []})
        resource["instances"].append(_instance(old, target))
    # The way to the secrets that needs neither another file nor the screen.
    outputs = {
        name: {"value": secret, "type": "string", "sensitive": True}
        for name, secret in takeover.secrets.items()
    }
    document = {
        "version": 4,
        "terraform_version": state.terraform_version,
        "serial": 1,
        "lineage": "",
        "outputs": outputs,
        "resources": [resources[address] for address in sorted(resources)],
    }
    # A new lineage, so that Terraform refuses to push this state over the old. It follows from the
    # content, so that a second run knows the state that a killed one left.
    document["lineage"] = str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(document)))
    return json.dumps(document, indent=2) + "\n"


def _instance(old: Deployed, target: Target) -> dict[str, Any]:
    instance = {key: value for key, value in old.instance.items() if key not in _OF_THE_OLD_CODE}
    # They only configure Terraform. Left in, the update that drops them fails for a route.
    if "timeouts" in old.attributes:
        instance["attributes"] = {**old.attributes, "timeouts": None}
    return instance if target.key is None else {"index_key": target.key, **instance}
