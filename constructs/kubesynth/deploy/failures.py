"""Terraform's errors, with the stack and the option in place of a line of cdk.tf.json."""

import re

from kubesynth.addons.spec import built_in_specs
from kubesynth.changes.charts import chart_name
from kubesynth.changes.documents import Stack
from kubesynth.changes.instances import without_key
from kubesynth.changes.plan_contents import without_secrets
from kubesynth.changes.trees import at
from kubesynth.core.trees import dig, dig_text
from kubesynth.deploy.terraform import Event, Result, Terraform, events_in
from kubesynth.terraform.blocks import GUARD

# The options behind a resource, by its address. The first that matches counts.
_OPTIONS = {
    rf"{GUARD}.*": "deletion_protection",
    r".*\.release_.*": "helm_releases.{name}",
    r"aws_eks_addon\..*": "addons.{addon_name}",
    r"aws_eks_addon_version\..*": "addons.{addon_name} and kubernetes_version",
    r"aws_(eks_node_group|launch_template)\.eks_(?P<group>.+)": "node_groups.{group}",
    r"aws_(eks_node_group|launch_template)\.eks": "instance_types and the other node options",
    r"aws_eks_cluster\..*": "cluster_name, kubernetes_version and the endpoint's options",
    r"aws_eks_access_.*": "admin_principal_arns and cluster_access_entries",
    r"aws_cloudwatch_log_group\.eks": "cluster_name and cluster_log_retention_days",
    r"aws_security_group\.eks_endpoint": "private_access_cidrs",
    r"aws_iam_role_policy_attachment\.eks_nodes.*": "node_policy_arns",
    r"aws_iam_.*\.(agent_)?deployment.*": "deployment_policy_arns",
    r"aws_iam_role\.eks.*": "cluster_name and permissions_boundary",
    r"aws_kms_.*": "kms_key_arn",
    r"aws_dynamodb_table\..*": "log_storage",
    r"aws_(nat_gateway|eip)\.vpc.*": "nat_gateway_per_zone",
    r".*\.vpc(_.*)?": "cidr, azs and the subnets' options",
    r"helm_release\.agent": "agent_chart_version and agent_helm_values",
    r"env0_agent_project_assignment\..*": "project_ids",
    r"env0_agent_secret\..*": "agent_token_rotation",
    r"env0_agent_pool\..*": "agent_pool_name",
    r"kubernetes_secret.*\.agent.*": "agent_secrets",
    r".*\.efs.*": "create_efs_storage",
    r".*\.hcloud.csi.*": "hcloud_csi",
    r".*\.wait.for.*": "wait_for",
}
# In place of Terraform's own advice, which would have the user skip the guard with -target.
_GUARDED = (
    "The plan would lose what the stack's guard keeps: {}. If no environment's state is at stake, "
    "set deletion_protection to false for this one run, and synthesize. Otherwise undo the change."
)
_REFUSAL = re.compile(rf'{GUARD}\["([^"]*)"\].*prevent_destroy', re.DOTALL)


def explain(terraform: Terraform, result: Result, secrets: set[str]) -> list[str]:
    """One text for each error of a command that failed."""
    stack = terraform.stack()
    found = [event["diagnostic"] for event in events_in(result.out) if "diagnostic" in event]
    errors = [_error(stack, each) for each in _errors_among(found)]
    errors = errors or [result.err.strip() or f"Terraform ended with status {result.status}"]
    variables = (a[4:] for a, body in stack.blocks.items() if at(body, "sensitive") is True)
    given = {terraform.env.get(f"TF_VAR_{name}") for name in variables}
    secrets = secrets | {value for value in given if value}
    return [without_secrets(text, secrets) for text in dict.fromkeys(errors)]


def _errors_among(diagnostics: list[Event]) -> list[Event]:
    """The guard refuses once for each thing that it keeps, which is one error here."""
    errors, kept = [], []
    for each in diagnostics:
        if key := _REFUSAL.search(dig_text(each, "detail")):
            kept.append(key[1])
            refusal = each
        elif each.get("severity") == "error":
            errors.append(each)
    if kept:
        detail = _GUARDED.format(", ".join(sorted(kept)))
        errors.append(refusal | {"address": GUARD, "detail": detail})
    return errors


def _error(stack: Stack, diagnostic: Event) -> str:
    context = dig_text(diagnostic, "snippet", "context").removeprefix("resource.")
    names = (a for a in stack.blocks if f"{context}.".startswith((f"{a}.", f"{a}[")))
    address = dig_text(diagnostic, "address") or next(names, "")
    summary, detail = (dig_text(diagnostic, key).strip() for key in ("summary", "detail"))
    option = _option(stack, without_key(address)) if address else ""
    place = f"{address} (from {option}): " if option else f"{address}: " if address else ""
    return f"{place}{summary}\n{detail}".strip()


def _option(stack: Stack, address: str) -> str:
    if address in stack.users_own:
        return "extra_resources, or your app"
    for pattern, option in _OPTIONS.items():
        if address in stack.blocks and (found := re.fullmatch(rf"(data\.)?{pattern}", address)):
            names = {key: dig(stack.blocks[address], key) for key in ("name", "addon_name")}
            return option.format(**names, **found.groupdict())
    # An add-on names its resources as it does its release.
    for release, body in stack.of_type("helm_release").items():
        if f"{address.partition('.')[2]}_".startswith(f"{release.partition('.')[2]}_"):
            for spec in built_in_specs():
                if chart_name(body) in (record.chart.name for record in spec.charts):
                    values = f", such as {'.'.join(map(str, spec.values_option))}"
                    return f"the options of {spec.title}{values if spec.values_option else ''}"
    return ""
