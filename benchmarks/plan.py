"""`kubesynth plan` against bare Terraform on a deployed stack, and its memory for a fleet.

The stack is deployed to the tests' stand-in account, which answers faster than AWS does.
"""

import json
import sys
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.commands import config_job
from benchmarks.measure import Job, median_seconds, verdict

rig: Any = import_module("tests.rig.aws.cloud")

CLUSTER = {"kubernetes_version": "1.35", "aws_agent": {"create_efs_storage": False}}
LOGIN = {"ENV0_API_KEY": "stand-in", "ENV0_API_SECRET": "stand-in"}
BARE, SHOWN = "terraform plan", "terraform plan and show"
JOBS, FEW, MANY = 2, 4, 16


def staged(synth: Job, cloud: Any) -> list[Any]:
    """A Terraform for each stack, which takes its charts from the stand-in repository."""
    synth.seconds()
    files = sorted(synth.folder.glob("cdktf.out/stacks/*/cdk.tf.json"))
    stacks = {file.parent: json.loads(file.read_text()) for file in files}
    return [cloud.terraform(stacks[folder], folder=folder, tuned=False) for folder in stacks]


def main(scratch: Path, cloud: Any, rounds: int) -> bool:
    synth = config_job(scratch, "one", CLUSTER, 1, "synth")
    [terraform] = staged(synth, cloud)
    terraform.apply()
    env, program = terraform.env | LOGIN, synth.command[0]
    bare = Job([terraform.program, "plan", "-lock=false"], terraform.folder, env)
    script = '"$0" plan -lock=false -out="$1" && "$0" show -json "$1"'
    jobs = {
        BARE: bare,
        SHOWN: replace(bare, command=["sh", "-c", script, terraform.program, f"{scratch}/plan"]),
        "plan": Job([program, "plan"], synth.folder, env),
        "plan --skip-synth": Job([program, "plan", "--skip-synth"], synth.folder, env),
    }
    met = []
    # Only `terraform show` gives the values of a plan's changes, so no judge can do without it.
    for case, tags, yardstick in (("No change", {}, BARE), ("A new tag", {"Team": "a"}, SHOWN)):
        agent = {"create_efs_storage": False, "tags": tags}
        config = {"clusters": {"cluster-0": CLUSTER | {"aws_agent": agent}}}
        (synth.folder / "kubesynth.yaml").write_text(json.dumps(config))
        synth.seconds()
        jobs["plan"].seconds()  # Its first run has an init, as Terraform's had.
        timed = {name: job for name, job in jobs.items() if name != SHOWN or tags}
        seconds = median_seconds(timed, rounds, left_out=0)
        for name, taken in seconds.items():
            print(f"{f'{case}: {name}':<58}{taken:8.2f} s {taken / seconds[BARE]:6.2f} times bare")
        for name in ("plan", "plan --skip-synth"):
            ratio = seconds[name] / seconds[yardstick]
            met.append(verdict(f"{case}: {name} / {yardstick}", ratio, most=1.15))
    return all([*met, memory_stays(scratch, cloud)])


def memory_stays(scratch: Path, cloud: Any) -> bool:
    mib = {}
    for count in (FEW, MANY):
        fleet = config_job(scratch, f"fleet-{count}", CLUSTER, count, "synth")
        env = staged(fleet, cloud)[0].env | LOGIN
        command = [fleet.command[0], "plan", "--skip-synth", f"--jobs={JOBS}"]
        mib[count] = replace(fleet, command=command, variables=env).peak_mib()[1]
        print(f"{f'all processes, {count} stacks':<58}{mib[count]:8.0f} MiB")
    return verdict(f"{MANY} stacks / {FEW} stacks, memory", mib[MANY] / mib[FEW], most=1.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place, rig.Cloud(place) as account:
        sys.exit(not main(Path(place), account, int(sys.argv[1]) if sys.argv[1:] else 5))
