"""The tree that the distances between a trajectory's ends imply, and each cell's place on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

_N_STEPS = 25  # Budget: places on each edge.
_BLUR = 0.03  # Convention: the least doubt of a place, as a share of the longest path.


@dataclass(frozen=True)
class EndTree:
    """Node 0 is the start, and the other ends follow. Each edge runs away from the start."""

    edges: np.ndarray
    lengths: np.ndarray
    n_ends: int

    @classmethod
    def joining(cls, between: np.ndarray) -> EndTree:
        """By neighbour joining (Saitou & Nei 1987)."""
        n_ends, distances = len(between), (between + between.T) / 2
        nodes, links = list(range(n_ends)), []
        while (n := len(nodes)) > 2:
            sums = distances.sum(axis=1)
            costs = (n - 2) * distances - sums - sums[:, None] + np.diag(np.full(n, np.inf))
            a, b = np.unravel_index(costs.argmin(), costs.shape)
            own, new = (distances[a, b] + (sums[a] - sums[b]) / (n - 2)) / 2, max(nodes) + 1
            links += [(nodes[a], new, own), (nodes[b], new, distances[a, b] - own)]
            kept = [i for i in range(n) if i not in (a, b)]
            row = ((distances[a] + distances[b] - distances[a, b]) / 2)[kept]
            distances = np.block([[distances[np.ix_(kept, kept)], row[:, None]], [row, 0]])
            nodes = [*(nodes[i] for i in kept), new]
        first, second, lengths = np.array([*links, (*nodes, distances[0, 1])]).T
        ends, size = (first.astype(int), second.astype(int)), max(nodes) + 1
        graph = scipy.sparse.csr_array((lengths.clip(1e-9), ends), (size, size))
        order, parents = scipy.sparse.csgraph.breadth_first_order(graph, 0, directed=False)
        edges = np.column_stack([parents[order[1:]], order[1:]])
        return cls(edges, (graph + graph.T).toarray()[tuple(edges.T)], n_ends)

    @cached_property
    def leads_to(self) -> np.ndarray:
        """Edges × the ends after the start."""
        below = np.eye(len(self.edges) + 1, self.n_ends, dtype=bool)
        for parent, child in self.edges[::-1]:
            below[parent] |= below[child]
        return below[self.edges[:, 1], 1:]

    def place(self, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From ends × cells: each cell's distance from the start, and its chance of each edge.

        A cell beside the path is farther from all ends alike, so only differences count.
        """
        graph = scipy.sparse.csr_array(
            (self.lengths, tuple(self.edges.T)), [len(self.edges) + 1] * 2
        )
        to_ends = scipy.sparse.csgraph.dijkstra(graph, False, np.arange(self.n_ends))
        edge, along = np.divmod(np.arange(len(self.edges) * _N_STEPS), _N_STEPS)
        along = (along + 0.5) / _N_STEPS
        expected = (1 - along) * to_ends[:, self.edges[edge, 0]] + along * to_ends[
            :, self.edges[edge, 1]
        ]
        seen, known = (each - each.mean(axis=0) for each in (distances, expected))
        misfits = scipy.spatial.distance.cdist(seen.T, known.T, "sqeuclidean")
        least = misfits.min(axis=1, keepdims=True)
        blur = np.median(least) + (_BLUR * to_ends.max()) ** 2
        weights = np.exp((least - misfits) / (2 * blur)) * self.lengths[edge]
        weights /= weights.sum(axis=1, keepdims=True)
        chances = weights.reshape(len(weights), -1, _N_STEPS).sum(axis=2)
        return weights @ expected[0], chances

    def fates(self, chances: np.ndarray) -> np.ndarray:
        """Cells × ends. At a fork, cells go on in the shares of those that lie beyond it."""
        beyond = chances.sum(axis=0) + 1e-9
        onward = np.eye(len(self.edges) + 1, self.n_ends)[:, 1:]
        for number in range(len(self.edges))[::-1]:
            if len(later := np.flatnonzero(self.edges[:, 0] == self.edges[number, 1])):
                ways = onward[self.edges[later, 1]]
                onward[self.edges[number, 1]] = np.average(ways, axis=0, weights=beyond[later])
                beyond[number] += beyond[later].sum()
        return chances @ onward[self.edges[:, 1]]


def reaches(between: np.ndarray) -> np.ndarray:
    """How far each end lies off the nearest way between two others, over the longest distance."""
    detours = (between[:, :, None] + between[:, None] - between) / 2
    n = np.arange(len(between))
    detours[n, n], detours[n, :, n] = np.inf, np.inf
    return detours.min(axis=(1, 2)) / (between.max() or 1)
