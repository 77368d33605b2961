"""Whether a Dask worker can take part in a run."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ...core.errors import InputError


@dataclass(frozen=True)
class Requirements:
    """The command's versions, a `token` file that it made in the study, and a step's bytes."""

    versions: dict[str, str | None]
    python: str
    study: Path
    token: Path
    memory: float

    def check(self, address: str, ask: Callable[..., Any]) -> None:
        """Refuse a worker that would compute or store differently.

        `ask(function, *arguments)` calls a function there, and gives None if that fails. Only the
        standard library's are used, since the worker may lack scsteady.
        """
        ours = self.versions | {"Python": self.python}
        theirs = {name: ask(metadata.version, name) for name in self.versions}
        theirs["Python"] = ".".join((ask(platform.python_version_tuple) or ())[:2])
        if differences := [
            f"{name} is {theirs[name] or 'missing'} there and {ours[name] or 'missing'} here"
            for name in ours
            if ours[name] != theirs[name]
        ]:
            raise InputError(
                f"The Dask worker {address} has other versions: {'; '.join(differences)}. "
                "Start the workers from the environment that runs this command."
            )
        if not ask(os.access, str(self.token), os.W_OK):
            raise InputError(
                f"The Dask worker {address} cannot see {self.study}, or may not write there. "
                "Choose a folder on a file system that every worker has under the same path."
            )


def processes_on(address: str, n_threads: int, limit: float | None, memory: float) -> int:
    """A process per thread, as far as the worker's memory `limit` allows."""
    if limit and limit < memory:
        raise InputError(
            f"A step needs about {memory / 1e9:.1f} GB, and the Dask worker {address} has "
            f"{limit / 1e9:.1f} GB. Give the workers more memory, or use a sample of the cells."
        )
    return min(n_threads, int(limit / memory)) if limit else n_threads
