"""Scoring methods against known truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .core.errors import InputError, note
from .core.study_folder import StudyFolder
from .flows.benchmark.cases import Sources, curve_cases, read_cases
from .flows.benchmark.contenders import PAPER_METHODS, PARAMETER_STUDY, contenders
from .flows.benchmark.runner import run_benchmark
from .flows.benchmark.trials import plan_trials
from .flows.settings import Settings

MAX_SEEDS = 1000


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
    workers, progress, **options
        As for `run`. Methods get `time`, `root` and `clusters` only if they ask for them.

    Returns
    -------
    `scores.csv`: a row per dataset, method and seed. A method that fails scores 0.
    """
    given = data is not None and not (isinstance(data, list | tuple | dict) and not data)
    if given == curves:
        raise InputError("Give either INPUT files with --truth COLUMN, or --curves.")
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS:,}, not {seeds}.")
    settings = Settings.resolve(**options)
    usual = ("scshaper", "princurve") if "scshaper" in settings.parameters else PARAMETER_STUDY
    pipelines = contenders(methods or (usual if curves else PAPER_METHODS), settings)
    if data is None or curves:
        cases = curve_cases()
    elif truth is None:
        raise InputError("Name the column of each cell's true position with --truth.")
    else:
        order = truth_order.split(",") if isinstance(truth_order, str) else truth_order
        cases = read_cases(
            data,
            settings,
            truth=truth,
            truth_order=order,
            true_genes=true_genes,
            study_key=study_key,
        )
    folder, trials = StudyFolder(output), plan_trials(cases, pipelines, settings, seeds)
    run_benchmark(trials, pipelines, folder, workers=workers, progress=progress)
    scores = folder.table("scores")
    if n_failed := (scores["status"] == "failed").sum():
        note(f"{n_failed} runs failed, and score 0. The column `reason` gives the causes.")
    return scores
