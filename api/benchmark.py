"""Scoring methods against known truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import note
from ..core.study_folder import StudyFolder
from ..flows.benchmark.cases import Sources
from ..flows.benchmark.entry import score_methods
from ..flows.resources import Resources


def benchmark(
    data: Sources | None,
    output: Path | str,
    *,
    truth: str | None = None,
    truth_order: Sequence[str] | str | None = None,
    methods: Sequence[str] | str | None = None,
    curves: bool = False,
    true_genes: str | None = None,
    study_key: str | None = None,
    seeds: int = 1,
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Score trajectory methods against known truth, or resume or extend the benchmark in `output`.

    Parameters
    ----------
    data
        Counts: a path or an AnnData, a list of them, or a dictionary of them by name.
    output
        The folder for `scores.csv`, `tests.csv` and `report.html`.
    truth
        The column with each cell's true position: numbers, or labels in a known order.
    truth_order
        Those labels from earliest to latest, where their order is not stored.
    methods
        Method names, with any parameters in brackets, or pipeline ids. By default `scshaper_plus`
        and the methods of Smolander et al. 2022.
    curves
        With `data=None`, use the trigonometric curves. The methods then default to that paper's
        study of scShaper's parameters.
    true_genes
        A column of `var` that marks the genes that really change. It adds two metrics.
    study_key
        The key of `uns` that names each dataset's study. It adds tests that are paired by study.
    seeds
        How many seeds to run, counting up from `seed`.
    workers, scheduler, time_limit, progress, **options
        As for `run`. Methods get `time`, `root` and `clusters` only if they ask for them.

    Returns
    -------
    `scores.csv`: a row per dataset, method and seed. A method that fails scores 0.
    """
    folder = StudyFolder(output)
    score_methods(
        data,
        folder,
        Resources(workers=workers, scheduler=scheduler, time_limit=time_limit, progress=progress),
        truth=truth,
        truth_order=truth_order,
        methods=methods,
        curves=curves,
        true_genes=true_genes,
        study_key=study_key,
        seeds=seeds,
        **options,
    )
    scores = folder.table("scores")
    if n_failed := (scores["status"] == "failed").sum():
        note(f"{n_failed} runs failed, and score 0. The column `reason` gives the causes.")
    return scores
