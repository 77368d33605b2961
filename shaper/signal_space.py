"""Coordinates for cells in which depth and noise count for little."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from ..core.errors import AnalysisError
from ..core.numerics.linalg import left_singular_pairs
from ..core.numerics.ranks import unit_ranks, unit_rows
from ..core.numerics.variable_genes import median_depth, sparse_logs

_N_COMPONENTS = 30
_NOISE_WEIGHT = 0.1  # of the noise level: what a component with no signal keeps
_THINNED_CELLS = 1000
_BLOCK_ENTRIES = 10_000_000
Profile = Callable[["scipy.sparse.csr_array"], np.ndarray]


def depth_directions(
    profile: Profile, counts: scipy.sparse.csr_array, rng: np.random.Generator
) -> np.ndarray:
    """Genes × 2, orthonormal: the mean profile, and how it moves when half the reads are lost.

    Regressing on depth would also remove any biology that goes with it. This does not.
    """
    counts = counts[:_THINNED_CELLS]
    thinned, whole = counts.copy(), np.ceil(counts.data)
    thinned.data = counts.data * (rng.binomial(whole.astype(np.int64), 0.5) / whole).astype("f4")
    thinned.eliminate_zeros()
    means = [profile(each).mean(axis=0, dtype=np.float64) for each in (counts, thinned)]
    return scipy.linalg.orth(np.column_stack(means), 1e-6).astype(np.float32)


@dataclass(frozen=True)
class _View:
    """A linear map from one kind of expression profile to weighted components."""

    profile: Profile
    loadings: np.ndarray

    @classmethod
    def fit(
        cls, profile: Profile, counts: scipy.sparse.csr_array, rng: np.random.Generator
    ) -> _View:
        values, depth = profile(counts), depth_directions(profile, counts, rng)
        values -= values.mean(axis=0)
        values -= values @ depth @ depth.T
        lengths, vectors = left_singular_pairs(values, min(_N_COMPONENTS, min(values.shape) - 1))
        if not lengths[0] > 1e-4:
            raise AnalysisError("the cells do not differ in expression, apart from their depth")
        kept = lengths > 1e-3 * lengths[0]
        lengths, loadings = lengths[kept], values.T @ vectors[:, kept].astype(np.float32)
        # Shuffling each gene leaves only noise, whose largest component is the level to beat.
        noise = left_singular_pairs(rng.permuted(values, axis=0, out=values), 1)[0][0]
        signal = np.sqrt(np.maximum(lengths**2 - noise**2, 0) + (_NOISE_WEIGHT * noise) ** 2)
        # The square root stops one strong factor from drowning a process that spans several.
        return cls(profile, (loadings / lengths**2 * np.sqrt(signal)).astype(np.float32))


def signal_space(
    counts: scipy.sparse.csr_array, sample: np.ndarray, genes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Components of every cell's ranks and logs of `genes`, learnt from the cells in `sample`.

    Ranks withstand outlying counts, and logs keep what ranks lose among abundant genes.
    """
    learnt_from = counts[sample][:, genes]
    depth = median_depth(learnt_from)
    profiles: list[Profile] = [
        unit_ranks,
        lambda block: unit_rows(sparse_logs(block, depth).toarray()),
    ]
    views = [_View.fit(profile, learnt_from, rng) for profile in profiles]
    step = max(1, _BLOCK_ENTRIES // counts.shape[1])
    blocks = (counts[start : start + step][:, genes] for start in range(0, counts.shape[0], step))
    points = np.vstack([np.hstack([v.profile(b) @ v.loadings for v in views]) for b in blocks])
    return on_principal_axes(points.astype(np.float64), sample)[:, :_N_COMPONENTS]


def on_principal_axes(points: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The points, centred and rotated as the principal components of `sample` are."""
    centred = points - points[sample].mean(axis=0)
    axes = left_singular_pairs(centred[sample].T, min(points.shape[1], len(sample) - 1))[1]
    return centred @ axes
