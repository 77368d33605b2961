"""What runs inside a worker process: numerics alone, with no Prefect."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import AnalysisError
from ..core.store import Record, Store
from .steps import perform


@dataclass(frozen=True)
class Job:
    """A step as a worker gets it: with keys in place of arrays."""

    name: str
    identity: str
    key: str
    compute: Callable[..., Any]
    inputs: dict[str, str]
    scratch: bool


def start(parent: int, log: Path) -> None:
    """Send output to the log, leave Ctrl-C to the parent, and exit when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def run(study: Path, job: Job) -> Record | str:
    """Compute and store a step. A failure is a result: its cause comes back as text."""
    store = _store(study)
    try:
        inputs = {role: store.load(key) for role, key in job.inputs.items()}
        value, record = perform(job.compute, job.identity, inputs)
        store.save(job.key, value, record, scratch=job.scratch)
    except (Exception, SystemExit) as error:
        print(f"{job.name} failed\n{traceback.format_exc()}", flush=True)
        return (
            str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"
        )
    return record


@cache
def _store(study: Path) -> Store:
    return Store(study)


def _exit_with(parent: int) -> None:
    import psutil

    process = psutil.Process(parent)
    while process.is_running() and os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
