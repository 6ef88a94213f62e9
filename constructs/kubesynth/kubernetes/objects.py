"""Builds cdk8s objects from plain manifests. Secrets get a private file, which git ignores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import cdk8s
import jsii
from constructs import Construct, IValidation

from kubesynth._runtime.calls import add_fields, quote_yaml_strings
from kubesynth.core.children import strict
from kubesynth.core.component import project_of
from kubesynth.core.tokens import is_token
from kubesynth.errors import InputError
from kubesynth.kubernetes.manifest import TOKEN_IN_MANIFEST, dump_manifests
from kubesynth.output.files import SECRET_SUFFIX, OutputFile
from kubesynth.output.replacing import Change, apply_changes, signals_held


def api_object(
    chart: Construct, manifest: Mapping[str, Any], allow_tokens: bool = False
) -> cdk8s.ApiObject:
    name = f"{manifest['kind']}.{manifest['metadata']['name']}"
    if not allow_tokens and is_token(manifest):
        raise InputError(f"{name} {TOKEN_IN_MANIFEST}")
    body = dict(manifest)
    added = strict(cdk8s.ApiObject, "add_json_patch")(
        chart,
        name,
        api_version=body.pop("apiVersion"),
        kind=body.pop("kind"),
        metadata=cdk8s.ApiObjectMetadata(**body.pop("metadata")),
    )
    if body:
        add_fields(added, body)
    # A Project writes its own YAML. In any other App, cdk8s needs help to keep text as text.
    if not allow_tokens and project_of(chart) is None:
        quote_yaml_strings(added)
    return added


class SecretChart(cdk8s.Chart):
    """Its file sorts after the chart's, so `kubectl apply -f FOLDER` makes the namespace first."""

    def __init__(self, chart: cdk8s.Chart) -> None:
        scope = cast(Construct, chart.node.scope)
        if project_of(scope):
            super().__init__(scope, f"{chart.node.id}.secret")
            return
        # The user's App would write these like any other objects, so it never sees them.
        super().__init__(cdk8s.App(), "secret")
        folder = Path(cast(cdk8s.App, scope.node.root).outdir).absolute()
        name = chart.node.path.replace("/", "-") + SECRET_SUFFIX
        chart.node.add_validation(_WriteAtSynth(self, folder / name))

    def add(self, manifest: Mapping[str, Any]) -> cdk8s.ApiObject:
        return api_object(self, manifest)


@jsii.implements(IValidation)
class _WriteAtSynth:
    """Validation is the only hook in a cdk8s synth. It runs once the output folder is made."""

    def __init__(self, secrets: cdk8s.Chart, file: Path) -> None:
        self._secrets = secrets
        self._file = file

    def validate(self) -> list[str]:
        try:
            if self._file.parent.is_dir():
                _ignore_secrets_in(self._file.parent)
                content = OutputFile(dump_manifests(self._secrets.to_json()), secret=True)
                with signals_held():
                    apply_changes([Change(self._file, content)])
        except OSError as error:
            return [f"can't write {self._file}: {error.strerror}"]
        return []


def _ignore_secrets_in(folder: Path) -> None:
    file, pattern = folder / ".gitignore", f"*{SECRET_SUFFIX}".encode()
    lines = file.read_bytes().splitlines() if file.exists() else []
    # The last matching line wins, so a line before one with `!` would not do.
    if lines[-1:] != [pattern]:
        file.write_bytes(b"\n".join([*lines, pattern, b""]))
