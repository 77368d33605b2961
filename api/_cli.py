"""The command line. Heavy imports wait until a command runs, so that `--help` is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .core.errors import AnalysisError, InputError, collect_notes

BROKEN, BAD_INPUT, FINISHED_WITH_FAILURES, INTERRUPTED = 1, 2, 3, 130

app = typer.Typer(
    help="How much of your single-cell clusters and pseudotime survives the choice of pipeline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _option(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


Input = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT", help="Raw counts: .h5ad, a 10x folder or .h5, or a delimited table."
    ),
]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The study folder.")]
Preset = Annotated[
    str | None, _option("The grid of pipelines; quick by default.", "quick|paper|full")
]
Config = Annotated[Path | None, _option("A study.toml. Options override it.", "FILE")]
Time = Annotated[str | None, _option("Each cell's time point.", "COLUMN")]
TimeOrder = Annotated[str | None, _option("The time labels, earliest first.", "A,B,C")]
Batch = Annotated[str | None, _option("Each cell's batch.", "COLUMN")]
Root = Annotated[str | None, _option("Where trajectories start.", "CELL|COLUMN=VALUE")]
Clusters = Annotated[str | None, _option("Your clusters, for methods that need some.", "COLUMN")]
Mito = Annotated[str | None, _option("Mitochondrial genes, or their share.", "PREFIX|COLUMN")]
Obs = Annotated[Path | None, _option("A table of cell annotations.", "FILE")]
Layer = Annotated[str | None, _option("The layer that holds the counts.", "NAME")]
GenesIn = Annotated[str | None, _option("Where a table has its genes.", "rows|columns")]
Seed = Annotated[int | None, _option("Seeds every random step; 0 by default.", "N")]
Workers = Annotated[int | None, _option("Processes; by default, one per CPU.", "N")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"scsteady {version('scsteady')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(output: Output = Path("scsteady-demo"), workers: Workers = None) -> None:
    """Run a small study on a simulated differentiation with two fates."""
    from .datasets import simulate

    adata = simulate("fork", n_cells=240, n_genes=800, signal=0.7, depth=1.0)
    subsets = {"mads": [1, 3], "gene_percents": [1, 10]}
    _run(adata, output, workers, {"time": "time", "subsets": subsets})


@app.command()
def inspect(
    source: Input,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
) -> None:
    """Show how an input is read."""
    from ._terminal import input_facts, print_input

    facts = input_facts(source, obs=obs, layer=layer, genes_in=genes_in)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print_input(facts)


@app.command()
def plan(
    context: typer.Context,
    source: Input,
    output: Annotated[
        Path | None,
        _option("An existing study, to count only what is left.", "DIR", "-o", "--output"),
    ] = None,
    preset: Preset = None,
    config: Config = None,
    time: Time = None,
    time_order: TimeOrder = None,
    batch: Batch = None,
    root: Root = None,
    clusters: Clusters = None,
    mito: Mito = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    seed: Seed = None,
    workers: Workers = None,
) -> None:
    """Show the grid, what is skipped, and the expected time, memory and disk."""
    _show_plan(source, output, workers, _settings_among(context), detailed=True)


@app.command()
def run(
    context: typer.Context,
    source: Input,
    output: Output,
    preset: Preset = None,
    config: Config = None,
    time: Time = None,
    time_order: TimeOrder = None,
    batch: Batch = None,
    root: Root = None,
    clusters: Clusters = None,
    mito: Mito = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    seed: Seed = None,
    workers: Workers = None,
) -> None:
    """Run a study. The same command resumes or extends it."""
    _run(source, output, workers, _settings_among(context))


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]) -> None:
    """Redraw the report and the figures from stored results."""
    from ._terminal import print_closing
    from .core.study_folder import StudyFolder
    from .reports.page import write_report

    study = StudyFolder(folder)
    study.summary()
    with study.locked():
        write_report(study)
    print_closing(study)


@app.command()
def methods() -> None:
    """List the plug-ins, with their parameters and needs."""
    from ._method_list import print_methods

    print_methods()


def _settings_among(context: typer.Context) -> dict[str, Any]:
    return {k: v for k, v in context.params.items() if k not in ("source", "output", "workers")}


def _show_plan(
    source: Any,
    output: Path | None,
    workers: int | None,
    options: dict[str, Any],
    *,
    detailed: bool,
) -> tuple[Any, list[str]]:
    from ._terminal import print_plan
    from .flows.plan import make_plan, read_dataset
    from .flows.settings import Settings

    settings = Settings.resolve(**options)
    with collect_notes() as notes:
        study_plan = make_plan(read_dataset(source, settings)[0], settings)
    print_plan(study_plan, notes, output, workers, detailed=detailed)
    return study_plan, notes


def _run(source: Any, output: Path, workers: int | None, options: dict[str, Any]) -> None:
    try:
        from ._terminal import print_closing
        from .core.study_folder import StudyFolder
        from .flows.runner import run_study

        study_plan, notes = _show_plan(source, output, workers, options, detailed=False)
        folder = StudyFolder(output)
        outcome = run_study(study_plan, folder, notes=notes, workers=workers, progress=True)
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept: run the same command to resume.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(f"Computed {outcome.computed:,} analyses, and reused {outcome.reused:,} stored ones.")
    print_closing(folder)
    if folder.summary()["analyses"]["failed"]:
        raise typer.Exit(FINISHED_WITH_FAILURES)


def main() -> None:
    """The `scsteady` command."""
    try:
        app(prog_name="scsteady")
    except (InputError, AnalysisError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else BROKEN)
