"""A study from start to report."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.study_folder import StudyFolder
from ..core.values import Counts
from ..methods.shared.subsets import Subset
from .comparing import plan_comparisons
from .estimate import Estimate, estimate, require_memory
from .evidence import plan_evidence
from .outputs import write_tables
from .plan import Plan
from .resources import Resources
from .rounds import Work, run_work
from .schedule import Ledger, study_batches
from .steps import libraries_of


@dataclass(frozen=True)
class Outcome:
    """How many analyses a call computed, and how many it found stored."""

    computed: int
    reused: int


def run_study(
    plan: Plan,
    folder: StudyFolder,
    resources: Resources,
    announce: Callable[[Estimate], None] = lambda expected: None,
) -> Outcome:
    """Compute what the folder lacks, then write the tables and the report.

    `announce` is told the cost of that, if anything is lacking.
    """
    from ..reports import page

    if not folder.path.exists():  # so that a refusal leaves no folder behind
        require_memory(remaining_cost(plan, None, resources))
    with folder.claimed(plan.dataset.content_hash):
        ledger, evidence = Ledger(folder.store), plan_evidence(plan)
        _store_names(plan.dataset.counts, [*plan.distinct_subsets, *evidence.subsamples], folder)
        plan.dataset.save(folder.store)
        batches = study_batches(plan, evidence, ledger)
        reused, expected = _n_stored(plan, ledger), estimate(plan, batches, resources)
        require_memory(expected)
        if batches:
            announce(expected)

        def finish() -> None:
            write_tables(plan, evidence, folder, ledger)
            if not folder.is_drawn:
                page.write_report(folder)

        work = Work(
            kind="study",
            folder=folder,
            ledger=ledger,
            first=batches,
            later=[lambda: plan_comparisons(plan, evidence, ledger).batches(ledger)],
            finish=finish,
            expected=expected,
            libraries=libraries_of(plan.plugins.values()),
            outline=plan.outline(),
        )
        run_work(work, resources)
    return Outcome(_n_stored(plan, ledger) - reused, reused)


def remaining_cost(plan: Plan, study: Path | None, resources: Resources) -> Estimate:
    """The cost of what a study folder lacks, or of everything. Nothing is written."""
    with tempfile.TemporaryDirectory() as nothing_stored:
        folder = StudyFolder(study or nothing_stored)
        if study:
            folder.check_usable(plan.dataset.content_hash)
        batches = study_batches(plan, plan_evidence(plan), Ledger(folder.store))
    return estimate(plan, batches, resources)


def _store_names(counts: Counts, subsets: list[Subset], folder: StudyFolder) -> None:
    """A damaged list of names would make all the results that share it look lost."""
    lists = [counts.cells, counts.genes]
    lists += [names for s in subsets for names in (counts.cells[s.cells], counts.genes[s.genes])]
    for names in lists:
        folder.store.save_names(names)


def _n_stored(plan: Plan, ledger: Ledger) -> int:
    return sum(ledger.record(analysis.result) is not None for analysis in plan.to_compute)
