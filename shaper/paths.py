"""A short open path through cluster centres."""

import numpy as np
import scipy

from ..core.numerics.compiling import compiled


def path_positions(centres: np.ndarray) -> np.ndarray:
    """Each centre's position, from 0, on the path that greedily joins the closest free ends."""
    return _join(np.argsort(scipy.spatial.distance.pdist(centres, "sqeuclidean")), len(centres))


@compiled()
def _join(order: np.ndarray, k: int) -> np.ndarray:
    pairs = [(a, b) for a in range(k) for b in range(a + 1, k)]
    links = np.full((k, 2), -1)
    far_end = np.arange(k)  # for the end of a fragment, its other end
    end = 0
    for pair in order:
        a, b = pairs[pair]
        if links[a, 1] < 0 and links[b, 1] < 0 and far_end[a] != b:
            links[a, int(links[a, 0] >= 0)] = b
            links[b, int(links[b, 0] >= 0)] = a
            end, other = far_end[a], far_end[b]
            far_end[end], far_end[other] = other, end
    positions = np.empty(k, np.int64)
    previous, current = -1, end
    for position in range(k):
        positions[current] = position
        previous, current = current, links[current, int(links[current, 0] == previous)]
    return positions
