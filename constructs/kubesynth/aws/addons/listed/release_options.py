"""One entry of `helm_releases`."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from kubesynth.addons.spec import ReleaseName
from kubesynth.aws.cluster.addon_options import OrderedEntry
from kubesynth.aws.pod_role import ROLE_ANNOTATION, IamRoleOptions
from kubesynth.core.options import is_token, rule
from kubesynth.core.secret_check import VariableName
from kubesynth.core.trees import ABSENT, dig, dig_list, helm_path, map_strings, put
from kubesynth.errors import OptionPath, Problem, path_text
from kubesynth.kubernetes.names import Namespace
from kubesynth.terraform.part_options import (
    KNOWN_NOW,
    ChartVersion,
    Document,
    is_unencrypted,
    matching,
    unused,
)

_OCI = "oci://"
_PATH = r"[^.\s]+(\.[^.\s]+)*"
_KEY = r"(\\.|[^.\[\]\s\\])+(\[\d{1,4}\])*"
ValuePath = Annotated[
    str,
    KNOWN_NOW,
    matching(
        rf"{_KEY}(\.{_KEY})*", "a value's path", r"write one such as a.b[0].c, or a\.b for a dot"
    ),
]


def _no_login(url: str) -> str:
    """Never shows the URL."""
    before, at, _ = re.sub(r"@sha256:[0-9a-f]+$", "", url).rpartition("@")
    # A password may hold a slash, so an @ counts as a path's only after a plain domain name.
    if at and not re.fullmatch(r"\w+://[\w-]+(\.[\w-]+)+/[^:]*", before):
        raise ValueError(
            "holds a login, which would be in the output; "
            "use repository_username and repository_password_variable, or write a path's @ as %40"
        )
    return url


Repository = Annotated[
    str,
    AfterValidator(_no_login),
    matching(
        r"(https?|oci)://[^\s/]+\S*",
        "a chart repository's URL",
        "start it with https:// or oci://; Terraform knows no names from `helm repo add`",
    ),
]
ChartName = Annotated[
    str,
    KNOWN_NOW,
    AfterValidator(_no_login),
    matching(
        r"(oci://[^\s/]+/)?(\w[\w.-]*/)*\w[\w.-]*",
        "a chart's name",
        "give its name in the repository, or its oci:// URL with no tag",
    ),
]


def _obstacle(values: Mapping[str, Any], path: OptionPath) -> str | None:
    """An empty value, as a chart's defaults have, is none."""
    for depth, key in enumerate(path):
        parent, place = dig(values, *path[:depth]), path_text(path[:depth])
        if parent and not isinstance(parent, list if isinstance(key, int) else dict):
            return f"doesn't fit {place}, which values gives in another shape; change one of them"
        if isinstance(key, int) and key > (count := len(dig_list(parent))):
            return f"would leave a gap in the list {place}; its next index is {count}"
    is_set = dig(values, *path) not in (None, "", [], {})
    return "is set by values too; remove one" if is_set else None


class ReleaseRoleOptions(IamRoleOptions):
    """An IAM role for a chart's service account."""

    values_path: Annotated[str, matching(_PATH, "a dotted path", "write a.b")] | None = Field(
        default="serviceAccount",
        description="Where the chart takes the account's `create`, `name` and `annotations`, "
        "which are filled in. `null` leaves the values alone.",
    )

    @rule
    def role_allows_something(self) -> Iterator[Problem]:
        if not self.has_rights():
            yield Problem((), "allows nothing; give policy_arns, policy or existing_arn")


