"""What runs on a Dask worker: it hands each step to a child process, as a local run does.

So a crash or a hang costs the cluster no worker, and the numbers come from one thread.
"""

import multiprocessing
import pickle
import threading
from pathlib import Path

from ...core.store import Record
from .local import LocalWorker

_IDLE_SECONDS = 30
_children: dict[str, LocalWorker] = {}


def run_job(slot: str, study: str, job: bytes) -> Record | str:
    """Run a pickled job in this slot's child, and kill that if the job is no longer wanted."""
    from distributed import get_worker

    # Dask starts its workers as daemons, which may have no children. Ours exit with their parent.
    multiprocessing.current_process().daemon = False
    try:
        unpickled = pickle.loads(job)
    except Exception as error:
        return f"it could not be loaded on the cluster: {error}"
    if slot not in _children:
        _children[slot] = LocalWorker(Path(study), idle_seconds=_IDLE_SECONDS)
    host, done = get_worker(), threading.Event()
    task = host.state.tasks[host.get_current_task()]

    def stop_if_abandoned() -> None:
        while not done.wait(0.5):
            if task.state == "cancelled":  # also when the client was killed
                release([slot])

    threading.Thread(target=stop_if_abandoned, daemon=True).start()
    try:
        return _children[slot].run(unpickled)
    finally:
        done.set()


def release(slots: list[str]) -> None:
    """End the children of these slots."""
    for slot in slots:
        if child := _children.pop(slot, None):
            child.stop()
