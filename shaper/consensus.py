"""One ordering from several."""

from dataclasses import dataclass

import numpy as np

from ..core.numerics.linalg import leading_eigenpairs
from ..core.numerics.ranks import average_ranks, unit_rows
from ..core.numerics.splines import rank_basis


@dataclass(frozen=True)
class Consensus:
    """Orderings that are standardised and turned the same way, and weights that sum to 1."""

    aligned: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.weights @ self.aligned


def combine_orderings(orderings: np.ndarray) -> Consensus:
    """Turn and weigh the rows by the leading eigenvector of their correlation matrix."""
    standard = unit_rows(np.array(orderings, dtype=np.float64))
    loadings = leading_eigenpairs(standard @ standard.T, 1)[1][:, 0]
    return Consensus(standard * np.sign(loadings)[:, None], abs(loadings) / abs(loadings).sum())


def displacement(
    orderings: np.ndarray, weights: np.ndarray, agreed: np.ndarray, depth: np.ndarray
) -> np.ndarray:
    """How far each point's rank typically lies from its `agreed` one, as a share of all points.

    Its own mean is noisy, so it meets halfway with that of points of like position and depth.
    """
    ranks, n = average_ranks(agreed), len(agreed)
    moves = (
        w * np.abs(average_ranks(row) - ranks) for w, row in zip(weights, orderings, strict=True)
    )
    own = np.log((sum(moves) / weights.sum() + 0.5) / n)
    design = np.column_stack([rank_basis(agreed, 8), np.log(depth)])
    return np.exp((own + design @ np.linalg.lstsq(design, own)[0]) / 2)
