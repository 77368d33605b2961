"""The Euclidean minimum spanning tree."""

import numpy as np

from .compiling import compiled


@compiled()
def spanning_tree(points: np.ndarray) -> np.ndarray:
    """Edges as pairs of rows, by Prim's method, which minds neither duplicates nor lines."""
    n, d = points.shape
    edges = np.empty((n - 1, 2), np.int64)
    outside, gap, link = np.arange(1, n), np.full(n - 1, np.inf), np.zeros(n - 1, np.int64)
    newest = 0
    for left in range(n - 1, 0, -1):
        best, best_gap = 0, np.inf
        for slot in range(left):
            squared = 0.0
            for j in range(d):
                squared += (points[outside[slot], j] - points[newest, j]) ** 2
            if squared < gap[slot]:
                gap[slot], link[slot] = squared, newest
            if gap[slot] < best_gap:
                best, best_gap = slot, gap[slot]
        newest = outside[best]
        edges[left - 1, 0], edges[left - 1, 1] = link[best], newest
        outside[best], gap[best], link[best] = outside[left - 1], gap[left - 1], link[left - 1]
    return edges
