"""scShaper along a known coarse order, such as a lineage's clusters."""

import numpy as np

from ..core.numerics.ranks import average_ranks, unit_rows
from .ensemble import average_concordant, discrete_orderings, oriented_mean, smooth_over_ranks

_POINTS_PER_CLUSTER = 3
_SPAN = 0.1


def shape_along(
    points: np.ndarray, steps: np.ndarray, *, k_max: int, rng: np.random.Generator
) -> np.ndarray:
    """Average the half of scShaper's paths that follow `steps` best, in their direction."""
    if not np.ptp(points, axis=0).any():
        return np.zeros(len(points))
    k_max = max(2, min(k_max, len(points) // _POINTS_PER_CLUSTER))
    _, orderings = discrete_orderings(points, 2, k_max, 1, rng)
    agreement = unit_rows(orderings.astype(float)) @ unit_rows(steps[None].astype(float))[0]
    if agreement.any():
        kept = np.abs(agreement) >= np.median(np.abs(agreement))
        mean = oriented_mean(orderings[kept], np.sign(agreement[kept]))
    else:
        mean, _ = average_concordant(orderings)
    return smooth_over_ranks(mean, average_ranks(mean), _SPAN)
