"""A tree of clusters that follows where cells are, and has no stubs."""

import numpy as np
import scipy

from ...core.numerics.edges import offsets_from_edges
from ...core.numerics.neighbors import nearest_neighbors
from ._cluster_tree import spanning_links

_N_NEIGHBORS = 15
_UNLINKED = 0.05  # neighbour pairs per cell that any two clusters are credited with
_SHORTEST_BRANCH = 0.5  # of the longest other step at its fork


def linked_distances(points: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Distances between cluster means, longer where few neighbouring cells link the two."""
    k, sizes = len(members), np.array([len(cells) for cells in members])
    labels = np.repeat(np.arange(k), sizes)
    clustered = points[np.concatenate(members)]
    index, _ = nearest_neighbors(clustered, min(_N_NEIGHBORS, len(clustered)))
    links = np.bincount((k * labels[:, None] + labels[index]).ravel(), None, k * k).reshape(k, k)
    means = np.array([points[cells].mean(axis=0) for cells in members])
    distances = np.maximum(scipy.spatial.distance.cdist(means, means), 1e-100 * (1 - np.eye(k)))
    return distances / np.sqrt((links + links.T) / np.sqrt(np.outer(sizes, sizes)) + _UNLINKED)


def without_stubs(points: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
    """Merge into its fork each leaf cluster that lies beside the tree and not beyond it."""
    members = list(members)
    while True:
        linked = spanning_links(linked_distances(points, members))
        means, degree = np.array([points[cells].mean(axis=0) for cells in members]), linked.sum(1)
        stubs = []
        for leaf, fork in np.argwhere(linked & (degree == 1)[:, None] & (degree > 2)):
            edges = np.array([(fork, end) for end in np.flatnonzero(linked[fork]) if end != leaf])
            steps = means[edges[:, 1]] - means[fork]
            reach = np.linalg.norm(offsets_from_edges(means[[leaf]], means, edges)[0])
            stubs.append((reach / (np.linalg.norm(steps, axis=1).max() or 1), leaf, fork))
        length, leaf, fork = min(stubs, default=(np.inf, 0, 0))
        if length >= _SHORTEST_BRANCH:
            return members
        members[fork] = np.concatenate([members[fork], members[leaf]])
        del members[leaf]
