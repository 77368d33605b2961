"""Two independent measurements of every cell, from two halves of the genes."""

from dataclasses import dataclass

import numpy as np
import scipy

from ...core.batches.alignment import Alignment, align
from ...core.numerics.ranks import unit_lengths
from ...core.values import Batches
from ...shaper.signal_space import (
    block_of,
    log_profile,
    on_principal_axes,
    principal_axes,
    project_cells,
    without_depth,
)

_MAX_COMPONENTS = 20  # Budget.
_CELLS_PER_COMPONENT = 12  # Tuned.
_CHANCE_MARGIN = 1.1  # Tuned: a margin on the correlation that noise alone gives.


@dataclass(frozen=True)
class Halves:
    """Cells × axes from each half. What the two share is signal, because their noise differs."""

    first: np.ndarray
    second: np.ndarray

    @classmethod
    def of(
        cls,
        counts: scipy.sparse.csr_array,
        sample: np.ndarray,
        genes: np.ndarray,
        rng: np.random.Generator,
        n_spare: int = 0,
    ) -> Halves:
        """Each half's principal components for every cell, learnt from `sample`."""
        scores = []
        for half in (genes[::2], genes[1::2]):
            learnt_from = block_of(counts, sample, half)
            profile = log_profile(learnt_from)
            values = without_depth(profile, learnt_from, rng)
            _, axes = principal_axes(values, _MAX_COMPONENTS + n_spare)
            scores.append(project_cells(counts, sample, half, profile, axes))
        return cls(*scores)

    def aligned(
        self, batches: Batches, sample: np.ndarray, rng: np.random.Generator
    ) -> tuple[Halves, Alignment]:
        """With the batches brought together, and without the spare axes.

        Both halves decide which cells are alike, and each is then corrected from its own values.
        """
        alignment = align(np.hstack([self.first, self.second]), batches, sample, rng)
        halves = np.hsplit(alignment.points, [self.n_axes])
        if alignment.moved:
            halves = [on_principal_axes(half, sample) for half in halves]
        return Halves(*halves).take(n_axes=_MAX_COMPONENTS), alignment

    def share_in(self, basis: np.ndarray) -> float:
        """The share of the signal on paired axes that these orthonormal columns explain."""
        return float(np.clip(1 - self.less(basis).signal.sum() / (self.signal.sum() or 1), 0, 1))

    @property
    def mean(self) -> np.ndarray:
        return (self.first + self.second) / 2

    @property
    def n_axes(self) -> int:
        return self.first.shape[1]

    @property
    def signal(self) -> np.ndarray:
        """The variance that the halves share on each paired axis."""
        return (self.first * self.second).mean(axis=0)

    def take(self, cells: np.ndarray | slice = slice(None), n_axes: int | None = None) -> Halves:
        return Halves(self.first[cells, :n_axes], self.second[cells, :n_axes])

    def alternating(self, times: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """(half to fit on, half to judge by), each way round in turn."""
        return [(self.first, self.second), (self.second, self.first)] * (times // 2)

    def less(self, basis: np.ndarray) -> Halves:
        """What the orthonormal columns of `basis` do not explain."""
        return Halves(*(half - basis @ (basis.T @ half) for half in (self.first, self.second)))

    def directions(self) -> Halves:
        """Each cell at length 1, so that a few noisy cells cannot make the halves agree."""
        return Halves(unit_lengths(self.first), unit_lengths(self.second))

    def paired(self, among: np.ndarray | slice = slice(None)) -> tuple[Halves, float, float]:
        """The axes on which the halves agree beyond chance `among` these cells, strongest first.

        Also gives the first axis's correlation, and the most that chance would give.
        """
        n = len(self.first[among])
        most = min(max(3, n // _CELLS_PER_COMPONENT), self.n_axes, self.second.shape[1])
        chance = min(1.0, _CHANCE_MARGIN * 2 * np.sqrt(max(most, 3) / n))
        a, b = (h[:, :most] - h[among, :most].mean(axis=0) for h in (self.first, self.second))
        left, shared, right = np.linalg.svd(a[among].T @ b[among] / n)
        a, b = a @ left, b @ right.T
        spreads = np.maximum([a[among].std(axis=0), b[among].std(axis=0)], 1e-9)
        correlations, balance = shared / spreads.prod(axis=0), np.sqrt(spreads[0] / spreads[1])
        n_axes = int(np.cumprod(correlations > chance).sum())
        best = float(correlations[0]) if most else 0.0
        return Halves(a / balance, b * balance).take(n_axes=n_axes), best, float(chance)
