"""The flow of a benchmark. Importing it loads Prefect, so that waits until a run has started."""

from prefect import flow

from ..prefect.flow_run import FlowRun
from ..prefect.states import folder_name, log, reporting
from ..prefect.task_graph import TaskGraph
from .tables import write_scores_and_report
from .trials import BenchmarkPlan, trial_groups


@flow(
    name="scsteady-benchmark",
    flow_run_name=folder_name,
    persist_result=False,
    validate_parameters=False,
)
@reporting
def benchmark_flow(run: FlowRun[BenchmarkPlan]) -> None:
    """Run and score each method on each dataset, as far as the folder lacks that, and report."""
    plan, folder, outcomes, graph = run.plan, run.folder, run.outcomes, TaskGraph(run)
    log(f"{len(plan.pipelines)} methods on {len(plan.cases)} datasets: {len(plan.trials):,} runs")
    with graph.running():
        graph.start(trial_groups(plan.trials, outcomes))
    graph.finish("tables and report", lambda: write_scores_and_report(plan, folder, outcomes))
