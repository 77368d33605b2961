"""Groups that lie too close for a gap, but have nothing between them."""

import numpy as np

from ...core.numerics.ranks import labels_by_size
from .halves import Halves
from .skeleton import Skeleton, cluster_means

_MAX_POINT_MASSES = 8  # Budget.
_CELLS_PER_POINT_MASS = 18  # Tuned: with fewer, chance leaves dips in a continuum.
_DEEPEST_DIP_OF_A_CONTINUUM = 0.65  # Tuned.
_MOST_SIGNAL_WITHIN = 0.1  # Tuned.
_MOST_BRIDGING = 0.03  # Tuned.
_MIDWAY = 0.2  # Tuned: how far from the middle of two groups a cell still lies between them.


def point_masses(halves: Halves, rng: np.random.Generator) -> np.ndarray | None:
    """Labels of groups that only noise blurs into one another, if the cells are such groups.

    The halves must share next to nothing within a group, density must dip between neighbouring
    groups, and no more cells may lie between them than noise would put there.
    """
    noise = np.maximum((halves.first - halves.second).std(axis=0), 1e-9)
    points, errors = halves.mean / noise, (halves.first - halves.mean) / noise
    for k in range(2, min(_MAX_POINT_MASSES, len(points) // _CELLS_PER_POINT_MASS) + 1):
        skeleton = Skeleton.of(points, k, rng, n_starts=5)
        centres = cluster_means(halves.mean, skeleton.labels)[skeleton.labels]
        within = Halves(halves.first - centres, halves.second - centres).signal.sum()
        if len(skeleton.edges) and within < _MOST_SIGNAL_WITHIN * halves.signal.sum():
            dips, bridging = np.array(
                [_between(points, errors, skeleton, e) for e in skeleton.edges]
            ).T
            if dips.max() < _DEEPEST_DIP_OF_A_CONTINUUM and bridging.mean() < _MOST_BRIDGING:
                return labels_by_size(skeleton.labels)
    return None


def _between(
    points: np.ndarray, errors: np.ndarray, skeleton: Skeleton, pair: np.ndarray
) -> tuple[float, float]:
    """Midway between two clusters: the relative density, and the share of cells beyond noise."""
    (start, end), cells = skeleton.centres[pair], np.isin(skeleton.labels, pair)
    step = (end - start) / ((end - start) @ (end - start))
    along, strays = (points[cells] - start) @ step, np.abs(errors[cells] @ step)
    first, middle, last = (np.abs(along[:, None] - [0, 0.5, 1]) < 1 / 6).sum(axis=0) + 1
    seen, by_noise = (np.mean(np.abs(values - 0.5) < _MIDWAY) for values in (along, strays))
    return middle / np.sqrt(first * last), float(seen - by_noise / 2)  # half stray the other way
