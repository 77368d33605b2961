"""Slingshot's lineages: root-to-leaf paths in a spanning tree of clusters."""

from itertools import combinations

import numpy as np
import scipy

from ...core.errors import AnalysisError, note
from ...core.values import Root


def cluster_members(labels: np.ndarray) -> list[np.ndarray]:
    """Each cluster's cells, in order of first appearance, which breaks ties for the root."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels) if label >= 0]
    if not members:
        raise AnalysisError("no cell belongs to a cluster")
    return sorted(members, key=lambda cells: cells[0])


def start_cluster(members: list[np.ndarray], root: Root | None) -> int | None:
    """The cluster that holds most of the root's cells."""
    if root is None:
        return None
    rooted = [np.isin(cells, root.positions).sum() for cells in members]
    if not any(rooted):
        raise AnalysisError("no root cell belongs to a cluster")
    return int(np.argmax(rooted))


def cluster_distances(points: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """Distances between cluster means, scaled by the sum of the two covariances."""
    d = points.shape[1]
    means = [points[cells].mean(axis=0) for cells in members]
    centred = [points[cells] - mean for cells, mean in zip(members, means, strict=True)]
    covariances = [rows.T @ rows / max(len(rows) - 1, 1) for rows in centred]
    if min(map(len, members)) <= d:
        note(f"a cluster has at most {d} cells, so cluster distances use diagonal covariances")
        covariances = [np.diag(np.diag(covariance)) for covariance in covariances]
    floor = 1e-12 * points.var(axis=0).max() + 1e-300
    distances = np.zeros((len(members), len(members)))
    for a, b in combinations(range(len(members)), 2):
        variances, axes = np.linalg.eigh(covariances[a] + covariances[b])
        if variances[0] < floor:
            note("a singular cluster covariance was regularised")
        squared = ((means[a] - means[b]) @ axes) ** 2 / np.maximum(variances, floor)
        distances[a, b] = distances[b, a] = max(np.sqrt(squared.sum()), 1e-100)
    return distances


def spanning_links(distances: np.ndarray) -> np.ndarray:
    """Which pairs of clusters the minimum spanning tree joins, as a symmetric matrix."""
    tree = scipy.sparse.csgraph.minimum_spanning_tree(scipy.sparse.csr_array(distances))
    return (tree + tree.T).toarray() > 0


def lineage_paths(distances: np.ndarray, root: int | None) -> list[list[int]]:
    """Paths from the root to each leaf, longest first.

    Without a root, it is the leaf with the longest mean path to the others; the first on a tie.
    """
    if len(distances) == 1:
        return [[0]]
    tree = scipy.sparse.csr_array(spanning_links(distances))
    hops, previous = scipy.sparse.csgraph.shortest_path(
        tree, directed=False, unweighted=True, return_predecessors=True
    )
    leaves = np.flatnonzero((hops == 1).sum(axis=1) == 1)
    if root is None:
        root = int(leaves[hops[np.ix_(leaves, leaves)].sum(axis=1).argmax()])
    paths = []
    for leaf in leaves[leaves != root]:
        path = [int(leaf)]
        while path[-1] != root:
            path.append(int(previous[root, path[-1]]))
        paths.append(path[::-1])
    return sorted(paths, key=len, reverse=True)
