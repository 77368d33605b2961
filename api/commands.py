"""What `plan`, `run`, `benchmark` and `script` do."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import InputError, collect_notes
from ..core.reading.sources import Source
from ..core.study_folder import StudyFolder
from ..flows.planning.estimate import require_memory
from ..flows.planning.plan import plan_study
from ..flows.runner import remaining_cost, run_study
from ..flows.samples import attempt, run_samples
from ..flows.settings.options import Resources
from ..flows.settings.sample_sheet import Sample, read_sheet
from .closing import print_benchmark_closing, print_closing, print_samples_closing
from .printing import say
from .terminal import print_cost, print_outline

Options = dict[str, Any]


def plan_command(
    source: Source | None,
    sheet: Path | None,
    output: Path | None,
    resources: Resources,
    options: Options,
) -> bool:
    """Print each plan. Returns whether every input can be studied."""

    def show(path: Source, folder: Path | None, own: Options) -> None:
        plan = plan_study(path, own)
        print_outline(plan, detailed=True)
        print_cost(
            expected := remaining_cost(plan, output and folder, resources), resources, folder
        )
        require_memory(expected)

    if source is not None and sheet is None:
        show(source, output, options)
        return True
    clean = True
    for sample in _samples(source, sheet):
        say("", f"== {sample.name}")
        if reason := attempt(sample, output or Path(), options, show):
            say(f"Error: {reason}")
            clean = False
    return clean


def run_command(
    source: Source | None, sheet: Path | None, output: Path, resources: Resources, options: Options
) -> bool:
    """Run each study. Returns whether nothing failed."""

    def run_one(data: Source, path: Path, own: Options) -> bool:
        if sheet:
            say("", f"== {path.name}")
        plan, folder = plan_study(data, own), StudyFolder(path)
        print_outline(plan, detailed=False)
        with collect_notes() as notes:
            outcome = run_study(plan, folder, resources, lambda e: print_cost(e, resources, path))
        say(*(f"Note: {text}" for text in notes))
        say(f"Computed {outcome.computed:,} analyses, and reused {outcome.reused:,} stored ones.")
        print_closing(folder)
        audited = folder.summary()["answers"]["audited"].values()
        return not folder.summary()["analyses"]["failed"] and not any(a["failure"] for a in audited)

    with _resumable():
        if source is not None and sheet is None:
            return run_one(source, output, options)
        folder = StudyFolder(output)
        samples = _samples(source, sheet)
        run_samples(sheet or Path(), samples, folder, options, run_one)
    say("")
    print_samples_closing(folder)
    return bool((folder.table("samples")["failed"] == 0).all())


def benchmark_command(sources: list[Path], output: Path, options: Options) -> bool:
    """Run a benchmark. Returns whether no method failed."""
    from .benchmark import benchmark

    with _resumable(), collect_notes() as notes:
        scores = benchmark(sources, output, **options)
    say(*(f"Note: {text}" for text in notes))
    print_benchmark_closing(StudyFolder(output))
    return bool((scores["status"] == "done").all())


def script_command(folder: Path, pipeline: str, output: Path, subset: str | None) -> None:
    """Write a pipeline of a study as a script."""
    from .study import Study

    study = Study(folder)
    with collect_notes() as notes:
        counts = study.script(pipeline, output, subset=subset)
    say(*(f"Note: {text}" for text in notes))
    say(f"Script: {output}", f"It reads {counts}, a copy of the study's counts.")
    if study.summary.get("engine") != "library":
        say("It gives the result of --engine library, which differs from ours as under a new seed.")


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept: run the same command to resume.", file=sys.stderr)
        raise


def _samples(source: object, sheet: Path | None) -> list[Sample]:
    if sheet is None or source is not None:
        raise InputError("Give either one INPUT, or a sheet of them with --samples.")
    with collect_notes() as notes:
        samples = read_sheet(sheet)
    say(*(f"Note: {text}" for text in notes))
    return samples
