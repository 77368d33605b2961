"""From many coarse orderings to one smooth pseudotime."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from skmisc.loess import loess

from ..core.errors import AnalysisError, capped, note
from ..core.numerics.linalg import leading_eigenpairs
from ..core.numerics.lloyd import Lloyd
from ..core.numerics.ranks import average_ranks, unit_interval, unit_rows
from .consensus import combine_orderings
from .paths import path_positions

Combination = Literal["select", "pc1"]
_LLOYD_ITERATIONS = 10
_MIN_DISTINCT_IN_WINDOW = 6


@dataclass(frozen=True)
class Shape:
    """scShaper's result, with the numbers of clusters that it tried and those it kept."""

    pseudotime: np.ndarray
    ks: np.ndarray
    selected: np.ndarray


def shape(
    points: np.ndarray,
    *,
    k_min: int = 2,
    k_max: int = 100,
    n_starts: int = 1,
    span: float = 0.1,
    combine: Combination = "select",
    rng: np.random.Generator,
) -> Shape:
    """Order points along one curve."""
    ks, orderings = discrete_orderings(points, k_min, k_max, n_starts, rng)
    mean, selected = (average_concordant if combine == "select" else first_component)(orderings)
    return Shape(smooth_over_ranks(mean, average_ranks(mean), span), ks, selected)


def discrete_orderings(
    points: np.ndarray, k_min: int, k_max: int, n_starts: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of clusters, and for each a row with every point's place on their path."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    centred = np.ascontiguousarray(centred / (np.abs(centred).max() or 1), dtype=np.float32)
    rows = (centred + 0).view(f"V{centred[0].nbytes}").ravel()  # adding 0 turns −0 into 0
    distinct = np.sort(np.unique(rows, return_index=True)[1])
    if len(distinct) < 2:
        raise AnalysisError("scShaper cannot order points that are all identical")
    k_max = capped("k_max", k_max, max(2, min(len(points) - 1, len(distinct))))
    ks = np.arange(capped("k_min", k_min, k_max), k_max + 1)
    lloyd, orderings = Lloyd(centred), np.empty((len(ks), len(points)), dtype=np.int16)
    for ordering, k in zip(orderings, ks, strict=True):
        starts = (rng.choice(distinct, k, replace=False) for _ in range(n_starts))
        fits = (lloyd.fit(start, _LLOYD_ITERATIONS) for start in starts)
        labels, centres, _ = min(fits, key=lambda fit: fit[2])
        occupied = np.bincount(labels, minlength=k) > 0
        ordering[:] = path_positions(centres[occupied])[occupied.cumsum() - 1].take(labels)
    return ks, orderings


def average_concordant(orderings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the orderings (rows, from 0) that load most on their first component."""
    standard = unit_rows(orderings.astype(np.float64))
    values, vectors = leading_eigenpairs(standard @ standard.T, min(2, len(orderings)))
    loadings = np.abs(vectors[:, values > 1e-9])
    selected = loadings[:, 0] >= loadings[:, -1] - 1e-12
    return oriented_mean(orderings[selected], np.sign(vectors[selected, 0])), selected


def oriented_mean(orderings: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The mean of orderings scaled to [0, 1], with those of negative sign mirrored."""
    weights = signs / np.maximum(orderings.max(axis=1), 1)
    return (weights @ orderings + np.count_nonzero(weights < 0)) / len(orderings)


def first_component(orderings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The orderings' first principal component, which the paper sets against its selection."""
    return unit_interval(combine_orderings(orderings).mean), np.ones(len(orderings), dtype=bool)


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
