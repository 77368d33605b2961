"""What a plan will cost, and how many workers the machine can hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import loky
import psutil

from ..core.errors import InputError
from .plan import Plan
from .schedule import Batch

_START_AND_REPORT_SECONDS = 25
_SECONDS_PER_STEP = 0.01
_PARENT_AND_SERVER_BYTES = 800e6
_WORKER_BYTES = 450e6
_WORKER_BYTES_PER_ENTRY = 24  # dense copies while imputing, per cell and gene
_BYTES_PER_COUNT = 8


@dataclass(frozen=True)
class Estimate:
    workers: int
    work: float
    seconds: float
    memory: float
    disk: float
    scratch: float


def estimate(plan: Plan, batches: Sequence[Batch], workers: int | None) -> Estimate:
    """Time for the pending `batches`, and bytes. By default, use the CPUs that memory allows."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    entries = max(len(subset.cells) * len(subset.genes) for subset in plan.subsets)
    sparse = _BYTES_PER_COUNT * plan.dataset.counts.values.nnz
    shared = _PARENT_AND_SERVER_BYTES + 2 * sparse
    each = _WORKER_BYTES + _WORKER_BYTES_PER_ENTRY * entries + sparse
    n_cpus = loky.cpu_count()
    if workers is None:
        workers = max(
            1, min(n_cpus, len(batches), int((psutil.virtual_memory().available - shared) // each))
        )
    steps = [step for batch in batches for step in batch.steps]
    work = sum(step.seconds for step in steps)
    seconds = _START_AND_REPORT_SECONDS + (work + _SECONDS_PER_STEP * len(steps)) / min(
        workers, n_cpus
    )
    results = sum(len(analysis.subset.cells) for analysis in plan.to_compute)
    return Estimate(
        workers,
        work,
        seconds,
        memory=shared + workers * each,
        disk=8e6 + sparse / 4 + 50 * results,
        scratch=workers * (sparse + 12 * entries),
    )


def require_memory(expected: Estimate) -> None:
    """Refuse a study that cannot fit, before any work."""
    total = psutil.virtual_memory().total
    if expected.memory > total:
        remedy = "fewer --workers" if expected.workers > 1 else "a sample of the cells"
        raise InputError(
            f"This study needs about {expected.memory / 1e9:.0f} GB of memory, and the machine "
            f"has {total / 1e9:.0f} GB. Use {remedy}, or a larger machine."
        )
