"""A benchmark from its trials to its page."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...analyses.accuracy.metrics import ERRORS, METRICS
from ...analyses.accuracy.paired_tests import paired_tests
from ...core.dataset import Dataset
from ...core.errors import AnalysisError
from ...core.study_folder import BENCHMARK, StudyFolder
from ...methods.pipeline import Pipeline
from ..estimate import estimate_batches, require_memory
from ..outputs import versions_of
from ..resources import Resources
from ..rounds import Work, run_work
from ..schedule import Ledger
from ..steps import libraries_of
from .trials import Trial, trial_batches

_ON_COUNTS = ("overall", "cor_dist", "featureimp_wcor")
_ON_POINTS = ("abs_pearson", "rmse", "cor_dist")
_NEED_TRUE_GENES = ("featureimp_wilcox", "featureimp_ks")


def run_benchmark(
    trials: Sequence[Trial],
    pipelines: Mapping[str, Pipeline],
    folder: StudyFolder,
    resources: Resources,
    inputs: Sequence[Path],
) -> None:
    """Compute what the folder lacks, then write the tables and the page."""
    cases = list({trial.case.name: trial.case for trial in trials}.values())
    matrices = [case.data.counts.values for case in cases if isinstance(case.data, Dataset)]
    folder.check_usable(BENCHMARK)
    ledger = Ledger(folder.store)
    batches = trial_batches(trials, ledger)
    expected = estimate_batches(
        batches,
        resources,
        n_cells=max(case.truth.n_cells for case in cases),
        n_counts=[0, *(matrix.nnz for matrix in matrices)],
        n_results=sum(trial.case.truth.n_cells for trial in trials),
    )
    require_memory(expected)
    with folder.claimed(BENCHMARK):
        work = Work(
            kind=BENCHMARK,
            folder=folder,
            ledger=ledger,
            first=batches,
            finish=partial(_finish, trials, pipelines, folder, ledger, inputs),
            expected=expected,
            libraries=libraries_of(p for each in pipelines.values() for p in each.plugins),
            outline=[f"{len(pipelines)} methods on {len(cases)} datasets: {len(trials):,} runs"],
        )
        run_work(work, resources)


def _finish(
    trials: Sequence[Trial],
    pipelines: Mapping[str, Pipeline],
    folder: StudyFolder,
    ledger: Ledger,
    inputs: Sequence[Path],
) -> None:
    from ...reports import page

    on_counts = isinstance(trials[0].case.data, Dataset)
    headline = _ON_COUNTS if on_counts else _ON_POINTS
    metrics = [
        name
        for name in (METRICS if on_counts else _ON_POINTS)
        if name not in _NEED_TRUE_GENES or trials[0].case.known_genes
    ]
    scores = pd.DataFrame(_row(trial, metrics, folder, ledger) for trial in trials)
    units = ["dataset"] + ["study"] * (scores["study"].nunique() < scores["dataset"].nunique())
    statuses = {status: int((scores["status"] == status).sum()) for status in ("done", "failed")}
    summary = {
        BENCHMARK: {"headline": headline, "metrics": metrics, **statuses},
        "pipelines": {label: pipeline.id for label, pipeline in pipelines.items()},
        "versions": versions_of(p for each in pipelines.values() for p in each.plugins),
    }
    with folder.rewriting(summary, inputs):
        folder.write_table("scores", scores)
        folder.write_table("tests", pd.concat(paired_tests(scores, headline, u) for u in units))
        folder.write_table("datasets", _datasets(trials, ledger))
    if not folder.is_drawn:
        page.write_report(folder)


def _row(
    trial: Trial, metrics: Sequence[str], folder: StudyFolder, ledger: Ledger
) -> dict[str, Any]:
    reason = ledger.failures.get(trial.result.key, "")
    if reason:
        values = {name: np.nan if name in ERRORS else 0.0 for name in metrics}
    elif ledger.record(trial.scores):
        columns = folder.store.load(trial.scores.key).columns
        values = {name: columns[name][0] for name in metrics}
    else:  # scoring it 0 would blame the method
        raise AnalysisError(
            f"{trial.method} on {trial.case.name} could not be scored "
            f"({ledger.failures.get(trial.scores.key, 'stopped')}). Run the same command again."
        )
    records = {
        step: record
        for step in trial.result.lineage()
        if step.compute and step.name != "subset" and (record := ledger.record(step))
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
        "notes": ledger.notes(trial.result),
        "result": "" if reason else trial.result.key,
    }


def _datasets(trials: Sequence[Trial], ledger: Ledger) -> pd.DataFrame:
    rows = {
        trial.case.name: (
            trial.case.name,
            trial.case.study,
            trial.case.truth.n_cells,
            trial.scores.inputs["truth"].key,
            trial.shown.key if ledger.record(trial.shown) else "",
        )
        for trial in trials
    }
    return pd.DataFrame(rows.values(), columns=["dataset", "study", "cells", "result", "embedding"])