class HelmReleaseOptions(OrderedEntry):
    """A chart to install on the agent's cluster."""

    foreign_names: ClassVar[Mapping[str, str]] = {
        "depends_on": "use needs",
        "repository_password": "name a Terraform variable in repository_password_variable",
        "set": "give the values as a mapping, in values",
        "set_sensitive": "use secret_variables",
    }

    repository: Repository | None = Field(
        default=None, description="The `https` or `oci` URL. Leave it out if `chart` is a URL."
    )
    chart: ChartName = Field(description="The chart's name there, or its whole `oci` URL.")
    version: ChartVersion = Field(description="The chart's version.")
    namespace: Namespace = Field(description="The release's namespace.")
    name: ReleaseName | None = Field(
        default=None, description="The release's name. Unset, the entry's."
    )
    values: Document = Field(default={}, description="The chart's values, shown in the output.")
    values_from_outputs: dict[ValuePath, str] = Field(
        default={},
        description="Values that only the apply knows: each value's path, and the name of one of "
        "the stack's outputs, such as `vpc_id`.",
    )
    secret_variables: dict[str, VariableName] = Field(
        default={},
        description="Secret values: each value's path, and the name of the sensitive Terraform "
        "variable that will hold it.",
    )
    iam_role: ReleaseRoleOptions | None = Field(
        default=None, description="What its pods may do in AWS."
    )
    create_namespace: bool = Field(default=True, description="Create the namespace if need be.")
    timeout: int = Field(
        default=600, ge=1, strict=True, description="Seconds to wait for its pods."
    )
    repository_username: str | None = Field(
        default=None, min_length=1, description="For a private repository."
    )
    repository_password_variable: VariableName | None = Field(
        default=None,
        description="The name of the sensitive Terraform variable that will hold its password.",
    )

    def chart_name(self) -> str:
        return self.chart.rpartition("/")[2]

    def source(self) -> tuple[str, str]:
        """The repository, and the chart's name in it."""
        if self.repository is None:
            return self.chart.rpartition("/")[0], self.chart_name()
        return self.repository.rstrip("/"), self.chart

    def service_account(self, key: str) -> str:
        """The one that the role trusts. `key` is the entry's."""
        named = self.iam_role and self.iam_role.service_account
        return str(named or self._account_value("name") or self.name or key)

    def values_with(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = map_strings(self.values, lambda text: text)  # A copy.
        for path, name in self.values_from_outputs.items():
            put(values, helm_path(path), outputs[name])
        return values

    def _account_value(self, key: str, default: object = None) -> object:
        path = self.iam_role and self.iam_role.values_path
        return dig(self.values, *path.split("."), key, default=default) if path else default

    @rule
    def chart_has_one_source(self) -> Iterator[Problem]:
        if self.chart.startswith(_OCI):
            yield from unused(self, ["repository"], "chart is a whole URL")
        elif self.repository is None:
            yield Problem(("repository",), "is required, unless chart is an oci:// URL; add it")
        elif is_token(self.repository):
            return
        elif not self.repository.startswith(_OCI):
            if "/" in self.chart:
                message = f"{self.chart!r} has a repository's name in it; write {self.chart_name()}"
                yield Problem(("chart",), message)
        # With no folder between, as in oci://registry.example.com/app, it is the owner's name.
        elif re.fullmatch(rf"{_OCI}[^/]+/.+/{re.escape(self.chart)}/?", self.repository):
            message = "ends in the chart's name, which Helm adds; give the whole URL as chart"
            yield Problem(("repository",), message, warning=True)

    @rule
    def outputs_have_free_places(self) -> Iterator[Problem]:
        taken = {helm_path(name): "secret_variables" for name in self.secret_variables}
        if self.iam_role and self.iam_role.values_path:
            account = self.iam_role.values_path.split(".")
            taken |= {(*account, key): "iam_role" for key in ("create", "name")}
        values = map_strings(self.values, lambda text: text)
        for name in self.values_from_outputs:
            path = helm_path(name)
            rivals = [by for at, by in taken.items() if at[: len(path)] == path[: len(at)]]
            message = (
                f"is set by {rivals[0]} too; remove one" if rivals else _obstacle(values, path)
            )
            if message:
                yield Problem(("values_from_outputs", name), message)
            else:
                put(values, path, "")
                taken[path] = name

    @rule
    def login_is_complete_and_private(self) -> Iterator[Problem]:
        pair = ("repository_username", "repository_password_variable")
        for field, other in (pair, pair[::-1]):
            if getattr(self, other) and not getattr(self, field):
                yield Problem((field,), f"is required with {other}; add it")
        if self.repository_password_variable and is_unencrypted(self.repository):
            message = "is plain http, so its password crosses the network in the clear; use https"
            yield Problem(("repository",), message, warning=True)

    @rule
    def values_keep_the_role(self) -> Iterator[Problem]:
        if not (self.iam_role and self.iam_role.values_path):
            return
        place = ("values", *self.iam_role.values_path.split("."))
        name = self._account_value("name", ABSENT)
        if name is not ABSENT and (not name or self.iam_role.service_account not in (None, name)):
            message = "is not the account that iam_role trusts; remove it"
            yield Problem((*place, "name"), message)
        if self._account_value("create") is False:
            message = "leaves no account to give the role; remove it, or set values_path to null"
            yield Problem((*place, "create"), message)
        annotations = self._account_value("annotations", {})
        replaces = not isinstance(annotations, Mapping)
        if replaces or ROLE_ANNOTATION in str(annotations):
            message = "would replace the role of iam_role; remove it, or use iam_role.existing_arn"
            yield Problem((*place, "annotations"), message)
