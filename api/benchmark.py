"""Scoring methods against known truth."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import note
from ..core.study_folder import StudyFolder
from ..flows.benchmark.cases import Sources
from ..flows.benchmark.runner import plan_benchmark, run_benchmark
from ..flows.settings.options import BENCHMARK, Resources
from ..flows.settings.signatures import split_off
from .keywords import with_keywords


@with_keywords(BENCHMARK)
def benchmark(
    data: Sources | None, output: Path | str, *, progress: bool = True, **options: Any
) -> pd.DataFrame:
    """Score trajectory methods against known truth, or resume or extend the benchmark in `output`.

    Parameters
    ----------
    data
        Counts: a path or an AnnData, a list of them, or a dictionary of them by name. With
        `curves`, None.
    output
        The folder for `scores.csv`, `tests.csv` and `report.html`.
    progress
        Whether to show the time left.
    {options}
    **options
        As for `run`. Methods get `time`, `root` and `clusters` only if they ask for them.

    Returns
    -------
    `scores.csv`: a row per dataset, method and seed. A method that fails scores 0.
    """
    folder = StudyFolder(output)
    resources, options = split_off(Resources, options, progress=progress)
    run_benchmark(plan_benchmark(data, options), folder, resources)
    scores = folder.table("scores")
    if n_failed := (scores["status"] == "failed").sum():
        note(f"{n_failed} runs failed, and score 0. The column `reason` gives the causes.")
    return scores
