"""The Prefect flow of a study or a benchmark. Import it inside `prefect_connection`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Any

import httpx
from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled, Completed, Failed, State

from ...core.errors import note, printable
from ...core.study_folder import StudyFolder
from ..execution import Execution
from ..progress import Progress
from ..schedule import Batch
from ..workers.pool import Pool, StoppedError
from .artifacts import failures_of, publish, unlinked
from .following import followed

if TYPE_CHECKING:
    from ..rounds import Work

FLOW_NAMES = {kind: f"scsteady-{kind}" for kind in ("study", "benchmark")}


def run_flow(
    work: Work, rounds: Iterable[Execution], pool: Pool, progress: Progress, *, watched: bool
) -> None:
    """`conduct` the work as a new flow run. Cancelling that acts like Ctrl-C."""
    outcomes: list[BaseException | None] = []

    @flow(name=FLOW_NAMES[work.kind], flow_run_name="{study}", persist_result=False)
    def study_flow(study: str) -> State[Any]:
        try:
            conduct(work, rounds, pool, progress, watched=watched)
        except StoppedError:
            outcomes.append(KeyboardInterrupt())
            return Cancelled(message="Finished work is kept: run the same command to resume.")
        except Exception as error:
            outcomes.append(error)
            return Failed(message=str(error))
        outcomes.append(None)
        return final_state(work.folder) if watched else Completed()

    try:
        state = study_flow(work.folder.path.name, return_state=True)
    except httpx.HTTPError as error:
        if not outcomes:
            raise ChildProcessError(f"Prefect's server refused the run: {error}") from error
        note(f"Prefect's server was lost, so it does not show how this run ended ({error}).")
    if not outcomes:
        state.result()
    elif outcomes[0]:
        raise outcomes[0]


def conduct(
    work: Work, rounds: Iterable[Execution], pool: Pool, progress: Progress, *, watched: bool
) -> None:
    """Run each round's batches as tasks of the current flow run.

    If someone may be watching, the tables and the report are a task too, and artifacts follow.
    """
    registered: dict[str, tuple[Execution, Batch]] = {}

    @task(cache_policy=NO_CACHE, persist_result=False)
    def compute(key: str) -> State[Any]:
        """This thread only waits for a worker process."""
        execution, batch = registered[key]
        try:
            failures = [unlinked(text) for text in execution.run(batch)]
        except StoppedError:
            return Cancelled()
        logger = get_run_logger()
        logger.info("Steps: %s", ", ".join(step.name for step in batch.steps))
        for failure in failures:
            logger.error("%s", failure)
        return Failed(message="; ".join(failures)) if failures else Completed()

    for line in work.outline:
        get_run_logger().info("%s", unlinked(line))
    with followed(progress, on_cancel=pool.stop) if watched else nullcontext():
        try:
            for execution in rounds:
                futures = []
                # Batches that began while the server was starting get their tasks first.
                for batch in chain(list(execution.handed_out), execution.ready()):
                    registered[key := batch.steps[-1].key] = (execution, batch)
                    named = compute.with_options(task_run_name=_literal(batch.name))
                    futures.append(named.submit(key))
                for future in futures:
                    future.wait()
                execution.check()
        finally:
            pool.stop()
    if watched:
        work.folder.store.clear_scratch()
        name = "tables and report"
        task(name=name, task_run_name=name, cache_policy=NO_CACHE)(lambda: work.finish())()
        publish(work.folder)


def final_state(folder: StudyFolder) -> State[Any]:
    """Failed if any analysis of a finished folder is."""
    if n_failed := len(failures_of(folder)):
        return Failed(message=f"Finished, but {n_failed:,} failed. The artifacts name each.")
    return Completed(message=f"Report: {folder.report}")


def _literal(name: str) -> str:
    """Prefect formats run names, so braces must be doubled."""
    return printable(name).replace("{", "{{").replace("}", "}}")
