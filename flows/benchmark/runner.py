"""A benchmark from its trials to its page."""

from collections.abc import Mapping, Sequence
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
from ..rounds import run_rounds
from ..schedule import Ledger
from .trials import Trial, trial_batches

_ON_COUNTS = ("overall", "cor_dist", "featureimp_wcor")
_ON_POINTS = ("abs_pearson", "rmse", "cor_dist")
_NEED_TRUE_GENES = ("featureimp_wilcox", "featureimp_ks")


def run_benchmark(
    trials: Sequence[Trial],
    pipelines: Mapping[str, Pipeline],
    folder: StudyFolder,
    *,
    workers: int | None,
    progress: bool,
) -> None:
    """Compute what the folder lacks, then write the tables and the page."""
    from ...reports.page import write_report

    cases = list({trial.case.name: trial.case for trial in trials}.values())
    matrices = [case.data.counts.values for case in cases if isinstance(case.data, Dataset)]
    folder.check_usable(BENCHMARK)
    ledger = Ledger(folder.store)
    batches = trial_batches(trials, ledger)
    expected = estimate_batches(
        batches,
        workers,
        entries=max((matrix.shape[0] * matrix.shape[1] for matrix in matrices), default=0),
        n_counts=[0, *(matrix.nnz for matrix in matrices)],
        n_results=sum(trial.case.truth.n_cells for trial in trials),
    )
    require_memory(expected)
    with folder.claimed(BENCHMARK):
        folder.store.clear_scratch()
        if batches:
            run_rounds(
                BENCHMARK, folder, ledger, first=batches, expected=expected, progress=progress
            )
        headline = _ON_COUNTS if matrices else _ON_POINTS
        metrics = [
            name
            for name in (METRICS if matrices else _ON_POINTS)
            if name not in _NEED_TRUE_GENES or cases[0].known_genes
        ]
        scores = pd.DataFrame(_row(trial, metrics, folder, ledger) for trial in trials)
        units = ["dataset"] + ["study"] * (scores["study"].nunique() < len(cases))
        statuses = {
            status: int((scores["status"] == status).sum()) for status in ("done", "failed")
        }
        summary = {
            BENCHMARK: {"headline": headline, "metrics": metrics, **statuses},
            "pipelines": {label: pipeline.id for label, pipeline in pipelines.items()},
            "versions": versions_of(p for each in pipelines.values() for p in each.plugins),
        }
        with folder.rewriting(summary):
            folder.write_table("scores", scores)
            tests = (paired_tests(scores, headline, unit) for unit in units)
            folder.write_table("tests", pd.concat(tests))
            folder.write_table("datasets", _datasets(trials, ledger))
        write_report(folder)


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
