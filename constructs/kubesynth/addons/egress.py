"""Gives a release its cluster's proxy, private CA and mirrors, as its chart takes them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kubesynth.addons.egress_options import CA_FOLDER, CA_VOLUME, Egress, host_of
from kubesynth.addons.secrets import Secrets, secret_variable
from kubesynth.addons.spec import ChartRecord, HelmRelease, chart_records
from kubesynth.core.component import warn_once
from kubesynth.core.tokens import is_list_token, is_token
from kubesynth.core.trees import merged, under
from kubesynth.core.versions import version_numbers
from kubesynth.errors import Problem
from kubesynth.terraform.core import TerraformResource
from kubesynth.terraform.part import Part

# Kubernetes puts the API server's address in place of the last: not all programs read blocks.
_DIRECT_FROM_PODS = (
    *("localhost", "127.0.0.1", "169.254.169.254", "169.254.170.23"),
    *(".internal", ".svc", ".cluster.local", "$(KUBERNETES_SERVICE_HOST)"),
)
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY")
_LOGIN = "^[A-Za-z0-9._~%-]+:[A-Za-z0-9._~%-]+$"

Variables = dict[str, str | dict[str, str]]


def egress_of(part: Part, own: Egress | None = None) -> Egress | None:
    """The part's own settings, or else its cluster's."""
    cluster = part.target_cluster.home
    return own.within(cluster.inside) if own else cluster.egress


def no_proxy(egress: Egress, *more: str) -> str:
    return ",".join(dict.fromkeys([*_DIRECT_FROM_PODS, *more, *egress.no_proxy]))


def proxy_url(part: Part, egress: Egress) -> str | None:
    """With a login, this is a sensitive token."""
    if not (egress.proxy and (name := egress.proxy_login_variable)):
        return egress.proxy
    login = secret_variable(part, name, "The proxy's user:password")
    if name not in part.stack_state.login_variables:
        part.stack_state.login_variables.add(name)
        login.add_validation(
            condition=f'${{can(regex("{_LOGIN}", var.{name}))}}',
            error_message="Give user:password, and percent-encode all but letters and digits.",
        )
    return egress.proxy.replace("://", f"://{login.string_value}@")


def proxy_variables(part: Part, egress: Egress, secrets: Secrets, secret_name: str) -> Variables:
    """Each is text, or the name and key of a Secret, which is added."""
    if not (url := proxy_url(part, egress)):
        return {}
    source: str | dict[str, str] = url
    if egress.proxy_login_variable:
        secrets.add(secret_name, {"url": url})
        source = {"name": secret_name, "key": "url"}
    return {**dict.fromkeys(_PROXY_VARIABLES, source), "NO_PROXY": no_proxy(egress)}


def certificate_files(egress: Egress) -> dict[str, str]:
    """One certificate in each, since update-ca-certificates skips a file with more."""
    return {f"private-ca-{n}.crt": pem for n, pem in enumerate(egress.certificates(), 1)}


def routed(
    part: Part,
    release: HelmRelease,
    suffix: str,
    egress: Egress,
    after: Sequence[TerraformResource],
    *,
    warned: bool,
) -> HelmRelease:
    """The release with the values that its chart needs. Warns of what it can't be given."""
    chart = chart_records().get(release.chart.rpartition("/")[2])
    creating = release.name if release.create_namespace else None
    secrets = Secrets(part, suffix, release.namespace, after, creating_release=creating)
    missed: list[str | None] = []
    values: dict[str, Any] = {}
    if chart and _is_known(chart, release.version):
        values = _mirrored_images(chart, release, egress)
    else:
        cluster = part.target_cluster.home
        nodes_use_mirror = cluster.creator and egress == cluster.egress
        if egress.image_mirror and not nodes_use_mirror:
            missed.append("doesn't get egress.image_mirror; name its images in its values")
        if chart is None and not warned:
            missed.append(egress.missed_by(release.name))
    if chart and chart.env and release.name not in egress.exempt:
        mounts = bool(egress.private_ca) and _is_known(chart, release.version)
        if egress.private_ca and not mounts:
            missed.append("doesn't get egress.private_ca; use a newer chart")
        for more in _pod_values(part, release.name, chart, egress, secrets, mounts):
            values = merged(values, more)
    for message in filter(None, missed):
        _warn(part, f"the release {release.name} {release.version} {message}")
    return with_values(part, release, values)


