"""The command line. Heavy imports wait until a command runs, so that `--help` is quick."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import AnalysisError, InputError, printable
from ..flows.resources import Resources

BROKEN, BAD_INPUT, FINISHED_WITH_FAILURES = 1, 2, 3

app = typer.Typer(
    help="How much of your single-cell clusters and pseudotime survives the choice of pipeline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _option(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


_INPUT = typer.Argument(
    metavar="INPUT", help="Raw counts: .h5ad, 10x, .loom, .parquet or a delimited table."
)
Input = Annotated[Path, _INPUT]
OptionalInput = Annotated[Path | None, _INPUT]
Samples = Annotated[Path | None, _option("A sheet of datasets, in place of INPUT.", "FILE")]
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
Compare = Annotated[
    list[str] | None, _option("Your clusters or pseudotime. Can be repeated.", "COLUMN")
]
Embedding = Annotated[str | None, _option("Your embedding, to join the grid.", "NAME")]
Obs = Annotated[Path | None, _option("A table of cell annotations.", "FILE")]
Layer = Annotated[str | None, _option("The layer that holds the counts.", "NAME")]
GenesIn = Annotated[str | None, _option("Where a table has its genes.", "rows|columns")]
Seed = Annotated[int | None, _option("Seeds every random step; 0 by default.", "N")]
Normalised = Annotated[
    bool | None,
    typer.Option(
        "--normalised", "--normalized", help="Take TPM or log values; skip what needs counts."
    ),
]
MinCounts = Annotated[float | None, _option("Leave out barcodes with fewer counts.", "N")]
Workers = Annotated[int | None, _option("Processes; by default, what CPUs and memory allow.", "N")]
Scheduler = Annotated[str | None, _option("A Dask cluster to compute on.", "ADDRESS")]
TimeLimit = Annotated[float | None, _option("When a step counts as hung.", "SECONDS")]
_RESOURCES = ("workers", "scheduler", "time_limit")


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
    from ..datasets import simulate
    from .commands import run_command

    adata = simulate("fork", n_cells=240, n_genes=800, signal=0.7, depth=1.0)
    subsets = {"mads": [1, 3], "gene_percents": [1, 10]}
    options = {"time": "time", "subsets": subsets}
    _exit_after(run_command(adata, None, output, Resources(workers=workers), options))


@app.command()
def inspect(
    source: Input,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    normalised: Normalised = None,
    min_counts: MinCounts = None,
) -> None:
    """Show how an input is read."""
    from .terminal import input_facts, print_input

    facts = input_facts(
        source,
        obs=obs,
        layer=layer,
        genes_in=genes_in,
        normalised=normalised,
        min_counts=min_counts,
    )
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print_input(facts)


@app.command()
def plan(
    context: typer.Context,
    source: OptionalInput = None,
    samples: Samples = None,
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
    compare: Compare = None,
    embedding: Embedding = None,
    mito: Mito = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    normalised: Normalised = None,
    min_counts: MinCounts = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    time_limit: TimeLimit = None,
) -> None:
    """Show the grid, what is skipped, and the expected time, memory and disk."""
    from .commands import plan_command

    _exit_after(plan_command(source, samples, output, *_split_options(context)))


@app.command()
def run(
    context: typer.Context,
    output: Output,
    source: OptionalInput = None,
    samples: Samples = None,
    preset: Preset = None,
    config: Config = None,
    time: Time = None,
    time_order: TimeOrder = None,
    batch: Batch = None,
    root: Root = None,
    clusters: Clusters = None,
    compare: Compare = None,
    embedding: Embedding = None,
    mito: Mito = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    normalised: Normalised = None,
    min_counts: MinCounts = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run a study. The same command resumes or extends it."""
    from .commands import run_command

    _exit_after(run_command(source, samples, output, *_split_options(context)))


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]) -> None:
    """Redraw the report and the figures from stored results."""
    from .commands import report_command

    report_command(folder)


