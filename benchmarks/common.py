"""What the benchmarks share. Import it first: it limits the libraries to one thread."""

import ctypes
import gc
import os
import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "PJRT_NPROC"):
    os.environ[variable] = "1"
warnings.simplefilter("ignore")

SHARED = Path(os.environ.get("SCSTEADY_SHARED", Path(__file__).parents[2] / "shared"))


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best CPU time of a few runs, which leaves out compiling. Slow work runs twice."""
    times: list[float] = []
    while len(times) < repeats and not (len(times) == 2 and min(times) > 2):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> tuple[float, int]:
    """CPU seconds of one run, and how far it raises this process's memory. Linux only."""

    def read(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        )

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, started = read("VmRSS"), time.process_time()
    work()
    return time.process_time() - started, read("VmHWM") - before


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(*columns: str) -> None:
    """Start a Markdown table, after the yardstick of the moment."""
    print(f"\nyardstick {yardstick():.2f} s\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def yardstick() -> float:
    """CPU seconds for one product of two 2000 × 2000 float64 matrices."""
    import numpy as np

    matrix = np.random.default_rng(0).random((2000, 2000))
    other = matrix.copy()
    return cpu_seconds(lambda: matrix @ other)
