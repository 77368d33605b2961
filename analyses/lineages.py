"""Scores between two sets of lineages, from the lineage × lineage comparisons."""

import numpy as np
import scipy

from .correlation import MIN_SHARED


def normalised_entropy(values: np.ndarray) -> float:
    """Durmaz & Scott's entropy of similarities between 0 and 1. Missing ones are left out."""
    values = values[~np.isnan(values)]
    if len(values) == 1:
        values = np.array([values[0], 1 - values[0]])
    if not values.sum() > 0:
        return np.nan
    return float(
        scipy.special.entr(np.maximum(values, 0) / values.sum()).sum() / np.log(len(values))
    )


def rank_entropy(rho: np.ndarray, shared: np.ndarray, jaccard: np.ndarray) -> tuple[float, int]:
    """The entropy of (ρ + 1) / 2 over pairs of lineages, and the number of pairs."""
    return normalised_entropy((rho + 1) / 2), int(np.count_nonzero(~np.isnan(rho)))


def jaccard_entropy(rho: np.ndarray, shared: np.ndarray, jaccard: np.ndarray) -> tuple[float, int]:
    """The entropy of the lineages' overlaps, and the number of pairs."""
    overlaps = jaccard[shared >= MIN_SHARED]
    return normalised_entropy(overlaps), len(overlaps)


def matched(rho: np.ndarray, shared: np.ndarray, jaccard: np.ndarray) -> tuple[float, int]:
    """Mean |ρ| of lineages matched one to one, weighted by shared cells, and the matches."""
    weight = np.where(np.isnan(rho), 0, shared)
    pairs = scipy.optimize.linear_sum_assignment(weight, maximize=True)
    if not weight[pairs].any():
        return np.nan, 0
    mean = np.average(np.nan_to_num(np.abs(rho[pairs])), weights=weight[pairs])
    return float(mean), int(np.count_nonzero(weight[pairs]))
