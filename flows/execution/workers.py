"""What a run needs from its workers, wherever they are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Protocol

from ...core.store import Record
from .process import Job

Outcome = Record | str  # a step's record, or why it failed


class StoppedError(Exception):
    """The run was stopped while a step was under way."""


class Workers(Protocol):
    n_tasks: int
    """How many of Prefect's tasks should be under way at once."""
    is_parallel: bool
    """Whether the run may use more than one CPU."""

    def run(self, jobs: Sequence[Job], failures: Mapping[str, str]) -> Iterator[Outcome]:
        """Each job's outcome, from one worker. `failures` has those of their inputs, by key."""

    def helpers(self) -> Executor:
        """What writes tables and draws figures for the command, once the steps have ended."""

    def stop(self) -> None:
        """End the steps that are under way, and start no more."""


def tasks_to_keep_busy(n_processes: int) -> int:
    """Tasks that wait for an upstream one hold a thread, so there must be more than processes.

    With many more, the matrices of later subsets would pile up on disk. `quick` has eight tasks for
    each subset.
    """
    return 2 * n_processes + 8


def in_order(
    jobs: Sequence[Job], failures: Mapping[str, str], run: Callable[[Job], Outcome]
) -> Iterator[Outcome]:
    """`run` each job, unless an input has failed. It then fails with that cause."""
    failures = dict(failures)
    for job in jobs:
        cause = next((failures[key] for key in job.inputs.values() if key in failures), None)
        if cause is None:
            outcome = run(job)
            if isinstance(outcome, Record):
                yield outcome
                continue
            cause = f"{job.name}: {outcome}"
        failures[job.key] = cause
        yield cause
