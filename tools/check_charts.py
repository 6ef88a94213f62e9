"""Renders each real chart with our values, and has a real API server try the result.

`python -m tools.check_charts` takes the charts from their repositories. Only CRDs and namespaces
are created, on a server of its own: all else is a dry run.
"""

import argparse
import base64
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from kubesynth import load_project
from kubesynth.core.reading.documents import read_documents
from kubesynth.core.trees import map_strings
from kubesynth.errors import KubesynthError, report
from kubesynth.output.files import ordered_stacks
from kubesynth.terraform.references import REFERENCE, split

# Test code has no annotations, so it is kept from the type checker.
kubernetes: Any = import_module("tests.rig.kubernetes")
tools: Any = import_module("tests.rig.tools")

CONFIG = Path(__file__).with_suffix(".yaml")
# The config's stand-ins. A chart ignores a value at a wrong path, so each is looked for.
MIRROR = "mirror.example.com/"
MARKS = ("proxy.example.com", "private-ca", "HTTPS_PROXY")

# What only an apply would tell, by the end of the reference. The first match counts.
SAMPLES = {
    r"\[\*\]": '["10.0.0.0/16"]',
    r"_cidr$": '"172.20.0.0/16"',
    r"endpoint$": '"https://0A1B.gr7.us-east-1.eks.amazonaws.com"',
    r"arn$": '"arn:aws:iam::111122223333:role/sample"',
    r"security_group_id$": '"sg-0a1b2c3d"',
    r"subnet": '"subnet-0a1b2c3d"',
    r"": '"sample"',
}


class Release(NamedTuple):
    label: str
    stack_folder: Path
    # The helm_release's arguments, as Terraform would give them to Helm.
    arguments: dict[str, Any]


class Failure(Exception):
    pass


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", type=Path, default=CONFIG, help="a kubesynth.yaml")
    parser.add_argument(
        "--charts",
        type=Path,
        metavar="FOLDER",
        help="take each chart from FOLDER, as NAME-VERSION.tgz, NAME-VERSION/ or NAME/",
    )
    given = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            releases = list(releases_of(given.config, Path(scratch)))
        except KubesynthError as error:
            return report(error)
        (folder := Path(scratch, "cluster")).mkdir()
        with kubernetes.Cluster(folder) as cluster:
            failed = check(releases, given.charts, cluster)
    print(f"{len(releases) - failed} of {len(releases)} releases passed")
    return 1 if failed or not releases else 0


def check(releases: list[Release], charts: Path | None, cluster: Any) -> int:
    """Each release is tried once those before it in its stack have created their CRDs."""
    failed = 0
    for release in releases:
        try:
            objects = rendered(release, charts, cluster)
            dry_run(objects, release.arguments["namespace"], cluster)
            check_settings_arrive(release, objects)
        except Failure as failure:
            failed += 1
            print(f"FAILED {release.label}\n{str(failure).strip()}", flush=True)
        else:
            # A folder's name may show that it is not the version that we install.
            source = " ".join(chart_source(release, charts)[:2])
            print(f"ok     {release.label}: {len(objects)} objects, from {source}", flush=True)
    return failed


def releases_of(config: Path, scratch: Path) -> Iterator[Release]:
    output = load_project(config).render()
    for path, file in output.items():
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path).write_text(file.text)
    for stack in ordered_stacks(output):
        folder = scratch / stack.folder
        found = evaluated_releases(json.loads((folder / "cdk.tf.json").read_text()), folder)
        # CRDs come first, and our own charts, which use them, last.
        for name in sorted(found, key=lambda n: ("repository" not in found[n], "crd" not in n)):
            chart = f"{Path(found[name]['chart']).name} {found[name].get('version', '')}".strip()
            yield Release(f"{stack.name}: {chart}", folder, found[name])


