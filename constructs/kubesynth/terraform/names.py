"""Names in Terraform addresses."""

import re

# Terraform's refusal shows little more than this address, so it names the way out.
GUARD = "random_id.unless_deletion_protection_is_false"


def terraform_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", text)
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"