@app.command()
def shaper(
    source: Input,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT", help="A .csv or .h5ad file.")
    ],
    published: Annotated[
        bool, typer.Option("--published", help="The paper's pipeline, not scshaper_plus.")
    ] = False,
    root: Root = None,
    time: Time = None,
    time_order: TimeOrder = None,
    genes: Annotated[
        Path | None, _option("A .csv of the genes that change along it.", "FILE")
    ] = None,
    plot: Annotated[Path | None, _option("A .png, .pdf or .svg of its path.", "FILE")] = None,
    basis: Annotated[str | None, _option("The input's embedding to plot on.", "NAME")] = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    normalised: Normalised = None,
    min_counts: MinCounts = None,
    seed: Seed = None,
) -> None:
    """Order cells along one line. --root and --time set only its direction."""
    from .shaper_command import shaper_command

    shaper_command(
        source,
        output,
        genes=genes,
        plot=plot,
        basis=basis,
        obs=obs,
        genes_in=genes_in,
        published=published,
        root=root,
        time=time,
        time_order=time_order,
        layer=layer,
        normalised=normalised,
        min_counts=min_counts,
        seed=seed,
    )


@app.command()
def benchmark(
    context: typer.Context,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder.")],
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT...", help="Counts with a known order.")
    ] = None,
    truth: Annotated[str | None, _option("Each cell's true position.", "COLUMN")] = None,
    truth_order: Annotated[str | None, _option("Its labels, earliest first.", "A,B,C")] = None,
    methods: Annotated[str | None, _option("Method names or pipeline ids.", "A,B")] = None,
    curves: Annotated[
        bool, typer.Option("--curves", help="scShaper's parameter study, in place of INPUT.")
    ] = False,
    true_genes: Annotated[str | None, _option("Marks the genes that change.", "COLUMN")] = None,
    study_key: Annotated[str | None, _option("The key of uns that names a study.", "KEY")] = None,
    seeds: Annotated[int, typer.Option(help="How many seeds to run.", metavar="N")] = 1,
    config: Config = None,
    time: Time = None,
    time_order: TimeOrder = None,
    root: Root = None,
    clusters: Clusters = None,
    obs: Obs = None,
    layer: Layer = None,
    genes_in: GenesIn = None,
    normalised: Normalised = None,
    min_counts: MinCounts = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    time_limit: TimeLimit = None,
) -> None:
    """Score trajectory methods against known truth. The same command resumes or extends it."""
    from .commands import benchmark_command

    options = {name: value for name, value in context.params.items() if name != "sources"}
    _exit_after(benchmark_command(sources or [], options))


@app.command()
def serve(
    name: Annotated[str, typer.Option(help="The deployments' name.", metavar="TEXT")] = "default",
    port: Annotated[int, typer.Option(help="Of our own server; 0 for any.", metavar="N")] = 4200,
    home: Annotated[
        Path, typer.Option(help="Where our own server keeps its history.", metavar="DIR")
    ] = Path("~/.scsteady"),
    work_pool: Annotated[
        str | None, _option("Leave the runs to this pool's workers, and exit.", "NAME")
    ] = None,
) -> None:
    """Offer the study and the benchmark as Prefect deployments, with a server if none is set."""
    from ..flows.orchestration import serving
    from .printing import say

    serving.serve(name=name, port=port, home=home, work_pool=work_pool, tell=say)


@app.command()
def methods() -> None:
    """List the plug-ins, with their parameters and needs."""
    from .method_list import print_methods

    print_methods()


def _split_options(context: typer.Context) -> tuple[Resources, dict[str, Any]]:
    """Where to compute, and the study's settings."""
    given, others = context.params, ("source", "samples", "output", *_RESOURCES)
    settings = {name: value for name, value in given.items() if name not in others and value != ()}
    return Resources(**{name: given[name] for name in _RESOURCES}), settings


def _exit_after(clean: bool) -> None:
    raise typer.Exit(0 if clean else FINISHED_WITH_FAILURES)


def main() -> None:
    """The `scsteady` command."""
    gc.set_threshold(100_000)  # with the libraries loaded, each search for cycles is slow
    try:
        app(prog_name="scsteady")
    except (InputError, AnalysisError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else BROKEN)
