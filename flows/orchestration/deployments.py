"""The study and the benchmark as Prefect flows with typed parameters."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from prefect import flow
from prefect.client.orchestration import get_client
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Failed, State

from ...core.errors import AnalysisError, InputError, StorageError, printable
from ...core.study_folder import StudyFolder
from ..benchmark.entry import score_methods
from ..plan import plan_study
from ..resources import Resources
from ..runner import run_study
from .own_server import NO_TELEMETRY
from .study_flow import FLOW_NAMES, final_state


def _folder_name() -> str:
    return printable(Path(flow_run.parameters["output"]).name) or "study"


@flow(name=FLOW_NAMES["study"], flow_run_name=_folder_name, persist_result=False)
def study(
    input: str,
    output: str,
    preset: Literal["quick", "paper", "full"] | None = None,
    config: str = "",
    time: str = "",
    time_order: list[str] | None = None,
    batch: str = "",
    root: str = "",
    clusters: str = "",
    compare: list[str] | None = None,
    embedding: str = "",
    mito: str = "",
    obs: str = "",
    layer: str = "",
    genes_in: Literal["rows", "columns"] | None = None,
    normalised: bool = False,
    min_counts: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str = "",
    time_limit: float | None = None,
) -> State[Any]:
    """Run, resume or extend a study, as `scsteady run` does.

    Args:
        input: The counts, as a path on the machine that runs the study.
        output: The study folder.
        preset: The grid of pipelines; quick by default.
        config: The path of a study.toml. The other parameters override it.
        time: The column with each cell's time point.
        time_order: The time labels, earliest first.
        batch: The column with each cell's batch.
        root: Where trajectories start, as a cell's name or COLUMN=VALUE.
        clusters: The column with your clusters, for methods that need some.
        compare: Columns with your own clusters or pseudotime.
        embedding: The name of your embedding, to join the grid.
        mito: The prefix of mitochondrial genes, or a column with their share.
        obs: The path of a table of cell annotations.
        layer: The layer that holds the counts.
        genes_in: Where a table has its genes.
        normalised: Take TPM or log values, and skip the steps that need counts.
        min_counts: Leave out barcodes with fewer counts.
        seed: Seeds every random step; 0 by default.
        workers: The number of processes; by default, what the CPUs and memory allow.
        scheduler: The address of a Dask cluster to run on.
        time_limit: The seconds after which a step counts as hung.
    """

    def run(options: dict[str, Any], folder: StudyFolder, resources: Resources) -> None:
        run_study(plan_study(options.pop("input"), options), folder, resources)

    return _deployed(run, locals())


@flow(name=FLOW_NAMES["benchmark"], flow_run_name=_folder_name, persist_result=False)
def benchmark(
    output: str,
    inputs: list[str] | None = None,
    truth: str = "",
    truth_order: list[str] | None = None,
    methods: list[str] | None = None,
    curves: bool = False,
    true_genes: str = "",
    study_key: str = "",
    seeds: int = 1,
    config: str = "",
    time: str = "",
    time_order: list[str] | None = None,
    root: str = "",
    clusters: str = "",
    obs: str = "",
    layer: str = "",
    genes_in: Literal["rows", "columns"] | None = None,
    normalised: bool = False,
    min_counts: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str = "",
    time_limit: float | None = None,
) -> State[Any]:
    """Score trajectory methods against known truth, as `scsteady benchmark` does.

    Parameters without a description are those of the study.

    Args:
        output: The folder for the scores and the page.
        inputs: Counts with a known order, as paths on the machine that runs the benchmark.
        truth: The column with each cell's true position.
        truth_order: Its labels, earliest first.
        methods: Method names or pipeline ids.
        curves: Run scShaper's parameter study, in place of the inputs.
        true_genes: The column that marks the genes that change.
        study_key: The key of uns that names a dataset's study.
        seeds: How many seeds to run.
    """

    def run(options: dict[str, Any], folder: StudyFolder, resources: Resources) -> None:
        score_methods(options.pop("inputs", None), folder, resources, **options)

    return _deployed(run, locals())


def deployments(name: str, work_pool: str | None) -> list[RunnerDeployment]:
    """Both flows, found by their module so that any machine with scsteady can run them."""
    return [
        RunnerDeployment.from_flow(
            each,
            name,
            entrypoint_type=EntrypointType.MODULE_PATH,
            work_pool_name=work_pool,
            job_variables={"env": NO_TELEMETRY} if work_pool else None,
        )
        for each in (study, benchmark)
    ]


def register(offered: Sequence[RunnerDeployment], work_pool: str) -> None:
    """Hand the deployments to an existing work pool."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(work_pool)
        except ObjectNotFound:
            raise InputError(
                f"The server has no work pool {work_pool!r}. Create it with `prefect work-pool "
                "create --type process NAME`."
            ) from None
    for deployment in offered:
        deployment.apply()


def _deployed(run: Callable[..., None], parameters: dict[str, Any]) -> State[Any]:
    # A form sends an empty field or an unticked box for what is not given.
    options = {
        name: value
        for name, value in parameters.items()
        if not (value is None or value is False or value is run or value in ("", []))
    }
    print(f"{_folder_name()}: started.", flush=True)
    try:
        if not {"output", *parameters.keys() & {"input"}} <= options.keys():
            raise InputError("A path is empty. Fill in the input and the output.")
        folder = StudyFolder(options.pop("output"))
        where = {name: options.pop(name, None) for name in ("workers", "scheduler", "time_limit")}
        run(options, folder, Resources(**where, progress=False, deployed=True))
    except (InputError, AnalysisError, StorageError) as error:
        state: State[Any] = Failed(message=printable(str(error)))
    else:
        state = final_state(folder)
    print(f"{_folder_name()}: {state.name}. {state.message}", flush=True)
    return state
