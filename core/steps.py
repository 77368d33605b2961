"""A step: one computation, named by what it computes."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from math import prod
from typing import Any

import numpy as np

from .archives import fingerprint
from .code_digest import code_digest
from .errors import collect_notes, note
from .hashing import digest
from .sparse import row_blocks
from .store import Record
from .values import Counts

BASE_LIBRARIES = ("numpy", "scipy", "numba")


@dataclass(frozen=True, eq=False)
class Step:
    """`compute(rng=…, **inputs)`, or a value that is given.

    `identity` hashes what is computed and seeds the generator. `key` adds the code that computes
    it, so an edit or an upgrade recomputes a result but does not reseed it.
    """

    name: str
    identity: str
    key: str
    compute: Callable[..., Any] | None = None
    inputs: Mapping[str, Step] = field(default_factory=dict)
    value: Any = None
    scratch: bool = False
    seconds: float = 0.0
    memory: float = 0.0  # of the dense matrices that it holds
    short_name: str = ""  # without the stages before it
    own_task: str = ""  # the name of its task, if so many wait for it that it runs alone
    plugin: Any = None  # what it runs, if that is a plug-in
    arguments: Mapping[str, Any] = field(default_factory=dict)  # plain ones, besides `inputs`

    @classmethod
    def given(cls, name: str, value: Any, key: str | None = None) -> Step:
        """A value that comes from the user."""
        key = key or fingerprint(value)
        return cls(name, key, key, value=value)

    @classmethod
    def of_function(
        cls,
        name: str,
        compute: Callable[..., Any],
        inputs: Mapping[str, Step],
        *,
        seconds: float,
        scratch: bool = False,
        settings: object = None,
        libraries: tuple[str, ...] = (),
    ) -> Step:
        """A step that is no plug-in. `settings` are whatever else decides its result."""
        identity = digest(name, settings, {role: step.identity for role, step in inputs.items()})
        key = store_key(identity, inputs, code_digest(getattr(compute, "func", compute)), libraries)
        return cls(name, identity, key, compute, inputs, scratch=scratch, seconds=seconds)

    def lineage(self) -> list[Step]:
        """This step and all that it depends on, inputs first."""
        earlier = (step for parent in self.inputs.values() for step in parent.lineage())
        return list({step.key: step for step in (*earlier, self)}.values())


def store_key(
    identity: str, inputs: Mapping[str, Step], code: object, libraries: tuple[str, ...] = ()
) -> str:
    """The key of a step: all that can change its result."""
    versions = {name: library_version(name) for name in (*BASE_LIBRARIES, *libraries)}
    return digest(identity, {role: step.key for role, step in inputs.items()}, code, versions)


@cache
def library_version(name: str) -> str | None:
    """A distribution's version; None if it is not installed."""
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def perform(
    compute: Callable[..., Any], identity: str, inputs: Mapping[str, Any]
) -> tuple[Any, Record]:
    """Compute a step from its inputs' values."""
    started, cpu_before = time.perf_counter(), time.process_time()
    with collect_notes() as notes:
        value = compute(rng=np.random.default_rng(int(identity, 16)), **inputs)
        changed = None
        if isinstance(value, Counts) and isinstance(inputs.get("data"), Counts):
            pairs = zip(row_blocks(value.values), row_blocks(inputs["data"].values), strict=True)
            changed = sum((new != old).nnz for new, old in pairs) / prod(value.values.shape)
            if not changed:
                note("the imputation changed nothing")
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_before
    return value, Record(seconds, tuple(notes), changed, cpu_seconds)
