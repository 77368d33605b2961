"""Smooth functions of an ordering."""

import numpy as np
import scipy

from .ranks import average_ranks, unit_interval


def rank_basis(ordering: np.ndarray, n_functions: int) -> np.ndarray:
    """Orthonormal columns that span the cubic splines of the ordering's ranks, constants too."""
    n_intervals = max(1, min(n_functions, len(ordering) // 4) - 3)
    at = unit_interval(average_ranks(ordering)) * n_intervals
    knots = np.arange(-3.0, n_intervals + 4)
    return scipy.linalg.orth(scipy.interpolate.BSpline.design_matrix(at, knots, 3).toarray(), 1e-8)