def from_mirror(part: Part, release: HelmRelease, egress: Egress) -> HelmRelease:
    """The release with its chart from the mirror. Warns if its host is known too late for that."""
    is_unknown = is_token(release.repository) and not host_of(release.repository)
    if egress.chart_mirror and is_unknown and release.name not in egress.exempt:
        _warn(
            part,
            f"the release {release.name} doesn't get egress.chart_mirror, "
            "since its repository is only known at apply time; give a fixed repository, or add "
            f"{release.name} to egress.exempt if Terraform can reach that one",
        )
    return release.model_copy(update={"repository": egress.chart_source(release.repository)})


def with_values(part: Part, release: HelmRelease, ours: Mapping[str, Any]) -> HelmRelease:
    """The release's own values win. Helm would replace a list whole, so those are joined here."""
    values = merged(ours, _joined(part, ours, release.values, ()))
    user_values = _joined(part, ours, release.user_values, ())
    return release.model_copy(update={"values": values, "user_values": user_values})


def _joined(part: Part, ours: Any, theirs: Any, path: tuple[str, ...]) -> Any:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return {
            key: _joined(part, ours[key], item, (*path, key)) if key in ours else item
            for key, item in theirs.items()
        }
    if isinstance(ours, list) and isinstance(theirs, list | tuple) and not is_list_token(theirs):
        taken = list(map(_name_of, theirs))
        return [*(item for item in ours if _name_of(item) not in taken), *theirs]
    if isinstance(ours, Mapping | list):
        _warn(part, f"the Helm value {'.'.join(path)} hides what egress put there")
    return theirs


def _warn(part: Part, message: str) -> None:
    warn_once(part, Problem((part.stack.node.id,), message))


def _name_of(item: Any) -> Any:
    return item.get("name") if isinstance(item, Mapping) else item


def _is_known(chart: ChartRecord, version: str) -> bool:
    if is_token(version):
        return not (chart.oldest or any("{version}" in image for image in chart.images.values()))
    return version_numbers(version) >= chart.oldest


def _mirrored_images(chart: ChartRecord, release: HelmRelease, egress: Egress) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for path, default in chart.images.items():
        image = egress.mirrored(default.format(version=release.version.removeprefix("v")))
        if image:
            values = merged(values, _at(path, image))
    return values


def _pod_values(
    part: Part, name: str, chart: ChartRecord, egress: Egress, secrets: Secrets, mounts: bool
) -> Iterator[dict[str, Any]]:
    assert chart.env
    variables = proxy_variables(part, egress, secrets, f"{name}-proxy")
    if mounts:
        secrets.add(secret := f"{name}-{CA_VOLUME}", certificate_files(egress))
        # These programs are in Go, which reads this folder besides the image's own bundle.
        variables["SSL_CERT_DIR"] = CA_FOLDER
        volume = {"name": CA_VOLUME, "secret": {"secretName": secret}}
        mounted = {"name": CA_VOLUME, "mountPath": CA_FOLDER, "readOnly": True}
        for volumes, volume_mounts in chart.mounts.items():
            yield _at(volumes, [volume])
            yield _at(volume_mounts, [mounted])
    if secrets.added:
        variables["EGRESS_REVISION"] = secrets.revision()
    if chart.env_from_secrets:
        yield under(chart.env, {k: v for k, v in variables.items() if isinstance(v, str)})
        hidden = {k: v for k, v in variables.items() if not isinstance(v, str)}
        yield under(chart.env_from_secrets, hidden)
    elif variables:
        yield _at(chart.env, [_env_entry(*variable) for variable in variables.items()])


def _env_entry(name: str, source: str | dict[str, str]) -> dict[str, Any]:
    if isinstance(source, str):
        return {"name": name, "value": source}
    return {"name": name, "valueFrom": {"secretKeyRef": source}}


def _at(path: str, value: object) -> dict[str, Any]:
    parent, _, key = path.rpartition(".")
    return under(parent, {key: value})
