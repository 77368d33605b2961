"""Exact nearest neighbours."""

import numpy as np
import scipy
from numba import njit

_TREE_MAX_DIMENSIONS = 6
_BLOCK_ENTRIES = 4_000_000


def nearest_neighbors(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions of, and Euclidean distances to, each point's `k` nearest; itself comes first."""
    points = np.asarray(points, dtype=np.float64)
    search = _by_tree if points.shape[1] <= _TREE_MAX_DIMENSIONS else _by_products
    return search(points, k)


def nearest_among(points: np.ndarray, known: np.ndarray, k: int) -> np.ndarray:
    """Positions of each point's `k` nearest in `known`, in no order."""
    k, half_norms = min(k, len(known)), np.einsum("ij,ij->i", known, known) / 2
    blocks = np.array_split(points, 1 + len(points) * len(known) // _BLOCK_ENTRIES)
    return np.vstack(
        [np.argpartition(half_norms - b @ known.T, k - 1)[:, :k].copy() for b in blocks]
    )


def neighbor_matrix(index: np.ndarray, weights: np.ndarray) -> "scipy.sparse.csr_array":
    """The directed graph in which row i holds `weights[i]` at columns `index[i]`."""
    n, k = index.shape
    parts = (weights.flatten(), index.astype(np.int32).ravel(), np.arange(n + 1, dtype="i4") * k)
    return scipy.sparse.csr_array(parts, shape=(n, n))


def _by_tree(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    distance, index = scipy.spatial.KDTree(points).query(points, k=np.arange(1, k + 1))
    # Among identical points the tree may not list the point itself first.
    own = np.arange(len(points))
    index[own, (index == own[:, None]).argmax(axis=1)] = index[:, 0].copy()
    index[:, 0] = own
    return index, distance


def _by_products(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    n = len(points)
    points = points - points.mean(axis=0)
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    index, distance = np.empty((n, k), dtype=np.intp), np.empty((n, k))
    step = max(1, _BLOCK_ENTRIES // n)
    for start in range(0, n, step):
        rows = slice(start, start + step)
        _keep_smallest(points[rows] @ points.T, half_norms, start, index[rows], distance[rows])
        squared = 2 * (distance[rows] + half_norms[rows, None])
        # What rounding leaves between identical points is no distance.
        distance[rows] = np.sqrt(np.where(squared > 1e-13 * half_norms[rows, None], squared, 0))
    return index, distance


@njit(cache=True, nogil=True)
def _keep_smallest(
    products: np.ndarray, half_norms: np.ndarray, first: int, index: np.ndarray, score: np.ndarray
) -> None:
    """Per row, the smallest ½‖y‖² − x·y in order. Few beat the worst so far, so one scan does."""
    last = index.shape[1] - 1
    for row in range(len(products)):
        nearest, best = index[row], score[row]
        for slot in range(last + 1):
            best[slot] = np.inf
        nearest[0], best[0] = first + row, -np.inf
        worst = best[last]
        for other in range(len(half_norms)):
            value = half_norms[other] - products[row, other]
            if value < worst and other != first + row:
                slot = last
                while value < best[slot - 1]:
                    nearest[slot], best[slot] = nearest[slot - 1], best[slot - 1]
                    slot -= 1
                nearest[slot], best[slot] = other, value
                worst = best[last]
