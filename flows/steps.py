"""A step: one computation, named by what it computes."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, entry_points, version
from math import prod
from typing import Any

import numpy as np

from ..core.archives import fingerprint
from ..core.errors import collect_notes, note
from ..core.hashing import digest
from ..core.sparse import row_blocks
from ..core.store import Record
from ..core.values import Counts, Expression
from ..methods.interface import call
from ..methods.registry import ENTRY_POINT_GROUP

BASE_LIBRARIES = ("numpy", "scipy", "numba")


@dataclass(frozen=True, eq=False)
class Step:
    """`compute(rng=…, **inputs)`, or a value that is given.

    `identity` hashes what is computed and seeds the generator. `key` adds the versions of the code
    that computes it, so an upgrade recomputes a result but does not reseed it.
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

    @classmethod
    def given(cls, name: str, value: Any, key: str | None = None) -> Step:
        """A value that comes from the user."""
        key = key or fingerprint(value)
        return cls(name, key, key, value=value)

    @classmethod
    def of_plugin(
        cls, name: str, plugin: Any, inputs: Mapping[str, Step], seed: int, shape: tuple[int, int]
    ) -> Step:
        """A plug-in applied to data of this many cells and genes."""
        spec = plugin.spec
        what = (spec.name, repr(dataclasses.asdict(plugin)), seed if spec.random else None)
        identity = digest(what, {role: step.identity for role, step in inputs.items()})
        return cls(
            name,
            identity,
            versioned_key(identity, inputs, spec.version, spec.libraries),
            partial(call, plugin),
            inputs,
            scratch=spec.gives in (Counts, Expression),
            seconds=spec.cost.seconds(*shape),
            memory=spec.cost.dense * prod(shape) * (spec.takes in (Counts, Expression)),
        )

    @classmethod
    def of_function(
        cls,
        name: str,
        compute: Callable[..., Any],
        inputs: Mapping[str, Step],
        code_version: int,
        *,
        seconds: float,
        scratch: bool = False,
        settings: object = None,
    ) -> Step:
        """One of our own analyses. `settings` are whatever `compute` has been given already."""
        identity = digest(name, settings, {role: step.identity for role, step in inputs.items()})
        key = versioned_key(identity, inputs, code_version)
        return cls(name, identity, key, compute, inputs, scratch=scratch, seconds=seconds)

    def lineage(self) -> list[Step]:
        """This step and all that it depends on, inputs first."""
        earlier = (step for parent in self.inputs.values() for step in parent.lineage())
        return list({step.key: step for step in (*earlier, self)}.values())


def versioned_key(
    identity: str, inputs: Mapping[str, Step], code_version: int, libraries: tuple[str, ...] = ()
) -> str:
    """The store key of a step."""
    versions = {name: library_version(name) for name in (*BASE_LIBRARIES, *libraries)}
    return digest(
        identity, {role: step.key for role, step in inputs.items()}, code_version, versions
    )


def libraries_of(plugins: Iterable[Any]) -> list[str]:
    """The distributions whose versions decide these plug-ins' results, their own included."""
    plugins = list(plugins)
    modules = {plugin.__module__ for plugin in plugins}
    entries = entry_points(group=ENTRY_POINT_GROUP)
    homes = {entry.dist.name for entry in entries if entry.dist and entry.module in modules}
    declared = {name for plugin in plugins for name in plugin.spec.libraries}
    return ["scsteady", *BASE_LIBRARIES, *sorted(declared | homes)]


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
