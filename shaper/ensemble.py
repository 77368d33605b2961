"""From many coarse orderings to one smooth pseudotime."""

from dataclasses import dataclass

import numpy as np
from skmisc.loess import loess

from ..core.errors import AnalysisError, capped, note
from ..core.numerics.kmeans import lloyd
from ..core.numerics.linalg import leading_eigenpairs
from ..core.numerics.ranks import average_ranks, unit_rows
from .paths import path_positions

_LLOYD_ITERATIONS = 10
_MIN_DISTINCT_IN_WINDOW = 6


@dataclass(frozen=True)
class Shape:
    """scShaper's result, with the numbers of clusters that it tried and those it kept."""

    pseudotime: np.ndarray
    ks: np.ndarray
    selected: np.ndarray


def shape(
    points: np.ndarray, *, k_min: int, k_max: int, span: float, rng: np.random.Generator
) -> Shape:
    """Order points along one curve."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    centred = (centred / (np.abs(centred).max() or 1)).astype(np.float32)
    distinct = np.sort(np.unique(centred, axis=0, return_index=True)[1])
    if len(distinct) < 2:
        raise AnalysisError("scShaper cannot order points that are all identical")
    k_max = capped("k_max", k_max, max(2, min(len(points) - 1, len(distinct))))
    ks = np.arange(capped("k_min", k_min, k_max), k_max + 1)
    columns = np.ascontiguousarray(centred.T)
    orderings = np.empty((len(ks), len(points)), dtype=np.int16)
    for ordering, k in zip(orderings, ks, strict=True):
        labels, centres = lloyd(columns, rng.choice(distinct, k, replace=False), _LLOYD_ITERATIONS)
        occupied = np.bincount(labels, minlength=k) > 0
        ordering[:] = path_positions(centres[occupied])[(occupied.cumsum() - 1)[labels]]
    mean, selected = average_concordant(orderings)
    return Shape(smooth_over_ranks(mean, average_ranks(mean), span), ks, selected)


def average_concordant(orderings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the orderings (rows, from 0) that load most on their first component."""
    standard = unit_rows(orderings.astype(np.float64))
    values, vectors = leading_eigenpairs(standard @ standard.T, min(2, len(orderings)))
    loadings = np.abs(vectors[:, values > 1e-9])
    selected = loadings[:, 0] >= loadings[:, -1] - 1e-12
    kept = orderings[selected]
    weights = np.sign(vectors[selected, 0]) / np.maximum(kept.max(axis=1), 1)
    return (weights @ kept + np.count_nonzero(weights < 0)) / len(kept), selected


def smooth_over_ranks(values: np.ndarray, ranks: np.ndarray, span: float) -> np.ndarray:
    """Quadratic LOESS of `values` on their `ranks`, as R's `loess` fits it."""
    ties = np.unique(ranks, return_counts=True)[1]
    if len(ties) <= _MIN_DISTINCT_IN_WINDOW:
        note(f"pseudotime has only {len(ties)} distinct values and is not smoothed")
        return values
    # A local quadratic is undetermined unless its window holds several distinct ranks.
    needed = np.convolve(ties, np.ones(_MIN_DISTINCT_IN_WINDOW), "valid").max() + 1
    if needed > span * len(values):
        wanted, span = span, min(1.0, needed / len(values))
        note(f"span widened to {span:.2f} (asked for {wanted})")
    model = loess(ranks, values, span=span, degree=2, trace_hat="approximate")
    model.fit()
    return np.array(model.outputs.fitted_values)
