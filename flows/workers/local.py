"""Worker processes. Each has its own executor, so that one dying fails only its own step."""

import os
import threading
import time
from pathlib import Path

import loky

from ...core.errors import StorageError
from ...core.store import Record
from . import process
from .pool import Pool, StoppedError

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
_ENVIRONMENT = _ONE_THREAD | {
    # Loading JAX or a large matrix is no leak, and loky would restart the worker over it.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # glibc otherwise hands working arrays back to the system, and pays for fresh pages each time.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
}


class LocalWorker:
    """One process, started on first use and again after a crash or `idle_seconds` without work."""

    def __init__(self, study: Path, idle_seconds: float | None = None) -> None:
        self._study, self._idle_seconds = study, idle_seconds
        self._executor: loky.ProcessPoolExecutor | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, job: process.Job) -> Record | str:
        """The step's record, or why it failed."""
        started = time.monotonic()
        try:
            with self._lock:
                if self._stopped:
                    raise StoppedError
                self._executor = self._executor or loky.ProcessPoolExecutor(
                    1,
                    timeout=self._idle_seconds,
                    initializer=process.start,
                    initargs=(os.getpid(), self._study / "logs" / "workers.log"),
                    env=_ENVIRONMENT,
                )
                future = self._executor.submit(process.run, self._study, job)
            return future.result()
        except StorageError:
            raise
        except Exception as error:
            self._kill()
            if self._stopped:
                raise StoppedError from None
            if not isinstance(error, loky.process_executor.TerminatedWorkerError):
                return f"it could not be sent to a worker: {error}"
            if time.monotonic() - started >= job.time_limit:
                return f"it passed its time limit of {job.time_limit:,.0f} s: raise --time-limit"
            return "its worker process crashed or was killed, perhaps for lack of memory"

    def stop(self) -> None:
        self._stopped = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)


class LocalPool(Pool[LocalWorker]):
    """A fixed number of processes on this machine."""

    def __init__(self, study: Path, size: int) -> None:
        super().__init__()
        self.size = size
        self._workers = [LocalWorker(study) for _ in range(size)]
        for worker in self._workers:
            self._idle.put(worker)

    def stop(self) -> None:
        super().stop()
        for worker in self._workers:
            worker.stop()
