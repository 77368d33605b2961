"""The Euclidean minimum spanning tree."""

import numpy as np

from .compiling import compiled


@compiled()
def spanning_tree(points: np.ndarray) -> np.ndarray:
    """Edges as pairs of rows, by Prim's method, which minds neither duplicates nor lines."""
    n, d = points.shape
    edges = np.empty((n - 1, 2), np.int64)
    # The points outside the tree stay packed at the front, so that each loop runs on vectors.
    outside, columns = np.arange(1, n), points[1:].T.copy()
    gap, link, squared = np.full(n - 1, np.inf), np.zeros(n - 1, np.int64), np.empty(n - 1)
    gap_bits = gap.view(np.int64)  # in the same order as the gaps, and their minimum vectorises
    newest = 0
    for left in range(n - 1, 0, -1):
        squared[:left] = 0
        for j in range(d):
            column, own = columns[j], points[newest, j]
            for slot in range(left):
                squared[slot] += (column[slot] - own) ** 2
        for slot in range(left):
            link[slot] += (squared[slot] < gap[slot]) * (newest - link[slot])
            gap[slot] = squared[slot] if squared[slot] < gap[slot] else gap[slot]
        least, best = gap_bits[0], 0
        for slot in range(left):
            least = min(least, gap_bits[slot])
        while gap_bits[best] != least:
            best += 1
        newest = outside[best]
        edges[left - 1, 0], edges[left - 1, 1] = link[best], newest
        outside[best], gap[best], link[best] = outside[left - 1], gap[left - 1], link[left - 1]
        for j in range(d):
            columns[j, best] = columns[j, left - 1]
    return edges
