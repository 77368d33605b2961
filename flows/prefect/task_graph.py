"""Groups of steps as Prefect tasks, each with the tasks that give its inputs as dependencies."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import cloudpickle
from prefect import allow_failure, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.states import Cancelled, Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from ...core.errors import printable
from ...core.steps import Step
from ...core.store import Record
from ..execution.process import Job, refuse
from ..execution.workers import StoppedError
from ..planning.step_groups import StepGroup
from .flow_run import FlowRun
from .redaction import for_server

_LEAST_TIME_LIMIT = 1800
_TIMES_EXPECTED = 50
_MOST_SHOWN = 1000  # of the tasks before the last one. The server limits the size of an event.


@task(name="scsteady-task", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def _named_task(name: str, work: Callable[[], Any]) -> Any:
    return work()


class TaskGraph:
    """The tasks of one flow run. Prefect starts each when those upstream of it have ended."""

    def __init__(self, run: FlowRun[Any]) -> None:
        self._run, self._outcomes = run, run.outcomes
        self._task_of: dict[str, PrefectFuture[Any]] = {}  # by the key of each of its steps
        self._last_tasks: dict[PrefectFuture[Any], None] = {}  # that no other depends on
        self._readers: Counter[str] = Counter()  # the tasks that still need each scratch value
        self._lock = threading.Lock()
        self._error: BaseException | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Tasks may `start` within the block. It ends when all of them have."""
        with ThreadPoolTaskRunner[Any](self._run.workers.n_tasks) as self._runner:
            try:
                yield
                self._wait(self._task_of.values())
            except BaseException:
                self._run.workers.stop()  # the runner waits for its threads
                raise

    def start(self, groups: Sequence[StepGroup]) -> None:
        """A task per group. A failed step fails its task and its readers, and stops nothing."""
        for step in (step for group in groups for step in _inputs_of(group)):
            if step.scratch:
                with self._lock:
                    self._readers[step.key] += 1
            elif step.compute is None and not self._outcomes.record(step):
                self._outcomes.store.save(step.key, step.value, Record())
                self._outcomes.records[step.key] = Record()
        for group in groups:
            self._submit(group)

    def wait_for(self, steps: Iterable[Step]) -> None:
        """Return when each of these has been tried, if it is to be."""
        self._wait(self._task_of[step.key] for step in steps if step.key in self._task_of)

    def _wait(self, futures: Iterable[PrefectFuture[Any]]) -> None:
        for future in dict.fromkeys(futures):
            future.wait()
            if self._error:
                raise self._error
            if future.state.is_crashed() or not future.state.is_final():
                raise ChildProcessError(f"A task of Prefect's broke: {future.state.message}")

    def finish(self, name: str, work: Callable[[], None]) -> None:
        """Run a last task in this process, after all the others."""
        ended = list(self._last_tasks)[-_MOST_SHOWN:]
        wait_for = [allow_failure(future) for future in ended]
        last = partial(self._run_last, work)
        state = _named_task(name, last, wait_for=wait_for, return_state=True)
        if self._error:
            raise self._error
        state.result()  # raises if Prefect itself broke

    def _submit(self, group: StepGroup) -> None:
        keys = (step.key for step in _inputs_of(group))
        upstream = dict.fromkeys(self._task_of[key] for key in keys if key in self._task_of)
        parameters = {"name": printable(group.name), "work": partial(self._run_group, group)}
        wait_for: list[Any] = [allow_failure(each) for each in upstream]
        future = self._runner.submit(_named_task, parameters, wait_for)
        self._task_of |= {step.key: future for step in group.steps}
        for each in upstream:
            self._last_tasks.pop(each, None)
        self._last_tasks[future] = None

    def _run_last(self, work: Callable[[], None]) -> State[Any]:
        try:
            work()
        except Exception as error:
            return self._stopped_by(error)
        self._run.workers.stop()
        return Completed()

    def _stopped_by(self, error: Exception) -> State[Any]:
        """Keep the error from Prefect, which would send all of its text to the server."""
        self._error = self._error or error
        self._run.workers.stop()
        if isinstance(error, StoppedError):
            return Cancelled()
        return Failed(message=for_server(str(error)))

    def _run_group(self, group: StepGroup) -> State[Any]:
        try:
            causes = self._run_steps(group)
        except Exception as error:  # such as a full disk: no other task can succeed either
            return self._stopped_by(error)
        logger = get_run_logger()
        logger.info("Steps: %s", for_server(", ".join(step.name for step in group.steps)))
        for cause in causes:
            logger.error("%s", cause)
        return Failed(message="; ".join(causes)) if causes else Completed()

    def _run_steps(self, group: StepGroup) -> list[str]:
        """Have a worker run the steps, and record how they went. Returns the causes of failure."""
        failures, progress, inputs = self._outcomes.failures, self._run.progress, _inputs_of(group)
        jobs = [self._job(step) for step in group.steps]
        known = {step.key: failures[step.key] for step in inputs if step.key in failures}
        for step, outcome in zip(group.steps, self._run.workers.run(jobs, known), strict=True):
            with self._lock:
                if isinstance(outcome, Record):
                    self._outcomes.records[step.key] = outcome
                else:
                    failures[step.key] = outcome
                    progress.warn(outcome)
                progress.advance(step.seconds)
        for key in (step.key for step in inputs if step.scratch):
            with self._lock:
                self._readers[key] -= 1
                if not self._readers[key]:
                    self._outcomes.store.discard(key)
        return list(
            dict.fromkeys(for_server(failures[s.key]) for s in group.steps if s.key in failures)
        )

    def _job(self, step: Step) -> Job:
        limit = self._run.resources.time_limit or max(
            _LEAST_TIME_LIMIT, _TIMES_EXPECTED * step.seconds
        )
        keys = {role: parent.key for role, parent in step.inputs.items()}
        try:
            compute = cloudpickle.dumps(step.compute)
        except Exception as error:  # that is this step's failure, and no other's
            compute = cloudpickle.dumps(
                partial(refuse, f"it could not be sent to a worker: {error}")
            )
        return Job(step.name, step.identity, step.key, compute, keys, step.scratch, limit)


def _inputs_of(group: StepGroup) -> list[Step]:
    return list({p.key: p for step in group.steps for p in step.inputs.values()}.values())
