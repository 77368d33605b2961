"""Worker processes. Each has its own executor, so that one dying fails only its own step."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import Any

import cloudpickle
import loky

from ...core.errors import StorageError
from ...core.in_place import InPlace
from . import process
from .workers import Outcome, StoppedError, in_order, tasks_to_keep_busy

# One thread each: the grid is the parallelism, and results then never depend on a thread count.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "PJRT_NPROC",
        "SCANPY_N_JOBS",  # its search among many cells fails if it asks numba for more
    ),
    "1",
)
_ENVIRONMENT = _ONE_THREAD | {
    # Loading JAX or a large matrix is no leak, and loky would restart the worker over it.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # glibc otherwise hands working arrays back to the system, and pays for fresh pages each time.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
}
_MOST_HELPERS = 6


class LocalWorkers:
    """A fixed number of processes on this machine. `delay` is that of the `Store`."""

    def __init__(
        self, study: Path, size: int, idle_seconds: float | None = None, delay: float = 0.0
    ) -> None:
        self.n_tasks, self.is_parallel = tasks_to_keep_busy(size), size > 1
        self._processes = [_Process(study, idle_seconds, delay) for _ in range(size)]
        # Last in, first out: a small job keeps to the processes that are already warm.
        self._idle: LifoQueue[_Process] = LifoQueue()
        for each in self._processes:
            self._idle.put(each)

    def warm_up(self, n_processes: int) -> None:
        """Start the processes that will be lent out first."""
        for each in self._processes[::-1][:n_processes]:
            each.submit(process.warm_up)

    def run(self, jobs: Sequence[process.Job], failures: Mapping[str, str]) -> Iterator[Outcome]:
        borrowed = self._idle.get()
        try:
            yield from in_order(jobs, failures, borrowed.run)
        finally:
            self._idle.put(borrowed)

    def helpers(self) -> Executor:
        """The same processes, for drawing and writing. A single one would be a second CPU."""
        if not self.is_parallel:
            return InPlace()
        for each in self._processes[::-1][:_MOST_HELPERS]:
            try:
                each.submit(process.load_drawing)
            except loky.BrokenProcessPool:  # it died while it was idle, and starts again
                each.kill()
        return _Helpers(self._idle, min(len(self._processes), _MOST_HELPERS))

    def stop(self) -> None:
        for each in self._processes:
            each.is_stopped = True
        for each in self._processes:
            each.kill()


class _Helpers(ThreadPoolExecutor):
    """Each thread hands its call to an idle process."""

    def __init__(self, idle: LifoQueue[_Process], size: int) -> None:
        super().__init__(size)
        self._idle = idle

    def submit[T](self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        # Now, since the caller goes on using these objects, and pickling one that changes fails.
        return super().submit(self._call, cloudpickle.dumps(partial(function, *args, **kwargs)))

    def _call(self, work: bytes) -> Any:
        borrowed = self._idle.get()
        try:
            return borrowed.submit(process.call, work).result()
        except loky.BrokenProcessPool as error:
            raise ChildProcessError(
                "A worker was killed while it wrote the tables or the report, perhaps for lack of "
                "memory. Finished work is kept: run the same command again, or with --workers 1."
            ) from error
        finally:
            self._idle.put(borrowed)


class _Process:
    """Started on first use, and again after a crash or `idle_seconds` without work."""

    def __init__(self, study: Path, idle_seconds: float | None, delay: float) -> None:
        self.is_stopped = False
        self._study, self._idle_seconds, self._delay = study, idle_seconds, delay
        # The command turns proxies off to reach its server. A step that downloads needs them.
        bypass = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
        self._environment = _ENVIRONMENT | {"no_proxy": bypass}
        self._executor: loky.ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        with self._lock:
            if self.is_stopped:
                raise StoppedError
            self._executor = self._executor or loky.ProcessPoolExecutor(
                1,
                timeout=self._idle_seconds,
                initializer=process.start,
                initargs=(os.getpid(), self._study / "logs" / "workers.log"),
                env=self._environment,
            )
            return self._executor.submit(function, *arguments)

    def run(self, job: process.Job) -> Outcome:
        started = time.monotonic()
        try:
            return self.submit(process.run, self._study, job, self._delay).result()
        except StorageError:
            raise
        except Exception as error:
            self.kill()
            if self.is_stopped:
                raise StoppedError from None
            if not isinstance(error, loky.process_executor.TerminatedWorkerError):
                return f"it could not be sent to a worker: {error}"
            if time.monotonic() - started >= job.time_limit:
                return f"it passed its time limit of {job.time_limit:,.0f} s: raise --time-limit"
            return "its worker process crashed or was killed, perhaps for lack of memory"

    def kill(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)
