"""What runs inside a worker process: numerics alone, with no Prefect and no Dask."""

import errno
import faulthandler
import gc
import os
import pickle
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil

from ...core.errors import AnalysisError, StorageError
from ...core.steps import perform
from ...core.store import Record, Store

_OUT_OF_MEMORY = (
    "it ran out of memory: use fewer --workers or a sample of the cells, or allow more memory"
)


@dataclass(frozen=True)
class Job:
    """A step as a worker gets it: with keys in place of arrays."""

    name: str
    identity: str
    key: str
    compute: bytes  # pickled, so that a Dask worker need not load what its child will run
    inputs: dict[str, str]
    scratch: bool
    time_limit: float


def start(parent: int, log: Path) -> None:
    """Send output to the log, leave Ctrl-C to the parent, and exit when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError), log.open("ab") as file:  # the first save reports a full disk
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    from tqdm import tqdm

    from ...core.numerics.neighbors import RECENT_SEARCHES

    RECENT_SEARCHES.set({})
    # umap-learn's progress bars would make a semaphore, which a killed worker leaves behind.
    tqdm.set_lock(threading.RLock())
    # With the libraries loaded, one full search for cycles takes longer than most steps.
    gc.set_threshold(100_000)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def run(study: Path, job: Job, delay: float) -> Record | str:
    """Compute and store a step. A failure is a result: its cause comes back as text.

    An input that another machine stored is waited for, for up to `delay` seconds.
    """
    store = _store(study, delay)
    if record := stored_record(store, job):
        return record
    try:
        compute = pickle.loads(job.compute)
        inputs = {role: store.load(key) for role, key in job.inputs.items()}
        # This watchdog also ends code that never lets Python run, and logs where it was stuck.
        faulthandler.dump_traceback_later(job.time_limit, exit=True, file=2)
        value, record = perform(compute, job.identity, inputs)
    except (Exception, SystemExit) as error:
        with suppress(OSError):
            os.write(2, f"{job.name} failed\n{traceback.format_exc()}\n".encode(errors="replace"))
        return _cause(error)
    finally:
        faulthandler.cancel_dump_traceback_later()
    with StorageError.on_failure(study):
        try:
            store.save(job.key, value, record, scratch=job.scratch)
        except MemoryError:
            return _OUT_OF_MEMORY
    return record


def stored_record(store: Store, job: Job) -> Record | None:
    """The job's record if its value is there already, as when a lost worker got that far."""
    return None if job.scratch and not store.has_scratch(job.key) else store.record(job.key)


def refuse(cause: str, /, **inputs: object) -> None:
    """In place of a step's function that could not be pickled."""
    raise AnalysisError(cause)


def warm_up() -> None:
    """Load the methods and what most of them need, while the parent waits for Prefect."""
    from ...core.values import Counts
    from ...methods.registry import plugins

    plugins()
    Counts([[1]], cells=["cell"], genes=["gene"]).totals()  # type: ignore[arg-type]  # starts numba
    for library in ("igraph", "scipy.sparse.csgraph", "scipy.spatial"):
        import_module(library)


def load_drawing() -> None:
    """While the parent works out the answers."""
    import_module("...reports.page", __package__)


def call(work: bytes) -> object:
    """A pickled function's result."""
    return pickle.loads(work)()


def _cause(error: BaseException) -> str:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return _OUT_OF_MEMORY
    return str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"


@cache
def _store(study: Path, delay: float) -> Store:
    return Store(study, delay)


def _exit_with(parent: int) -> None:
    # On Windows, `os.getppid` goes on naming a parent that has died.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
