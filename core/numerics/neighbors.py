"""Nearest neighbours: exact, or for many cells in many dimensions, among likely candidates."""

from collections.abc import Iterator

import numpy as np
import scipy
from numba import njit

from ..errors import note
from . import VECTORISE

EXACT_MAX_CELLS = 8000
N_CANDIDATES = 3000
_TREE_MAX_DIMENSIONS = 6
_BLOCK_ENTRIES = 4_000_000
_CACHED_ENTRIES = 200_000
_PATCH_SIZE = 100
_LLOYD_STEPS = 3
_MOST_REFINEMENTS, _SETTLED, _FOLLOWED = 8, 0.02, 15


def nearest_neighbors(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions of, and Euclidean distances to, each point's `k` nearest; itself comes first."""
    points = np.asarray(points, dtype=np.float64)
    search = _by_tree if points.shape[1] <= _TREE_MAX_DIMENSIONS else _by_products
    return search(points, k)


def nearest_among(points: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    """Positions of each point's `k` nearest in `known`, in no order."""
    if k == 1 and points.shape[1] <= _TREE_MAX_DIMENSIONS and len(points) > EXACT_MAX_CELLS:
        return scipy.spatial.KDTree(known).query(points, [1])[1]
    k, half_norms = min(k, len(known)), np.einsum("ij,ij->i", known, known) / 2
    blocks = np.array_split(points, 1 + len(points) * len(known) // _BLOCK_ENTRIES)
    scores = (half_norms - block @ known.T for block in blocks)
    return np.vstack(
        [
            s.argmin(axis=1)[:, None] if k == 1 else np.argpartition(s, k - 1)[:, :k].copy()
            for s in scores
        ]
    )


def group_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean point of each label that occurs, in the labels' order."""
    sizes = np.unique(labels, return_counts=True)[1]
    sums = np.add.reduceat(points[np.argsort(labels, kind="stable")], sizes.cumsum() - sizes)
    return sums / sizes[:, None].astype(points.dtype)


def neighbor_matrix(index: np.ndarray, weights: np.ndarray) -> "scipy.sparse.csr_array":
    """The directed graph in which row i holds `weights[i]` at columns `index[i]`."""
    n, k = index.shape
    parts = (weights.flatten(), index.astype(np.int32).ravel(), np.arange(n + 1, dtype="i4") * k)
    return scipy.sparse.csr_array(parts, shape=(n, n))


def renumbered(graph: "scipy.sparse.csr_array") -> tuple[np.ndarray, "scipy.sparse.csr_array"]:
    """An order of a symmetric graph's nodes that keeps neighbours near in memory, and the graph."""
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order, graph[order][:, order].tocsc().tocsr()


def _by_tree(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    distance, index = scipy.spatial.KDTree(points).query(points, k=np.arange(1, k + 1))
    # Among identical points the tree may not list the point itself first.
    own = np.arange(len(points))
    index[own, (index == own[:, None]).argmax(axis=1)] = index[:, 0].copy()
    index[:, 0] = own
    return index, distance


def _by_products(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Single-precision products shortlist each point's neighbours, and exact distances decide."""
    n, d = points.shape
    points = np.ascontiguousarray(points - points.mean(axis=0))
    rough = (points / (np.abs(points).max() or 1)).astype(np.float32)
    half_norms = np.einsum("ij,ij->i", rough, rough) / 2
    # A row of `left` times one of `right` is ½‖y‖² − x·y, which orders the y by distance from x.
    left, right = np.column_stack([-rough, np.ones(n, "f4")]), np.column_stack([rough, half_norms])
    slack = 2e-7 * np.sqrt(d + 16) * (half_norms + 2 * np.median(half_norms)) * np.float32(8)
    index, squared = np.empty((n, k), dtype=np.intp), np.empty((n, k))
    exact = n <= max(EXACT_MAX_CELLS, 20 * k)
    patches = [(np.arange(n), np.arange(n))] if exact else list(_patches(rough, k))
    for own, candidates in patches:
        against = right[candidates].T
        step = max(_CACHED_ENTRIES // len(candidates), min(d, 256))
        for start in range(0, len(own), step):
            rows = own[start : start + step]
            _keep_nearest(left[rows] @ against, rows, candidates, slack, points, index, squared)
    order = np.concatenate([own for own, _ in patches])
    for turn in range(0 if exact else _MOST_REFINEMENTS):
        # A twentieth of the points shows whether a pass over all of them would gain anything.
        if _refine(points, order[turn::20].copy(), index, squared) < _SETTLED * index.size / 20:
            break
        _refine(points, order, index, squared)
    return index, np.sqrt(squared)


def _patches(points: np.ndarray, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Small k-means clusters, each with the points of the clusters nearest to it."""
    note(f"over {EXACT_MAX_CELLS:,} cells: neighbours are sought among the nearest few thousand")
    sample = points[np.random.default_rng(0).permutation(len(points))[: len(points) // 4]]
    centres = sample[: len(points) // _PATCH_SIZE]
    for part in (*[sample] * _LLOYD_STEPS, points):
        labels = nearest_among(part, centres, 1)[:, 0]
        centres = group_means(part, labels)
    sizes = np.unique(labels, return_counts=True)[1]
    members = np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1])
    for patch, gaps in enumerate(scipy.spatial.distance.cdist(centres, centres)):
        nearest = np.argsort(gaps, kind="stable")
        enough = np.searchsorted(sizes[nearest].cumsum(), N_CANDIDATES + 40 * k) + 1
        yield members[patch], np.concatenate([members[other] for other in nearest[:enough]])


@njit(cache=True, nogil=True, fastmath=VECTORISE)
def _keep_nearest(
    scores: np.ndarray,
    rows: np.ndarray,
    candidates: np.ndarray,
    slack: np.ndarray,
    points: np.ndarray,
    index: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Candidates are dealt into groups. The k-th of the groups' minima bounds the k-th of all."""
    n, k = len(candidates), index.shape[1]
    n_groups = min(n, 32 * (k // 8 + 1))
    minima = np.empty(n_groups, np.float32)
    for row in range(len(rows)):
        own, score = rows[row], scores[row]
        for group in range(n_groups):
            minima[group] = score[group]
        for start in range(n_groups, n, n_groups):
            part = score[start : start + n_groups]
            for group in range(len(part)):
                minima[group] = part[group] if part[group] < minima[group] else minima[group]
        bound = np.float32(np.inf)
        for value in minima:
            if value < bound:
                n_below = np.int32(0)
                for group in range(n_groups):
                    n_below = np.int32(n_below + (minima[group] <= value))
                bound = value if n_below >= k else bound
        bound += slack[own]
        nearest, best = index[own], squared[own]
        nearest[0], best[0], filled = own, 0, 1
        for group in range(n_groups if k > 1 else 0):
            if minima[group] <= bound:
                for place in range(group, n, n_groups):
                    if score[place] <= bound and candidates[place] != own:
                        other = candidates[place]
                        filled = _insert(other, _squared(points, own, other), nearest, best, filled)


@njit(cache=True, nogil=True, fastmath=VECTORISE)
def _refine(points: np.ndarray, order: np.ndarray, index: np.ndarray, squared: np.ndarray) -> int:
    """Try each point's neighbours' neighbours, both ways (Dong et al. 2011). Counts the gains."""
    (n, k), gains = index.shape, 0
    tried_by, followed = np.full(n, -1, np.int32), min(k, _FOLLOWED + 1)
    for own in order:
        for known in index[own]:
            tried_by[known] = own
        for first in range(1, followed):
            via = index[own, first]
            for second in range(1, min(k, 2 * followed)):
                other = index[via, second]
                if tried_by[other] == own:
                    continue
                tried_by[other], value = own, _squared(points, own, other)
                if value < squared[own, -1]:
                    gains += 1
                    _insert(other, value, index[own], squared[own], k)
                if value < squared[other, -1] and own not in index[other]:
                    gains += 1
                    _insert(own, value, index[other], squared[other], k)
    return gains


@njit(cache=True, nogil=True, fastmath=VECTORISE, inline="always")
def _squared(points: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[a, axis] - points[b, axis]) ** 2
    return total


@njit(cache=True, nogil=True, inline="always")
def _insert(other: int, value: float, nearest: np.ndarray, best: np.ndarray, filled: int) -> int:
    """Into a sorted list, after the point itself. Ties go to the earlier point."""
    slot = filled
    while slot > 1 and (
        value < best[slot - 1] or (value == best[slot - 1] and other < nearest[slot - 1])
    ):
        if slot < len(best):
            nearest[slot], best[slot] = nearest[slot - 1], best[slot - 1]
        slot -= 1
    if slot < len(best):
        nearest[slot], best[slot] = other, value
    return min(filled + 1, len(best))
