"""Worker processes. Each has its own executor, so that one dying fails only its own step."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import loky

from ..core.store import Record
from . import worker

# One thread each: the grid is the parallelism, and results then never depend on a thread count.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "PJRT_NPROC",
    ),
    "1",
)
# Loading JAX or a large matrix is no leak, and loky would restart the worker over it.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class StoppedError(Exception):
    """The run was stopped while a step was under way."""


class Worker:
    """One process, started on first use and again after a crash."""

    def __init__(self, study: Path) -> None:
        self._study = study
        self._executor: loky.ProcessPoolExecutor | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, job: worker.Job) -> Record | str:
        """The step's record, or why it failed."""
        with self._lock:
            if self._stopped:
                raise StoppedError
            if self._executor is None:
                log = self._study / "logs" / "workers.log"
                log.parent.mkdir(exist_ok=True)
                self._executor = loky.ProcessPoolExecutor(
                    1, initializer=worker.start, initargs=(os.getpid(), log), env=_ENVIRONMENT
                )
            executor = self._executor
        try:
            return executor.submit(worker.run, self._study, job).result()
        except Exception as error:
            self._kill()
            if self._stopped:
                raise StoppedError from None
            if isinstance(error, loky.process_executor.TerminatedWorkerError):
                return "its worker process crashed or was killed, perhaps for lack of memory"
            return f"it could not be sent to a worker: {error}"

    def stop(self) -> None:
        self._stopped = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)


class Pool:
    """A fixed number of workers, lent out one at a time."""

    def __init__(self, study: Path, size: int) -> None:
        self.size = size
        self._workers = [Worker(study) for _ in range(size)]
        # Last in, first out: a small job keeps to the workers that are already warm.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for idle in self._workers:
            self._idle.put(idle)

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        borrowed = self._idle.get()
        try:
            yield borrowed
        finally:
            self._idle.put(borrowed)

    def stop(self) -> None:
        for each in self._workers:
            each.stop()
