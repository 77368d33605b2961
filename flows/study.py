"""The flow of a study. Importing it loads Prefect, so that waits until a run has started."""

from prefect import flow

from ..analyses.answers.interface import StudyResults
from .outputs.tables import conclude_early, write_tables_and_report
from .planning.comparisons import comparison_groups
from .planning.plan import Plan
from .planning.step_groups import study_groups
from .prefect.flow_run import FlowRun
from .prefect.states import folder_name, log, reporting
from .prefect.task_graph import TaskGraph


@flow(
    name="scsteady-study",
    flow_run_name=folder_name,
    persist_result=False,
    validate_parameters=False,
)
@reporting
def study_flow(run: FlowRun[Plan]) -> None:
    """Compute what the folder lacks, compare the results, answer the questions and report."""
    plan, outcomes, graph = run.plan, run.outcomes, TaskGraph(run)
    results = StudyResults(plan, outcomes)
    log(*plan.outline())
    with graph.running():
        # The grid, and the steps that the answers need.
        graph.start(groups := study_groups(plan, outcomes))
        if is_early := bool(groups) and run.workers.is_parallel:
            _ = plan.placement  # of a large input, this reads the cells that are not held
        graph.wait_for(step for each in plan.to_compute for step in each.steps.values())
        # Only now is it known which results there are to compare.
        graph.start(comparison_groups(plan, outcomes))
        graph.wait_for(step for _, step in plan.early_steps)
        if is_early:
            conclude_early(results)
    graph.finish(
        "tables and report",
        lambda: write_tables_and_report(results, run.folder, run.workers.helpers()),
    )
