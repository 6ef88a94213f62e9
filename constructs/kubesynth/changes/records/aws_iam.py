"""Roles, their permissions, and the provider through which pods assume them."""

from kubesynth.addons.spec import Danger
from kubesynth.changes.record import Argument, Record, computed

_PERMISSIONS = Danger("Its role loses those permissions", "Check that nothing still needs them.")

RESOURCES = {
    "aws_iam_role": Record(
        [*computed("name", "name_prefix"), Argument("path", "/")],
        Danger(
            "Whatever assumes it loses access, and a policy that names it doesn't accept a new "
            "role of the same name",
            "Check what uses or trusts the role, also in other accounts.",
        ),
    ),
    "aws_iam_role_policy": Record(["role", *computed("name", "name_prefix")], _PERMISSIONS),
    "aws_iam_role_policy_attachment": Record(["role", "policy_arn"], _PERMISSIONS),
    "aws_iam_openid_connect_provider": Record(
        ["url"],
        Danger(
            "No pod can assume a role through it, so add-ons and deployments lose their access "
            "to AWS",
            "Undo the change.",
            error=True,
        ),
        replacement=Danger(
            "Roles outside this stack that trust it stop working", "Update their trust policies."
        ),
    ),
}
