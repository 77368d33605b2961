"""Plug-ins that misbehave, or whose result is known. Workers import them from here."""

import os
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
    """Misbehave on subsets below a size, for as long as a file exists."""

    fault: str = "raise"
    below: int = 10**6
    while_exists: str = "/"

    def run(self, embedding, *, rng):
        order = embedding.values[:, 0]
        if embedding.n_cells < self.below and Path(self.while_exists).exists():
            if self.fault == "exit":
                os._exit(1)
            if self.fault == "raise":
                raise ValueError("<b>no luck</b>")
            order = order * np.nan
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
