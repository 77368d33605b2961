"""One ordering from several."""

from dataclasses import dataclass

import numpy as np

from ..core.numerics.linalg import leading_eigenpairs
from ..core.numerics.ranks import unit_rows


@dataclass(frozen=True)
class Consensus:
    """Orderings that are standardised and turned the same way, and weights that sum to 1."""

    aligned: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.weights @ self.aligned

    @property
    def spread(self) -> np.ndarray:
        """Each point's weighted standard deviation over the orderings."""
        return np.sqrt(self.weights @ (self.aligned - self.mean) ** 2)


def combine_orderings(orderings: np.ndarray) -> Consensus:
    """Turn and weigh the rows by the leading eigenvector of their correlation matrix."""
    standard = unit_rows(np.array(orderings, dtype=np.float64))
    loadings = leading_eigenpairs(standard @ standard.T, 1)[1][:, 0]
    return Consensus(standard * np.sign(loadings)[:, None], abs(loadings) / abs(loadings).sum())
