"""Taking a folder for a study's plan, and running the flow if there is anything to do."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..analyses.answers.interface import StudyResults
from ..core.in_place import InPlace
from ..core.step_outcomes import StepOutcomes
from ..core.study_folder import StudyFolder
from .outputs.tables import write_tables_and_report
from .planning.comparisons import comparison_groups
from .planning.estimate import Estimate, estimate, require_memory
from .planning.plan import Plan
from .planning.step_groups import study_groups
from .prefect.flow_run import FlowRun
from .settings.options import Resources


class AnalysisCounts(NamedTuple):
    """How many analyses a call computed, and how many it found stored."""

    computed: int
    reused: int


def run_study(
    plan: Plan,
    folder: StudyFolder,
    resources: Resources,
    announce: Callable[[Estimate], None] = lambda expected: None,
) -> AnalysisCounts:
    """Compute what the folder lacks, then write the tables and the report.

    `announce` is told the cost of that, if anything is lacking.
    """
    if not folder.path.exists():  # so that a refusal leaves no folder behind
        require_memory(remaining_cost(plan, None, resources))
    with folder.claimed(plan.dataset.content_hash):
        _store_input(plan, folder)
        outcomes = StepOutcomes(folder.store)
        groups, reused = study_groups(plan, outcomes), _n_stored(plan, outcomes)
        require_memory(expected := estimate(plan, groups, resources))
        if groups:
            announce(expected)
        run = FlowRun(plan, folder, outcomes, resources)
        if groups or comparison_groups(plan, outcomes) or run.has_audience:
            with run.started(expected, plan.libraries):
                from .study import study_flow

                run.execute(study_flow)
        else:
            write_tables_and_report(StudyResults(plan, outcomes), folder, InPlace())
    return AnalysisCounts(_n_stored(plan, outcomes) - reused, reused)


def remaining_cost(plan: Plan, study: Path | None, resources: Resources) -> Estimate:
    """The cost of what a study folder lacks, or of everything. Nothing is written."""
    with tempfile.TemporaryDirectory() as nothing_stored:
        folder = StudyFolder(study or nothing_stored)
        if study:
            folder.check_usable(plan.dataset.content_hash)
        return estimate(plan, study_groups(plan, StepOutcomes(folder.store)), resources)


def _store_input(plan: Plan, folder: StudyFolder) -> None:
    """With its lists of names: a damaged one would make all results that share it look lost."""
    counts = plan.dataset.counts
    folder.store.save_names(counts.cells)
    folder.store.save_names(counts.genes)
    for cells, genes in plan.selections():
        folder.store.save_names(counts.cells[cells])
        folder.store.save_names(counts.genes[genes])
    plan.dataset.save(folder.store)


def _n_stored(plan: Plan, outcomes: StepOutcomes) -> int:
    return sum(outcomes.record(analysis.result) is not None for analysis in plan.to_compute)
