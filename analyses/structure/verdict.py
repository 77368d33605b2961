"""The verdict: `continuous`, `groups` or `none`, with its evidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from ...core.numerics.neighbors import nearest_among
from ...core.numerics.splines import rank_basis
from ...core.trajectory import Trajectory
from ...core.values import Counts
from ...shaper.signal_space import choose_sample
from ..cell_cycle import cycle_scores
from .branches import find_branching
from .gaps import point_masses, separate_parts
from .halves import Halves
from .paths import N_AXES, misfit_ratio, path_threshold

CONTINUOUS, GROUPS, NONE = "continuous", "groups", "none"
MAIN_PART = 2 / 3
_MAX_CELLS, _MAX_GENES = 2000, 3000
_GAP_AXES = 10
_ONE_AXIS = 0.85
_ALL_BATCH = 0.85


@dataclass(frozen=True)
class Structure:
    """The verdict, the test that decided it, and the figures behind it.

    `points` has every cell's signal axes. `parts` labels separate groups, and `tree` places the
    cells on a coarse tree if they form a continuum.
    """

    verdict: str
    because: str
    evidence: dict[str, Any]
    points: np.ndarray
    parts: np.ndarray
    tree: Trajectory | None = None
    lineage_support: dict[int, float] = field(default_factory=dict)

    @property
    def n_lineages(self) -> int:
        return max(self.lineage_support, key=self.lineage_support.__getitem__, default=0)

    def facts(self) -> dict[str, Any]:
        """The verdict and its evidence as plain values."""
        evidence = {
            name: round(np.asarray(value).item(), 4) for name, value in self.evidence.items()
        }
        support = {str(n): share for n, share in self.lineage_support.items()}
        lineages = {"lineages": self.n_lineages, "lineage_support": support} if support else {}
        return {"verdict": self.verdict, "because": self.because, **evidence, **lineages}


def judge_structure(
    counts: Counts, *, batch: np.ndarray | None = None, rng: np.random.Generator
) -> Structure:
    """Test for signal beyond depth, then for gaps, and then for a path rather than a cloud."""
    sample, genes = choose_sample(counts, _MAX_CELLS, _MAX_GENES)
    components = Halves.of(counts.values, sample, genes, rng)
    depth = counts.totals()[sample], counts.genes_per_cell()[sample]
    technical = np.column_stack([*(rank_basis(values, 5) for values in depth), *np.log(depth)])
    residual = components.take(sample).less(scipy.linalg.orth(technical, 1e-8))
    beyond_depth, agreement, chance = residual.directions().paired()
    everyone = components.paired(sample)[0]
    evidence: dict[str, Any] = {"agreement": agreement, "chance": chance, "axes": everyone.n_axes}
    parts = np.zeros(counts.n_cells, dtype=int)
    if not (beyond_depth.n_axes and everyone.n_axes):
        return Structure(NONE, "no signal", evidence, components.first[:, :2], parts)

    halves, points = everyone.take(sample, _GAP_AXES), everyone.mean[:, :_GAP_AXES]
    if (cycle := cycle_scores(counts)).size:
        leading = halves.mean[:, : N_AXES + 1]
        evidence["cycle"] = max(
            np.sqrt(_explained(score[:, None], leading)) for score in cycle[sample].T
        )
    if batch is not None:
        basis = scipy.linalg.orth(1.0 * (batch[sample, None] == np.unique(batch[sample])))
        evidence["batch"] = 1 - halves.less(basis).signal.sum() / halves.signal.sum()
    labels, because = separate_parts(halves, rng), "gaps"
    if np.mean(labels == 0) >= MAIN_PART:
        if evidence.get("batch", 0) >= _ALL_BATCH and batch is not None:
            labels, because = np.unique(batch[sample], return_inverse=True)[1], "batches"
        elif (masses := point_masses(halves, rng)) is not None:
            labels, because = masses, "point masses"
    parts = labels[nearest_among(points, points[sample], 1)[:, 0]]
    evidence |= {
        "parts": int(labels.max()) + 1,
        "largest_part": np.bincount(labels).max() / len(labels),
    }
    if because != "gaps" or evidence["largest_part"] < MAIN_PART:
        return Structure(GROUPS, because, evidence, points, parts)

    main = sample[labels == 0]
    everyone = components.paired(main)[0]
    halves = everyone.take(main)
    if halves.n_axes:
        evidence["leading_axis"] = halves.signal[0] / halves.signal.sum()
        evidence |= {"misfit": misfit_ratio(halves, rng), "threshold": path_threshold(len(main))}
        is_path = evidence["misfit"] < evidence["threshold"]
        if is_path or evidence["leading_axis"] >= _ONE_AXIS:
            branching = find_branching(halves, cycle[main].sum(axis=1), rng)
            tree = branching.place(everyone.mean, counts.cells)
            because = "path" if is_path else "one axis"
            return Structure(CONTINUOUS, because, evidence, points, parts, tree, branching.support)
    verdict, because = (GROUPS, "gaps") if labels.any() else (NONE, "cloud")
    return Structure(verdict, because, evidence, points, parts)


def _explained(values: np.ndarray, by: np.ndarray) -> float:
    """The share of the variance of `values` that a linear fit explains."""
    centred, basis = values - values.mean(axis=0), scipy.linalg.orth(by - by.mean(axis=0))
    return float(((basis.T @ centred) ** 2).sum() / ((centred**2).sum() or 1))
