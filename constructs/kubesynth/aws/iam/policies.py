"""IAM policies as JSON text, which costs no call into Node.js and reads well in a plan."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from kubesynth.terraform.text import literal, yaml_document

Statement = dict[str, Any]


def policy_text(policy: Sequence[Statement] | Mapping[str, Any]) -> str:
    """From our statements, or from a user's whole document, whose tokens may be of any type."""
    if isinstance(policy, Mapping):
        return yaml_document({"Version": "2012-10-17", **policy})
    return literal(json.dumps({"Version": "2012-10-17", "Statement": policy}))


def allow(actions: Sequence[str], **clauses: object) -> Statement:
    return {"Effect": "Allow", "Action": list(actions), **clauses}


def trust_service(service: str) -> Statement:
    return allow(["sts:AssumeRole"], Principal={"Service": f"{service}.amazonaws.com"})
