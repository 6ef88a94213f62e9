"""The command on config files: start-up, manifests alone, and growth with the count of clusters."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import EMPTY_APP, ROOT, Job, app_job, median_seconds, verdict

FULL_CLUSTER = {
    "kubernetes_version": "1.35",
    "aws_agent": {"enable_calico": True},
    "log_storage": {"create_roles": True},
    "wait_for": {},
}
MANIFESTS_ONLY = {"kubernetes_version": "1.35", "hcloud_csi": {}, "wait_for": {}}


def config_job(scratch: Path, name: str, cluster: object, count: int, *command: str) -> Job:
    folder = scratch / name
    folder.mkdir()
    clusters = {f"cluster-{number}": cluster for number in range(count)}
    (folder / "kubesynth.yaml").write_text(json.dumps({"clusters": clusters}))
    return Job([str(Path(sys.executable).with_name("kubesynth")), *command], folder)


def helm_job(manifests: Job) -> Job:
    """`helm template` on a chart of the same objects. Having no logic, it is Helm's best case."""
    manifests.seconds()
    chart = manifests.folder / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: same, version: 1.0.0}")
    for file in manifests.folder.glob("cdk8s.out/*/*.yaml"):
        (chart / "templates" / file.name).write_text(file.read_text().replace("{{", '{{"{{"}}'))
    helm = ROOT / ".tools" / "clis" / "bin" / "helm"
    return Job([str(helm), "template", "."], chart, {"KUBECONFIG": str(chart / "none")})


def main(scratch: Path) -> bool:
    manifests = config_job(scratch, "manifests", MANIFESTS_ONLY, 1, "synth")
    short = {
        "empty app": app_job(scratch, "empty", EMPTY_APP),
        "--help": config_job(scratch, "help", FULL_CLUSTER, 1, "--help"),
        "validate": config_job(scratch, "validate", FULL_CLUSTER, 1, "validate"),
        "synth, manifests only": manifests,
        "helm template": helm_job(manifests),
    }
    fleets = {
        f"synth, {count} full": config_job(scratch, f"fleet-{count}", FULL_CLUSTER, count, "synth")
        for count in (1, 10, 100)
    }
    seconds = median_seconds(short, rounds=11)
    fleets["synth, 1 full"].seconds()  # The others need nothing more in the cache.
    seconds |= median_seconds(fleets, rounds=1, left_out=0)
    mib = {name: job.peak_mib()[1] for name, job in fleets.items()}

    empty = seconds["empty app"]
    print(f"\n{'':<32}{'seconds':>8}{'/ empty app':>14}{'all processes, MiB':>21}")
    for name, taken in seconds.items():
        memory = f"{mib[name]:21.0f}" if name in mib else ""
        print(f"{name:<32}{taken:8.2f}{taken / empty:14.2f}{memory}")
    print()
    ten, hundred = "synth, 10 full", "synth, 100 full"
    each_added = (seconds[hundred] - seconds[ten]) / 90
    return all(
        [
            verdict("--help / empty app", seconds["--help"] / empty, most=1 / 3),
            verdict("validate / empty app", seconds["validate"] / empty, most=1 / 2),
            verdict("manifests only / empty app", seconds["synth, manifests only"] / empty, most=1),
            verdict("100 clusters / 10 clusters, time", seconds[hundred] / seconds[ten], most=10),
            verdict("100 clusters / 10 clusters, memory", mib[hundred] / mib[ten], most=10),
            verdict("each added cluster / empty app", each_added / empty, most=0.2),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
