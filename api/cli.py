"""The command line. Heavy imports wait until a command runs, so that `--help` is quick."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from ..core.errors import AnalysisError, InputError, ThreadLimitError, printable
from ..flows.prefect.connection import server_starting_ahead
from ..flows.settings.options import BENCHMARK, DEMO, INSPECT, SHAPER, STUDY, Resources, unambiguous
from ..flows.settings.signatures import NamedOption, split_off, with_options

BROKEN, BAD_INPUT, FINISHED_WITH_FAILURES = 1, 2, 3
OUT_OF_MEMORY = (
    "There is not enough memory for this input. Ask for more, or use fewer cells or --workers. "
    "Finished work is kept."
)

app = typer.Typer(
    help="How much of your single-cell clusters and pseudotime survives the choice of pipeline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _option(help_text: str, metavar: str | None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False, **more)


_INPUT = typer.Argument(
    metavar="INPUT...",
    help="Raw counts: .h5ad, 10x, .rds, .loom, a table and more. Several are one study's batches.",
)
Input = Annotated[list[Path], _INPUT]
OptionalInput = Annotated[list[Path] | None, _INPUT]
Samples = Annotated[Path | None, _option("A sheet of datasets, in place of INPUT.", "FILE")]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The study folder.")]


def _as_flag(option: NamedOption) -> tuple[Any, Any]:
    """An option as typer declares it. The settings check its value, as they do for Python."""
    about, kind, metavar = option.about, option.kind, option.about.metavar
    if choices := get_args(kind) if get_origin(kind) is Literal else ():
        kind, metavar = str, "|".join(choices)
    elif about.is_path or about.commas:
        kind = Path if about.is_path else str
    help_text = f"{about.help} Can be repeated." if get_origin(kind) is list else about.help
    names = (f"--{name.replace('_', '-')}" for name in (option.name, about.alias) if name)
    parser = _number if kind is float else None
    return Annotated[kind | None, _option(help_text, metavar, *names, parser=parser)], None


def _number(text: str) -> float:
    try:
        return float(unambiguous(text))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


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
@with_options(DEMO, _as_flag)
def demo(output: Output = Path("scsteady-demo"), **options: Any) -> None:
    """Run a small study on a simulated differentiation with two fates."""
    with server_starting_ahead(output):
        from ..datasets import simulate
        from .commands import run_command

        adata = simulate("fork", n_cells=240, n_genes=800, depth=1.0)
        options |= {"time": "time", "subsets": {"mads": [1, 3], "gene_percents": [1, 10]}}
        _exit_after(run_command(adata, None, output, *split_off(Resources, options)))


@app.command()
@with_options(INSPECT, _as_flag)
def inspect(
    source: Input,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how an input is read."""
    from .terminal import input_facts, print_input

    facts = input_facts(source, **options)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print_input(facts)


@app.command()
@with_options(STUDY, _as_flag)
def plan(
    source: OptionalInput = None,
    samples: Samples = None,
    output: Annotated[
        Path | None,
        _option("An existing study, to count only what is left.", "DIR", "-o", "--output"),
    ] = None,
    **options: Any,
) -> None:
    """Show the grid, what is skipped, and the expected time, memory and disk."""
    from .commands import plan_command

    _exit_after(plan_command(source or None, samples, output, *split_off(Resources, options)))


@app.command()
@with_options(STUDY, _as_flag)
def run(
    output: Output, source: OptionalInput = None, samples: Samples = None, **options: Any
) -> None:
    """Run a study. The same command resumes or extends it."""
    with server_starting_ahead(output):
        from .commands import run_command

        _exit_after(run_command(source or None, samples, output, *split_off(Resources, options)))


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]) -> None:
    """Redraw the report and the figures from stored results."""
    from .report_command import report_command

    report_command(folder)


@app.command()
def script(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")],
    pipeline: Annotated[str, typer.Argument(metavar="PIPELINE", help="As none/log/pca/leiden.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A .py file.")],
    subset: Annotated[str | None, _option("By default, the most lenient one.", "NAME")] = None,
) -> None:
    """Write a pipeline as a script, in plain scanpy wherever that has the step."""
    from .commands import script_command

    script_command(folder, pipeline, output, subset)


@app.command()
@with_options(SHAPER, _as_flag)
def shaper(
    source: Input,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT", help="A .csv or .h5ad file.")
    ],
    published: Annotated[
        bool, typer.Option("--published", help="The paper's pipeline, not scshaper_plus.")
    ] = False,
    genes: Annotated[
        Path | None, _option("A .csv of the genes that change along it.", "FILE")
    ] = None,
    plot: Annotated[Path | None, _option("A .png, .pdf or .svg of its path.", "FILE")] = None,
    basis: Annotated[str | None, _option("The input's embedding to plot on.", "NAME")] = None,
    **options: Any,
) -> None:
    """Order cells along one line. --root and --time set only its direction."""
    from .shaper_command import shaper_command

    shaper_command(
        source, output, genes=genes, plot=plot, basis=basis, published=published, **options
    )


@app.command()
@with_options(BENCHMARK, _as_flag)
def benchmark(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder.")],
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT...", help="Counts with a known order.")
    ] = None,
    **options: Any,
) -> None:
    """Score trajectory methods against known truth. The same command resumes or extends it."""
    from .commands import benchmark_command

    _exit_after(benchmark_command(sources or [], output, options))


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


def _exit_after(clean: bool) -> None:
    raise typer.Exit(0 if clean else FINISHED_WITH_FAILURES)


def main() -> None:
    """The `scsteady` command."""
    gc.set_threshold(100_000)  # with the libraries loaded, each search for cycles is slow
    # Arrow's own allocator reserves a gigabyte, which a cap on the address space counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        app(prog_name="scsteady")
    except (InputError, AnalysisError, OSError, ThreadLimitError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else BROKEN)
    except MemoryError:
        print(f"Error: {OUT_OF_MEMORY}", file=sys.stderr)
        sys.exit(BROKEN)
