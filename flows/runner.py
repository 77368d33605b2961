"""A study from start to report."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.study_folder import StudyFolder
from .comparing import plan_comparisons
from .estimate import estimate, require_memory
from .evidence import plan_evidence
from .outputs import write_tables
from .plan import Plan
from .rounds import run_rounds
from .schedule import Batch, Ledger, study_batches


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
        evidence = plan_evidence(plan)
        batches = study_batches(plan, evidence, ledger)
        reused = _n_stored(plan, ledger)

        def comparisons() -> list[Batch]:
            return plan_comparisons(plan, evidence, ledger).batches(ledger)

        if batches or comparisons():
            expected = estimate(plan, batches, workers)
            run_rounds(
                "study",
                folder,
                ledger,
                first=batches,
                later=[comparisons],
                expected=expected,
                progress=progress,
            )
        write_tables(plan, evidence, folder, ledger, notes)
        write_report(folder)
    return Outcome(_n_stored(plan, ledger) - reused, reused)


def _n_stored(plan: Plan, ledger: Ledger) -> int:
    return sum(ledger.record(analysis.result) is not None for analysis in plan.to_compute)
