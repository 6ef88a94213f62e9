"""app.py against an empty cdktf + cdk8s app, in a first run and warm.

With `--quick`, it leaves out the comparison with stock imports, which takes a minute or two.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import EMPTY_APP, ROOT, Job, app_job, median_seconds, verdict

APP, EMPTY, CDKTF_FIRST = "app.py", "empty app", "app.py, cdktf imported first"


def cache_megabytes(job: Job) -> float:
    """What jsii and kubesynth keep, as `du` counts it."""
    assert job.caches is not None
    return sum(path.lstat().st_blocks for path in (job.caches / "jsii").rglob("*")) * 512 / 1e6


def against_the_empty_app(scratch: Path) -> bool:
    app = (ROOT / "app.py").read_text()
    sources = {EMPTY: EMPTY_APP, APP: app, CDKTF_FIRST: f"import cdktf\n{app}"}
    warm = {
        name: replace(app_job(scratch, str(number), source), caches=scratch / f"{number}.caches")
        for number, (name, source) in enumerate(sources.items())
    }
    first = {name: replace(warm[name], first_run=True) for name in (EMPTY, APP)}

    first_mib = {name: job.peak_mib() for name, job in first.items()}
    first_seconds = median_seconds(first, rounds=3, left_out=0)
    cache = cache_megabytes(first[APP])
    seconds = median_seconds(warm, rounds=11)
    mib = {name: job.peak_mib() for name, job in warm.items()}

    print(f"{'':<40}{'seconds':>8}{'largest process, MiB':>23}{'all processes, MiB':>21}")
    for kind, times, peaks in ("first run", first_seconds, first_mib), ("warm", seconds, mib):
        for name, (largest, together) in peaks.items():
            print(f"{f'{kind}: {name}':<40}{times[name]:8.2f}{largest:23.0f}{together:21.0f}")
    print()
    slower = first_seconds[APP] / first_seconds[EMPTY]
    return all(
        [
            verdict("first run / the empty app's first run", slower, most=2),
            verdict("first run: largest process, MiB", first_mib[APP][0], most=300),
            verdict("first run: cache, MB", cache, most=100),
            verdict("warm / empty app", seconds[APP] / seconds[EMPTY], most=1.5),
            verdict("warm: largest process, MiB", mib[APP][0], most=140),
            verdict(f"{CDKTF_FIRST} / empty app", seconds[CDKTF_FIRST] / seconds[EMPTY], most=2.5),
            verdict(f"{CDKTF_FIRST}: largest process, MiB", mib[CDKTF_FIRST][0], most=140),
        ]
    )


def against_stock_imports(scratch: Path) -> bool:
    app = replace(app_job(scratch, "app", (ROOT / "app.py").read_text()), caches=scratch / "caches")
    stock = replace(app, variables={"KUBESYNTH_STOCK_IMPORTS": "1"})
    seconds = median_seconds({APP: app, "stock": stock}, rounds=1)
    return verdict("stock imports / app.py, warm", seconds["stock"] / seconds[APP], least=10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        met = [against_the_empty_app(Path(folder))]
        if "--quick" not in sys.argv:
            met.append(against_stock_imports(Path(folder)))
    sys.exit(not all(met))
