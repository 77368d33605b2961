"""A study from start to report."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from ..core.study_folder import StudyFolder
from .comparing import plan_comparisons
from .estimate import Estimate, estimate, require_memory
from .execution import Execution
from .outputs import write_tables
from .plan import Plan
from .pool import Pool
from .progress import progress_bar
from .schedule import Batch, Ledger, analysis_batches
from .server import prefect_connection


@dataclass(frozen=True)
class Outcome:
    """How many analyses a call computed, and how many it found stored."""

    computed: int
    reused: int


def run_study(
    plan: Plan, folder: StudyFolder, *, notes: Sequence[str], workers: int | None, progress: bool
) -> Outcome:
    """Compute what the folder lacks, then write the tables and the report."""
    from ..reports.page import write_report

    require_memory(estimate(plan, [], workers))
    with folder.claimed(plan.dataset.content_hash):
        ledger = Ledger(folder.store)
        folder.store.clear_scratch()
        plan.dataset.save(folder.store)
        batches = analysis_batches(plan, ledger)
        reused = _n_stored(plan, ledger)
        if batches or plan_comparisons(plan, ledger).batches(ledger):
            _compute(plan, folder, ledger, batches, estimate(plan, batches, workers), progress)
        write_tables(plan, folder, ledger, notes)
        write_report(folder)
    return Outcome(_n_stored(plan, ledger) - reused, reused)


def _n_stored(plan: Plan, ledger: Ledger) -> int:
    return sum(ledger.record(analysis.result) is not None for analysis in plan.to_compute)


def _compute(
    plan: Plan,
    folder: StudyFolder,
    ledger: Ledger,
    batches: list[Batch],
    expected: Estimate,
    progress: bool,
) -> None:
    pool = Pool(folder.path, expected.workers)
    with ExitStack() as stack:
        stack.callback(folder.store.clear_scratch)
        work = expected.work + 0.012 * len(plan.to_compute)
        advance = stack.enter_context(progress_bar(work, expected.seconds, show=progress))
        analyses = Execution(batches, pool, folder.store, ledger, advance)

        def rounds() -> Iterator[Execution]:
            yield analyses
            comparisons = plan_comparisons(plan, ledger).batches(ledger)
            yield Execution(comparisons, pool, folder.store, ledger, advance)

        # Prefect takes seconds to start, so the workers begin without it.
        connected = threading.Event()
        early = stack.enter_context(ThreadPoolExecutor(pool.size + 2))
        stack.callback(pool.stop)
        head_start = early.submit(
            lambda: [
                early.submit(analyses.run, batch) for batch in analyses.ready(connected.is_set)
            ]
        )
        try:
            stack.enter_context(prefect_connection(folder.path / "logs" / "prefect.log"))
            from .study_flow import run_flow
        finally:
            connected.set()
        head_start.result()
        run_flow(folder.path.name, rounds(), pool)
