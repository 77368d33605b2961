"""Shortest paths from many sources at once."""

import numpy as np
import scipy

from ...core.numerics.compiling import compiled
from ...core.numerics.neighbors import renumbered

_GROUP = 64


def shortest_paths(graph: scipy.sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """Float32 distances, sources × nodes, on a symmetric graph; infinite without a route.

    Each edge is relaxed for a group of sources in one vectorised loop. If sources that follow
    each other are near, a few sweeps outward from one of them settle the whole group.
    """
    order, graph = renumbered(graph)
    n, place = len(order), np.argsort(order)
    parts = graph.indptr.astype("u4"), graph.indices.astype("u4"), graph.data.astype("f4")
    found = np.empty((len(sources), n), dtype=np.float32)
    for start in range(0, len(sources), _GROUP):
        group = place[sources[start : start + _GROUP]]
        reach = scipy.sparse.csgraph.dijkstra(graph, indices=group[len(group) // 2])
        distances = np.full((n, _GROUP), np.inf, dtype=np.float32)
        distances[group, np.arange(len(group))] = 0
        _relax(distances, *parts, np.argsort(reach).astype("u4"))
        found[start : start + _GROUP] = distances[place, : len(group)].T
    return found


@compiled()
def _relax(
    distances: np.ndarray,
    starts: np.ndarray,
    neighbors: np.ndarray,
    lengths: np.ndarray,
    order: np.ndarray,
) -> None:
    n, width = distances.shape  # loops of a constant length would be unrolled, not vectorised
    stale, best = np.ones(n, np.bool_), np.empty(width, np.float32)
    sweep, settled = 0, False
    while not settled:
        settled = True
        for step in range(n):
            node = order[n - 1 - step if sweep % 2 == 0 else step]
            if not stale[node]:
                continue
            stale[node], improved, last = False, False, starts[node + 1] - 1
            for source in range(width):
                best[source] = distances[node, source]
            for first in range(starts[node], last + 1, 2):
                second = min(first + 1, last)
                a, b, to_a, to_b = (
                    neighbors[first],
                    neighbors[second],
                    lengths[first],
                    lengths[second],
                )
                for source in range(width):
                    through = min(distances[a, source] + to_a, distances[b, source] + to_b)
                    best[source] = np.minimum(best[source], through)
            for source in range(width):
                improved |= best[source] < distances[node, source]
                distances[node, source] = best[source]
            if improved:
                settled = False
                for entry in range(starts[node], last + 1):
                    stale[neighbors[entry]] = True
        sweep += 1
