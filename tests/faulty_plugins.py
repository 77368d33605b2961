"""Plug-ins that misbehave, or whose result is known. Workers import them from here."""

import ctypes
import os
import resource
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scsteady.methods import Counts, Expression, Trajectory, register


@register("trajectory", name="first_axis", version=1, random=False)
@dataclass(frozen=True, kw_only=True)
class FirstAxis:
    """Order cells along the first axis, or against it."""

    sign: int = 1

    def run(self, embedding, *, rng):
        return Trajectory.line(self.sign * embedding.values[:, 0], cells=embedding.cells)


@register("trajectory", name="flaky", version=1, random=False)
@dataclass(frozen=True, kw_only=True)
class Flaky:
    """Misbehave on subsets within a range of sizes, for as long as a file exists."""

    fault: str = "raise"
    at_least: int = 0
    below: int = 10**6
    while_exists: str = "/"

    def run(self, embedding, *, rng):
        order = embedding.values[:, 0]
        if self.at_least <= embedding.n_cells < self.below and Path(self.while_exists).exists():
            if self.fault == "exit":
                os._exit(1)
            if self.fault == "parent":
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
            if self.fault == "hang":
                ctypes.PyDLL(None).sleep(600)  # as native code that never lets Python run
            while self.fault == "wait" and Path(self.while_exists).exists():
                Path(f"{self.while_exists}.{os.getpid()}").touch()
                time.sleep(0.05)
            if self.fault == "raise":
                raise ValueError("<b>no luck</b>")
            order = order * np.nan if self.fault == "nan" else order
        return Trajectory.line(order, cells=embedding.cells)


@register("impute", name="idle", version=1, random=False)
@dataclass(frozen=True, kw_only=True)
class Idle:
    """Return the input."""

    def run(self, counts: Counts, *, rng):
        return counts


@register("normalize", name="noisy", version=1)
@dataclass(frozen=True, kw_only=True)
class Noisy:
    """Log counts, nearly drowned in noise."""

    def run(self, counts: Counts, *, rng):
        values = np.log1p(counts.values.toarray()) + rng.normal(0, 2.5, counts.values.shape)
        return Expression(values, cells=counts.cells, genes=counts.genes)


@register("trajectory", name="on_all_genes", version=1, takes=Expression, random=False)
@dataclass(frozen=True, kw_only=True)
class OnAllGenes(Flaky):
    """`flaky`, while it holds a scratch matrix."""


def start_on_a_full_disk(parent, log):
    """In place of a worker's start: it can then write no file as large as a matrix."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
