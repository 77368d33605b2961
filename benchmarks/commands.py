"""Wall time and peak memory of whole commands, all of their processes included."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import SHARED, yardstick


def measure(label: str, *arguments: object, **variables: str) -> None:
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "scsteady", *map(str, arguments)]
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | variables
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    seconds = time.perf_counter() - started
    print(f"| {label} | {seconds:.1f} | {peak / 1e9:.1f} | exit {process.returncode} |", flush=True)


def main() -> None:
    print(f"yardstick {yardstick():.2f} s\n| Command | Seconds | GB | |")
    beta, mixture = (SHARED / f"data/{name}.h5ad" for name in ("pancreas_beta", "rnamix_celseq2"))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        measure("`--help`", "--help")
        measure("`methods`", "methods")
        measure("`demo`, compiling", "demo", "-o", folder / "a", NUMBA_CACHE_DIR=str(folder / "n"))
        measure("`demo`", "demo", "-o", folder / "b")
        measure("`inspect` pancreas_beta", "inspect", beta)
        measure("`plan` pancreas_beta", "plan", beta, "--time", "time")
        for label in ("`run` pancreas_beta", "the same again"):
            measure(label, "run", beta, "--time", "time", "-o", folder / "beta")
        measure("`report`", "report", folder / "beta")
        measure("`run` rnamix_celseq2", "run", mixture, "-o", folder / "mixture")


if __name__ == "__main__":
    main()
