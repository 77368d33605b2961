"""Shortest paths from many sources at once."""

from __future__ import annotations

import numpy as np
import scipy
from numba import njit


def shortest_paths(graph: scipy.sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """Float32 distances, sources × nodes, on a symmetric graph; infinite without a route.

    Each edge is relaxed for all sources in one vectorised loop. On neighbour graphs a few sweeps
    in breadth-first order settle everything, far sooner than one Dijkstra search per source.
    """
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    distances = np.full((graph.shape[0], len(sources)), np.inf, dtype=np.float32)
    distances[sources, np.arange(len(sources))] = 0
    starts, neighbors = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    _relax(distances, starts, neighbors, graph.data.astype(np.float32), order.astype(np.int64))
    return np.ascontiguousarray(distances.T)


@njit(cache=True, nogil=True)
def _relax(
    distances: np.ndarray,
    starts: np.ndarray,
    neighbors: np.ndarray,
    lengths: np.ndarray,
    order: np.ndarray,
) -> None:
    n, m = distances.shape
    changed_at, visited_at = np.zeros(n, np.int64), np.zeros(n, np.int64)
    clock, sweep, settled = 0, 0, False
    while not settled:
        settled = True
        for step in range(n):
            node = order[n - 1 - step if sweep % 2 else step]
            own = distances[node]
            clock += 1
            improved = False
            for entry in range(starts[node], starts[node + 1]):
                if changed_at[neighbors[entry]] >= visited_at[node]:
                    other, length = distances[neighbors[entry]], lengths[entry]
                    for source in range(m):
                        through = other[source] + length
                        improved |= through < own[source]
                        own[source] = min(through, own[source])
            visited_at[node] = clock
            if improved:
                changed_at[node], settled = clock, False
        sweep += 1
