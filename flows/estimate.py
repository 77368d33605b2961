"""What a plan will cost, and how many workers the machine can hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import loky
import psutil

from ..core.errors import InputError
from .plan import Plan
from .schedule import Batch

_START_AND_REPORT_SECONDS = 25
_SECONDS_PER_STEP = 0.01
_SECONDS_PER_COMPARED = 0.012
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
    """Time for a study's pending `batches`, and bytes."""
    expected = estimate_batches(
        batches,
        workers,
        entries=max(len(subset.cells) * len(subset.genes) for subset in plan.subsets),
        n_counts=[plan.dataset.counts.values.nnz],
        n_results=sum(len(analysis.subset.cells) for analysis in plan.to_compute),
    )
    return replace(expected, work=expected.work + _SECONDS_PER_COMPARED * len(plan.to_compute))


def estimate_batches(
    batches: Sequence[Batch],
    workers: int | None,
    *,
    entries: int,
    n_counts: Sequence[int],
    n_results: int,
) -> Estimate:
    """From the size of the largest matrix, each input's non-zero counts, and the values to store.

    By default, use the CPUs that memory allows.
    """
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    sparse, all_sparse = _BYTES_PER_COUNT * max(n_counts), _BYTES_PER_COUNT * sum(n_counts)
    shared = _PARENT_AND_SERVER_BYTES + sparse + all_sparse
    each = _WORKER_BYTES + _WORKER_BYTES_PER_ENTRY * entries + sparse
    n_cpus = loky.cpu_count()
    if workers is None:
        fitting = int((psutil.virtual_memory().available - shared) // each)
        workers = max(1, min(n_cpus, len(batches), fitting))
    steps = [step for batch in batches for step in batch.steps]
    work = sum(step.seconds for step in steps)
    busy = (work + _SECONDS_PER_STEP * len(steps)) / min(workers, n_cpus)
    return Estimate(
        workers,
        work,
        _START_AND_REPORT_SECONDS + busy,
        memory=shared + workers * each,
        disk=8e6 + all_sparse / 4 + 50 * n_results,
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
