"""From a benchmark's options to its plan, and running its flow if there is anything to do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.dataset import Dataset
from ...core.errors import InputError
from ...core.step_outcomes import StepOutcomes
from ...core.study_folder import BENCHMARK, StudyFolder
from ..planning.engine import engine_libraries
from ..planning.estimate import estimate_groups, require_memory
from ..prefect.flow_run import FlowRun
from ..settings.options import Resources, Scoring
from ..settings.resolving import resolve_settings
from ..settings.signatures import split_off
from .cases import Sources, curve_cases, named_sources, read_cases
from .contenders import PAPER_METHODS, PARAMETER_STUDY, contenders
from .tables import write_scores_and_report
from .trials import BenchmarkPlan, plan_trials, trial_groups

MAX_SEEDS = 1000


def plan_benchmark(data: Sources | None, options: Mapping[str, Any]) -> BenchmarkPlan:
    """Check the options, read the inputs, and lay out every trial."""
    scoring, options = split_off(Scoring, options)
    given = data is not None and not (isinstance(data, list | tuple | dict) and not data)
    if given == scoring.curves:
        raise InputError("Give either INPUT files with --truth COLUMN, or --curves.")
    if not 1 <= scoring.seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS:,}, not {scoring.seeds}.")
    settings = resolve_settings(**options)
    usual = ("scshaper", "princurve") if "scshaper" in settings.parameters else PARAMETER_STUDY
    pipelines = contenders(
        scoring.methods or (usual if scoring.curves else PAPER_METHODS), settings
    )
    cases = curve_cases() if data is None or scoring.curves else read_cases(data, settings, scoring)
    read = (settings.obs, *named_sources([] if data is None else data).values())
    files = [Path(file) for file in read if isinstance(file, str | Path)]
    return BenchmarkPlan(
        cases, pipelines, plan_trials(cases, pipelines, settings, scoring.seeds), files, settings
    )


def run_benchmark(plan: BenchmarkPlan, folder: StudyFolder, resources: Resources) -> None:
    """Compute what the folder lacks, then write the tables and the page."""
    folder.check_usable(BENCHMARK)
    outcomes = StepOutcomes(folder.store)
    groups = trial_groups(plan.trials, outcomes)
    datasets = (case.data for case in plan.cases if isinstance(case.data, Dataset))
    expected = estimate_groups(
        groups,
        resources,
        n_cells=max(case.truth.n_cells for case in plan.cases),
        n_counts=[0, *(dataset.counts.values.nnz for dataset in datasets)],
        n_results=sum(trial.case.truth.n_cells for trial in plan.trials),
    )
    require_memory(expected)
    with folder.claimed(BENCHMARK):
        run = FlowRun(plan, folder, outcomes, resources)
        if groups or run.has_audience:
            with run.started(expected, engine_libraries(plan.plugins, plan.settings)):
                from .flow import benchmark_flow

                run.execute(benchmark_flow)
        else:
            write_scores_and_report(plan, folder, outcomes)
