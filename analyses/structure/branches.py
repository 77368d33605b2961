"""How many lineages a continuum has, and which cells lie on each."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy

from ...core.numerics.edges import edge_lengths, offsets_from_edges, place_on_edges
from ...core.trajectory import Trajectory
from .halves import Halves
from .skeleton import Skeleton, cluster_means

_N_AXES = 5  # Tuned.
_N_REPEATS = 20  # Budget: it gives the support in steps of 5%.
_CELLS_PER_NODE = 15  # Tuned.
_SHORTEST_BRANCH = 0.2  # Tuned: a share of the tree's longest path.
_CLEARANCE = 4  # Tuned: standard deviations between a branch's tip and the rest of the tree.
_FEWEST_CELLS = 0.03  # Tuned: a share of the cells.
_CYCLING = 1.5  # Tuned: standard deviations above the mean score.


@dataclass(frozen=True)
class Branching:
    """The share of trees with each number of lineages, and the best tree of the commonest."""

    support: dict[int, float]
    nodes: np.ndarray
    edges: np.ndarray

    def place(self, points: np.ndarray, cells: np.ndarray) -> Trajectory:
        """Cells on the tree, from their coordinates on the paired axes."""
        return place_on_edges(points[:, : self.nodes.shape[1]], self.nodes, self.edges, cells)


def find_branching(halves: Halves, cycle: np.ndarray, rng: np.random.Generator) -> Branching:
    """Fit trees of several sizes to one half, and keep the branches that the other confirms.

    A branch of cells with a high `cycle` score is a side trip through mitosis, and no lineage.
    """
    cycling = (cycle - cycle.mean()) / (cycle.std() or 1) - _CYCLING
    halves = halves.take(n_axes=_N_AXES)
    most = int(np.clip(len(halves.first) // _CELLS_PER_NODE, 4, 14))
    trees = []
    for fitted, held_out in halves.alternating(_N_REPEATS):
        skeleton = Skeleton.of(fitted, int(rng.integers(max(4, most - 5), most + 1)), rng)
        edges = _pruned(skeleton, held_out, fitted, cycling)
        nodes = cluster_means(halves.mean, skeleton.labels)
        n_lineages = np.count_nonzero(np.bincount(edges.ravel()) == 1) - 1
        trees.append((int(n_lineages), offsets_from_edges(halves.mean, nodes, edges), nodes, edges))
    counts = Counter(sorted(tree[0] for tree in trees))
    typical = [tree for tree in trees if tree[0] == counts.most_common(1)[0][0]]
    _, _, nodes, edges = min(typical, key=lambda tree: (tree[1] ** 2).sum())
    return Branching({n: count / len(trees) for n, count in counts.items()}, nodes, edges)


def _pruned(
    skeleton: Skeleton, points: np.ndarray, fitted: np.ndarray, cycling: np.ndarray
) -> np.ndarray:
    """The edges left after cutting, weakest first, branches that do not stand clear of the rest."""
    nodes, edges = cluster_means(points, skeleton.labels), skeleton.edges
    graph = scipy.sparse.csr_array((edge_lengths(nodes, edges), tuple(edges.T)), (len(nodes),) * 2)
    longest = scipy.sparse.csgraph.floyd_warshall(graph, directed=False).max()
    while (degree := np.bincount(edges.ravel())).max() > 2:
        strengths = []
        for tip in np.flatnonzero(degree == 1).tolist():
            own, rest = _cut_at_fork(edges, tip)
            offsets = offsets_from_edges(nodes[own], nodes, rest)
            offset = offsets[np.linalg.norm(offsets, axis=1).argmax()]
            reach, on_rest = np.linalg.norm(offset), np.isin(skeleton.labels, rest)
            sideways = [
                offsets_from_edges(half[on_rest], nodes, rest) @ offset for half in (points, fitted)
            ]
            width = np.sqrt(max(np.cov(sideways)[0, 1], 0)) / (reach or 1)  # free of noise
            strength = min(
                reach / (_SHORTEST_BRANCH * longest),
                reach / max(_CLEARANCE * width, 1e-30),
                np.isin(skeleton.labels, own).mean() / _FEWEST_CELLS,
            )
            strengths.append((strength * (cycling[skeleton.labels == tip].mean() < 0), rest))
        strength, rest = min(strengths, key=lambda pair: pair[0])
        if strength >= 1:
            break
        edges = rest
    return edges


def _cut_at_fork(edges: np.ndarray, tip: int) -> tuple[list[int], np.ndarray]:
    """The nodes from a tip up to its fork, and the other edges."""
    own = []
    while (touching := (edges == tip).any(axis=1)).sum() == 1:
        own.append(tip)
        tip, edges = edges[touching].sum() - tip, edges[~touching]
    return own, edges