def evaluated_releases(stack: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Terraform works out the expressions, with a sample in place of each resource's attribute."""
    releases = {
        name: {key: value for key, value in body.items() if key not in ("//", "depends_on")}
        for name, body in stack.get("resource", {}).get("helm_release", {}).items()
    }
    kinds = {"var", "data", *stack.get("resource", {})}
    used: dict[str, Any] = {}

    def sample(reference: re.Match[str]) -> str:
        kind, _, name = reference["address"].partition(".")
        if kind == "local" and name not in used:
            used[name] = map_strings(stack["locals"][name], with_samples)
        if kind not in kinds:
            return reference[0]
        return next(text for end, text in SAMPLES.items() if re.search(end, reference[0]))

    def with_samples(template: str) -> str:
        parts = split(template)
        parts[1::2] = [f"${{{REFERENCE.sub(sample, code)}}}" for code in parts[1::2]]
        return "".join(parts)

    used["checked_releases"] = map_strings(releases, with_samples)
    (folder / "cdk.tf.json").write_text(json.dumps({"locals": used}))
    question = "base64encode(jsonencode(local.checked_releases))"
    answer = tools.run(
        [tools.tool("terraform"), "console"],
        env=tools.environment(folder / "home"),
        cwd=folder,
        input=question,
    )
    return dict(json.loads(base64.b64decode(json.loads(answer.stdout))))


def rendered(release: Release, charts: Path | None, cluster: Any) -> list[dict[str, Any]]:
    given = release.arguments
    command = [tools.tool("helm"), "template", given["name"], *chart_source(release, charts)]
    command += [
        "--namespace",
        given["namespace"],
        "--kube-version",
        cluster.version,
        "--skip-tests",
    ]
    command += [] if given.get("skip_crds") else ["--include-crds"]
    for index, layer in enumerate(given.get("values", [])):
        (file := release.stack_folder / f"values-{index}.yaml").write_text(layer)
        command += ["--values", file]
    for secret in given.get("set_sensitive", []):
        command += ["--set-string", f"{secret['name']}={secret['value']}"]
    way_out = {
        name: value
        for name, value in os.environ.items()
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_")
    }
    result = tools.run(command, env=cluster.env | way_out, cwd=release.stack_folder, check=False)
    if result.returncode:
        raise Failure(result.stderr)
    documents = [found.value for found in read_documents(result.stdout, release.label)]
    return [document for document in documents if isinstance(document, dict) and "kind" in document]


def chart_source(release: Release, charts: Path | None) -> list[str]:
    name, version, repository = map(release.arguments.get, ("chart", "version", "repository"))
    if repository is None:
        return [str(name)]
    if charts:
        for file in (f"{name}-{version}.tgz", f"{name}-{version}", str(name)):
            if (charts / file).exists():
                return [str((charts / file).resolve())]
        raise Failure(f"not checked, since {charts} lacks it")
    if repository.startswith("oci://"):
        return [f"{repository}/{name}", f"--version={version}"]
    return [str(name), f"--repo={repository}", f"--version={version}"]


def dry_run(objects: list[dict[str, Any]], namespace: str, cluster: Any) -> None:
    def kubectl(items: list[dict[str, Any]], *words: str) -> None:
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        result = items and cluster.kubectl(*words, "--filename=-", input=listed, check=False)
        if result and result.returncode:
            raise Failure(result.stderr)

    apply = ("apply", "--server-side", "--force-conflicts", "--validate=strict")
    crds = [item for item in objects if item["kind"] == "CustomResourceDefinition"]
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    kubectl([space, *crds], *apply)
    kubectl(crds, "wait", "--for=condition=Established")
    others = [item for item in objects if item not in crds]
    for item in others:  # As Helm does. The server ignores it on a kind that has none.
        item["metadata"].setdefault("namespace", namespace)
    kubectl(others, *apply, "--dry-run=server")


def check_settings_arrive(release: Release, objects: list[dict[str, Any]]) -> None:
    values = json.dumps([release.arguments.get(key) for key in ("values", "set_sensitive")])
    text = json.dumps([item for item in objects if item["kind"] != "CustomResourceDefinition"])
    for mark in MARKS:
        if mark in values and mark not in text:
            raise Failure(f"the chart ignores the values that hold {mark}")
    images = set(re.findall(r'"image": "([^"]*)"', text)) if MIRROR in values else set()
    if stray := sorted(image for image in images if not image.startswith(MIRROR)):
        raise Failure(f"these images are not from the mirror: {', '.join(stray)}")


if __name__ == "__main__":
    sys.exit(main())
