"""From a benchmark's options to its run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.study_folder import StudyFolder
from ..resources import Resources
from ..settings import Settings
from .cases import Sources, curve_cases, named_sources, read_cases
from .contenders import PAPER_METHODS, PARAMETER_STUDY, contenders
from .runner import run_benchmark
from .trials import plan_trials

MAX_SEEDS = 1000


def score_methods(
    data: Sources | None,
    folder: StudyFolder,
    resources: Resources,
    *,
    truth: str | None = None,
    truth_order: Sequence[str] | str | None = None,
    methods: Sequence[str] | str | None = None,
    curves: bool = False,
    true_genes: str | None = None,
    study_key: str | None = None,
    seeds: int = 1,
    **options: Any,
) -> None:
    """Check the options of `scsteady.benchmark`, read its inputs, and run it."""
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
    read = (settings.obs, *named_sources([] if data is None else data).values())
    files = [Path(file) for file in read if isinstance(file, str | Path)]
    run_benchmark(
        plan_trials(cases, pipelines, settings, seeds), pipelines, folder, resources, files
    )
