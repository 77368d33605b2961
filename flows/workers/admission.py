"""Whether a Dask worker can take part in a run.

Only functions of the standard library are sent to it, since it may lack scsteady.
"""

import os
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from distributed import Client

from ...core.errors import InputError
from ..steps import library_version


def require_fit(client: Client, address: str, token: Path, libraries: Sequence[str]) -> bool:
    """Refuse a worker that would compute or store differently. False if it has just left."""

    def ask(function: Any, *arguments: Any) -> Any:
        answer = client.run(function, *arguments, workers=[address], on_error="return")[address]
        if isinstance(answer, OSError):
            raise answer
        return None if isinstance(answer, Exception) else answer

    try:
        theirs = {name: ask(metadata.version, name) for name in libraries}
        python, can_write = ask(platform.python_version_tuple), ask(os.access, str(token), os.W_OK)
    except (OSError, KeyError):
        return False
    ours = {name: library_version(name) for name in libraries}
    ours["Python"] = ".".join(platform.python_version_tuple()[:2])
    theirs["Python"] = python and ".".join(python[:2])
    if differences := [
        f"{name} is {theirs[name] or 'missing'} there and {ours[name] or 'missing'} here"
        for name in ours
        if ours[name] != theirs[name]
    ]:
        raise InputError(
            f"The Dask worker {address} has other versions: {'; '.join(differences)}. "
            "Start the workers from the environment that runs this command."
        )
    if not can_write:
        raise InputError(
            f"The Dask worker {address} cannot see {token.parents[1]}, or may not write there. "
            "Choose a folder on a file system that every worker has under the same path."
        )
    return True


def slots_on(address: str, worker: Mapping[str, Any], memory: float) -> int:
    """A slot per thread, as far as the worker's memory limit allows."""
    limit = worker.get("memory_limit") or float("inf")
    if limit < memory:
        raise InputError(
            f"A step needs about {memory / 1e9:.1f} GB, and the Dask worker {address} has "
            f"{limit / 1e9:.1f} GB. Give the workers more memory, or use a sample of the cells."
        )
    return int(min(worker["nthreads"], limit / memory))
