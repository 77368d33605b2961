"""Genes that change along an ordering.

There are no P values: an ordering is built from these same genes, so they would not be valid.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy

from ..core.numerics.splines import rank_basis
from ..core.numerics.variable_genes import median_depth, sparse_logs
from ..core.values import Counts

_N_FUNCTIONS = 6
_N_STEPS = 50
_MAX_CELLS = 20_000
_MONOTONE = 0.5  # the change from start to end, as a share of the curve's range


class GeneFits:
    """Least-squares fits of every gene's log expression, beyond what depth explains."""

    def __init__(self, counts: scipy.sparse.csr_array) -> None:
        self._logs = sparse_logs(counts, median_depth(counts))
        n, n_genes = counts.shape
        depth = np.log1p(counts @ np.ones(n_genes))
        self._depth = scipy.linalg.orth(np.column_stack([np.ones(n), depth - depth.mean()]), 1e-8)
        squares = np.bincount(self._logs.indices, self._logs.data.astype(float) ** 2, n_genes)
        on_depth = self._logs.T @ self._depth
        self.means = on_depth @ self._depth.mean(axis=0)
        self._variation = np.maximum(squares - (on_depth**2).sum(axis=1), 1e-9 * squares + 1e-30)

    def fit(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each gene's explained share, and `basis` and `weights` whose product is the fit."""
        beyond_depth = design - self._depth @ (self._depth.T @ design)
        basis, lengths, _ = np.linalg.svd(beyond_depth, full_matrices=False)
        basis = basis[:, lengths > 1e-6]
        weights = (self._logs.T @ basis).T
        return np.minimum((weights**2).sum(axis=0) / self._variation, 1), basis, weights

    def along(self, ordering: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's explained share, and steps × genes of its curve, around its mean."""
        design = rank_basis(ordering, _N_FUNCTIONS)
        explained, basis, weights = self.fit(design)
        smooth = design @ (design.T @ basis)
        return explained, smooth[_steps(ordering)] @ weights


def directions(curves: np.ndarray) -> np.ndarray:
    """Per column, `up`, `down`, or for a curve that comes back, `peak` or `dip`."""
    change, span = curves[-1] - curves[0], np.ptp(curves, axis=0)
    ends = (curves[0] + curves[-1]) / 2
    returning = np.where(curves.max(axis=0) - ends > ends - curves.min(axis=0), "peak", "dip")
    monotone = np.where(change > 0, "up", "down")
    return np.where(
        span == 0, "", np.where(np.abs(change) >= _MONOTONE * span, monotone, returning)
    )


def gene_trends(counts: Counts, pseudotime: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """A row per gene, the best explained first, and their curves at even steps through cells."""
    placed = np.flatnonzero(~np.isnan(pseudotime))
    placed = placed[np.argsort(pseudotime[placed])][:: -(-len(placed) // _MAX_CELLS)]
    fits, ordering = GeneFits(counts.values[placed]), pseudotime[placed]
    explained, curves = fits.along(ordering)
    table = pd.DataFrame(
        {
            "gene": counts.genes,
            "explained": explained,
            "direction": directions(curves),
            "log2_range": np.ptp(curves, axis=0) / np.log(2),
            "highest_at": np.where(
                explained > 0, ordering[_steps(ordering)][curves.argmax(0)], np.nan
            ),
        }
    ).sort_values(["explained", "gene"], ascending=[False, True])
    return table, (curves + fits.means).T[table.index]


def _steps(ordering: np.ndarray) -> np.ndarray:
    """Cells at even steps through the ordering, leaving out its very ends, where fits are loose."""
    return np.argsort(ordering)[(np.linspace(0.02, 0.98, _N_STEPS) * len(ordering)).astype(int)]
