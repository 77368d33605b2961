"""What the flows have in common: a run's name, its progress, and the state that it ends in."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any

from prefect import get_run_logger
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed, State

from ...core.errors import printable
from ...core.study_folder import StudyFolder
from ..execution.workers import StoppedError
from .artifacts import failures_of, publish, unlinked
from .flow_run import FlowRun
from .following import followed


def folder_name() -> str:
    return printable(flow_run.parameters["run"].folder.path.name)


def reporting[AnyPlan](
    job: Callable[[FlowRun[AnyPlan]], None],
) -> Callable[[FlowRun[AnyPlan]], State[Any]]:
    """Tell the server how a job goes. The run keeps its own outcome, as the server may be lost."""

    @wraps(job)
    def reported(run: FlowRun[AnyPlan]) -> State[Any]:
        state: State[Any]
        try:
            with (
                followed(run.progress, on_cancel=run.workers.stop)
                if run.is_watched
                else nullcontext()
            ):
                job(run)
            if run.is_watched:
                publish(run.folder)
        except StoppedError:
            run.error = KeyboardInterrupt()
            state = Cancelled(message="Finished work is kept: run the same command to resume.")
        except Exception as error:
            run.error, state = error, Failed(message=printable(str(error)))
        else:
            state = final_state(run.folder) if run.is_watched else Completed()
        run.has_ended = True
        return state

    return reported


def final_state(folder: StudyFolder) -> State[Any]:
    """Failed if any analysis of a finished folder is."""
    if n_failed := len(failures_of(folder)):
        return Failed(message=f"Finished, but {n_failed:,} failed. The artifacts name each.")
    return Completed(message=f"Report: {folder.report}")


def log(*lines: str) -> None:
    for line in lines:
        get_run_logger().info("%s", unlinked(line))
