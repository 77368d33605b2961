"""Computing on an existing Dask cluster that shares the study's folder.

No task names a worker. So Dask places the tasks, moves those of a lost worker, and sees a queue
that an adaptive cluster can scale to.
"""

import platform
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker

from ...core.errors import AnalysisError, InputError, StorageError
from ...core.files import partial_beside
from ...core.in_place import InPlace
from ...core.steps import library_version
from ...core.store import NETWORK_DELAY, Record, Store
from . import on_dask
from .admission import Requirements, processes_on
from .process import Job, stored_record
from .workers import Outcome, StoppedError, in_order, tasks_to_keep_busy

_CONNECT_SECONDS = 10
_PATIENCE = 3600  # a batch system's queue can be slow to give a first or a new worker
_MOST_TASKS = 256  # each is a thread of the command that waits


@contextmanager
def cluster_workers(
    address: str, study: Path, *, libraries: Sequence[str], memory: float, most: int | None
) -> Iterator[ClusterWorkers]:
    """Connect, and check the workers. Each step needs `memory`, and `most` may run at once."""
    with ExitStack() as stack:
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Give its address, such as "
                "tcp://node1:8786, or leave out --scheduler."
            ) from None
        stack.callback(client.close, timeout=2)
        token = partial_beside(study / "store" / "token")
        token.touch()
        stack.callback(token.unlink, missing_ok=True)
        versions = {name: library_version(name) for name in libraries}
        python = ".".join(platform.python_version_tuple()[:2])
        yield ClusterWorkers(client, Requirements(versions, python, study, token, memory), most)


class ClusterWorkers:
    """Hands each group of steps to Dask as one task."""

    is_parallel = True

    def __init__(self, client: Client, requirements: Requirements, most: int | None) -> None:
        self.n_tasks = tasks_to_keep_busy(most) if most else _MOST_TASKS
        self._client, self._requirements = client, requirements
        self._store = Store(requirements.study, NETWORK_DELAY)
        self._room = threading.Semaphore(most or _MOST_TASKS)
        self._order, self._stopped = count(), threading.Event()
        self._last_seen = self._last_asked = time.monotonic()

    def check_workers(self) -> int:
        """Refuse an unfit worker. Returns how many there are."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        for address, worker in workers.items():
            with suppress(OSError, KeyError):  # it has just left
                self._requirements.check(address, partial(self._call_on, address))
            processes_on(
                address, worker["nthreads"], worker["memory_limit"], self._requirements.memory
            )
        return len(workers)

    def run(self, jobs: Sequence[Job], failures: Mapping[str, str]) -> Iterator[Outcome]:
        try:
            with self._room:
                outcomes = self._result(self._submit(jobs, failures))
            for job, outcome in zip(jobs, outcomes, strict=True):
                if isinstance(outcome, Record):
                    self._store.wait_for(job.key)
                yield outcome
        except KilledWorker:
            store, cause = self._store, "workers of the cluster kept leaving while they ran it"
            yield from in_order(jobs, failures, lambda job: stored_record(store, job) or cause)
        except StoppedError, InputError, AnalysisError, StorageError:
            raise
        except Exception as error:
            if self._client.status == "running":
                with suppress(OSError):
                    self.check_workers()  # one that joined late may be unable to load scsteady
            raise _lost(error) from error

    def helpers(self) -> Executor:
        """The cluster is let go, so that it may shrink."""
        self.stop()
        return InPlace()

    def stop(self) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            with suppress(Exception):  # children that this misses end once they are idle
                self._client.run(on_dask.release, self._requirements.token, callback_timeout=3)

    def _submit(self, jobs: Sequence[Job], failures: Mapping[str, str]) -> Future:
        if self._stopped.is_set():
            raise StoppedError
        # In one partial, which Dask does not search for futures and keys.
        work = partial(on_dask.run_jobs, self._requirements, jobs, failures)
        return self._client.submit(
            work, key=f"scsteady-{uuid.uuid4().hex}", priority=-next(self._order)
        )

    def _result(self, future: Future) -> list[Outcome]:
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        try:
            while not finished.wait(0.5) and not self._stopped.is_set():
                self._require_workers()
            if self._stopped.is_set():
                raise StoppedError
            return future.result()
        finally:
            future.release()

    def _require_workers(self) -> None:
        """Give up on a cluster that stays empty. It is asked once a minute."""
        if (now := time.monotonic()) - self._last_asked > _PATIENCE / 60:
            self._last_asked = now
            if self._client.nthreads():
                self._last_seen = now
            elif now - self._last_seen > _PATIENCE:
                raise _lost("it has had no worker for an hour")

    def _call_on(self, address: str, function: Callable[..., Any], *arguments: object) -> Any:
        answer = self._client.run(function, *arguments, workers=[address], on_error="return")[
            address
        ]
        if isinstance(answer, OSError):
            raise answer
        return None if isinstance(answer, Exception) else answer


def _lost(cause: object) -> AnalysisError:
    return AnalysisError(
        f"The Dask cluster was lost ({cause}). Finished work is kept: run the same command to "
        "resume."
    )
