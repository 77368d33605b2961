"""Whether cells fall into separate groups."""

import numpy as np
import scipy

from ...core.numerics.ranks import labels_by_size
from .halves import Halves
from .skeleton import Skeleton, cluster_means

GAP = 5.5  # Tuned: standard deviations between neighbouring clusters. An even continuum has 3.5.
_N_REPEATS = 8  # Budget.
_CELLS_PER_CLUSTER = 25  # Tuned.
_MAX_POINT_MASSES = 8  # Budget.
_CELLS_PER_POINT_MASS = 18  # Tuned: with fewer, chance leaves dips in a continuum.
_DEEPEST_DIP_OF_A_CONTINUUM = 0.65  # Tuned.
_MOST_SIGNAL_WITHIN = 0.1  # Tuned.
_MOST_BRIDGING = 0.03  # Tuned.
_MIDWAY = 0.2  # Tuned: how far from the middle of two groups a cell still lies between them.


def separate_parts(halves: Halves, rng: np.random.Generator) -> np.ndarray:
    """Label the parts between gaps, largest first. Of several tries, the median one counts."""
    k = int(np.clip(len(halves.first) // _CELLS_PER_CLUSTER, 4, 20))
    tries = []
    for fitted, held_out in halves.alternating(_N_REPEATS):
        labels = Skeleton.of(fitted, k, rng).labels
        touching = scipy.sparse.csr_array(_separations(held_out, labels) < GAP)
        tries.append(scipy.sparse.csgraph.connected_components(touching)[1][labels])
    return labels_by_size(
        sorted(tries, key=lambda parts: np.bincount(parts).max())[_N_REPEATS // 2]
    )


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


def _separations(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Distances between clusters, in their standard deviations along the line that joins them."""
    clusters = [points[labels == label] for label in range(labels.max() + 1)]
    centres = np.array([np.median(cluster, axis=0) for cluster in clusters])
    steps = centres - centres[:, None]
    spreads = np.array([(c @ own.T).std(axis=0) for c, own in zip(clusters, steps, strict=True)])
    return (steps**2).sum(axis=2) / np.maximum((spreads + spreads.T) / 2, 1e-30)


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
