"""A benchmark's tables, from its stored scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...analyses.accuracy.metrics import ERRORS, METRICS
from ...analyses.accuracy.paired_tests import paired_tests
from ...core.dataset import Dataset
from ...core.errors import AnalysisError
from ...core.step_outcomes import StepOutcomes
from ...core.study_folder import BENCHMARK, StudyFolder
from ...methods.pipeline import pipeline_table
from ...methods.stages import stage_labels
from ..outputs.summary import versions_of
from ..planning.engine import engine_libraries
from .trials import BenchmarkPlan, Trial

_ON_COUNTS = ("overall", "cor_dist", "featureimp_wcor")
_ON_POINTS = ("abs_pearson", "rmse", "cor_dist")
_NEED_TRUE_GENES = ("featureimp_wilcox", "featureimp_ks")


def write_scores_and_report(
    plan: BenchmarkPlan, folder: StudyFolder, outcomes: StepOutcomes
) -> None:
    """End a benchmark whose steps have all been tried."""
    from ...reports import page

    folder.store.clear_scratch()
    trials, pipelines = plan.trials, plan.pipelines
    on_counts = isinstance(trials[0].case.data, Dataset)
    headline = _ON_COUNTS if on_counts else _ON_POINTS
    metrics = [
        name
        for name in (METRICS if on_counts else _ON_POINTS)
        if name not in _NEED_TRUE_GENES or trials[0].case.known_genes
    ]
    scores = pd.DataFrame(_row(trial, metrics, folder, outcomes) for trial in trials)
    units = ["dataset"]
    if scores["study"].nunique() < scores["dataset"].nunique():
        units.append("study")
    statuses = {status: int((scores["status"] == status).sum()) for status in ("done", "failed")}
    summary = {
        BENCHMARK: {"headline": headline, "metrics": metrics, **statuses},
        "pipelines": {label: pipeline.id for label, pipeline in pipelines.items()},
        "versions": versions_of(engine_libraries(plan.plugins, plan.settings)),
        "stages": stage_labels(),
    }
    with folder.rewriting(summary, plan.files):
        folder.write_pipelines(
            pipeline_table(list(pipelines.values()), plan.settings.usual_selection)
        )
        folder.write_table("scores", scores)
        folder.write_table("tests", pd.concat(paired_tests(scores, headline, u) for u in units))
        folder.write_table("datasets", _datasets(trials, outcomes))
    if not folder.is_drawn:
        page.write_report(folder)


def _row(
    trial: Trial, metrics: Sequence[str], folder: StudyFolder, outcomes: StepOutcomes
) -> dict[str, Any]:
    reason = outcomes.failures.get(trial.result.key, "")
    if reason:
        values = {name: np.nan if name in ERRORS else 0.0 for name in metrics}
    elif outcomes.record(trial.scores):
        columns = folder.store.load(trial.scores.key).columns
        values = {name: columns[name][0] for name in metrics}
    else:  # scoring it 0 would blame the method
        raise AnalysisError(
            f"{trial.method} on {trial.case.name} could not be scored "
            f"({outcomes.failures.get(trial.scores.key, 'stopped')}). Run the same command again."
        )
    records = {
        step: record
        for step in trial.result.lineage()
        if step.compute and step.name != "subset" and (record := outcomes.record(step))
    }
    return {
        "dataset": trial.case.name,
        "method": trial.method,
        "seed": trial.seed,
        **values,
        "seconds": np.nan if reason else round(sum(r.seconds for r in records.values()), 3),
        "study": trial.case.study,
        "status": "failed" if reason else "done",
        "reason": reason,
        "notes": outcomes.notes(trial.result),
        "result": "" if reason else trial.result.key,
    }


def _datasets(trials: Sequence[Trial], outcomes: StepOutcomes) -> pd.DataFrame:
    rows = {
        trial.case.name: (
            trial.case.name,
            trial.case.study,
            trial.case.truth.n_cells,
            trial.scores.inputs["truth"].key,
            trial.shown.key if outcomes.record(trial.shown) else "",
        )
        for trial in trials
    }
    return pd.DataFrame(rows.values(), columns=["dataset", "study", "cells", "result", "embedding"])
