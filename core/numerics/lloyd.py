"""Lloyd's k-means for many small fits, vectorised over points."""

import numpy as np

from . import VECTORISE
from .compiling import compiled

_BLOCK = 512  # points at a time, which keeps the working arrays in the first-level cache
_FLAT = 3
_AT_ONCE = 4  # centres per pass over a block


class Lloyd:
    """k-means on one set of points, which should be centred."""

    def __init__(self, points: np.ndarray) -> None:
        n, self._d = points.shape
        self._points = np.zeros((n, max(self._d, _FLAT)), np.float32)
        self._points[:, : self._d] = points
        self._total = float(np.square(self._points, dtype=float).sum())
        padded = np.pad(self._points, ((0, -n % _BLOCK), (0, 0)))
        self._blocks = padded.reshape(-1, _BLOCK, padded.shape[1]).transpose(0, 2, 1).copy()

    def fit(self, starts: np.ndarray, max_iter: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Labels, centres and the within-cluster sum of squares, from the points at `starts`."""
        labels, centres = _iterate(self._points, self._blocks, starts, max_iter)
        between = np.bincount(labels, minlength=len(starts)) @ (centres.astype(float) ** 2).sum(1)
        return labels, centres[:, : self._d], self._total - between


@compiled(fastmath=VECTORISE)
def _iterate(
    points: np.ndarray, blocks: np.ndarray, starts: np.ndarray, max_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    n, d = points.shape
    k = len(starts)
    # Spare centres, far away, round their number up to whole passes.
    centres = np.full((k + -k % _AT_ONCE, d), 1e15, np.float32)
    for c in range(k):
        for j in range(d):
            centres[c, j] = points[starts[c], j]
    labels = np.full(n, -1, np.int32)
    nearest, best = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.float32)
    products = np.empty((len(centres), _BLOCK), np.float32)
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    for _ in range(max_iter):
        moved = 0
        for block in range(len(blocks)):
            first = block * _BLOCK
            for i in range(_BLOCK):
                best[i] = np.inf
            if d == _FLAT:
                _nearest_by_differences(blocks[block], centres, nearest, best)
            else:
                np.dot(centres, blocks[block], products)
                _nearest_by_products(products, centres, nearest, best)
            for i in range(min(_BLOCK, n - first)):
                old, new = labels[first + i], nearest[i]
                if old != new:
                    moved += 1
                    labels[first + i] = new
                    sizes[new] += 1
                    for j in range(d):
                        sums[new, j] += points[first + i, j]
                    if old >= 0:
                        sizes[old] -= 1
                        for j in range(d):
                            sums[old, j] -= points[first + i, j]
        if moved == 0:
            break
        for c in range(k):
            if sizes[c]:
                for j in range(d):
                    centres[c, j] = sums[c, j] / sizes[c]
    return labels, centres[:k]


@compiled(fastmath=VECTORISE, inline="always")
def _nearest_by_differences(
    block: np.ndarray, centres: np.ndarray, nearest: np.ndarray, best: np.ndarray
) -> None:
    """In three dimensions a pass fits the registers, and tight clusters lose no precision."""
    x, y, z = block[0], block[1], block[2]
    for c in range(0, len(centres), _AT_ONCE):
        a, b, e, f = centres[c], centres[c + 1], centres[c + 2], centres[c + 3]
        four = (a[0], a[1], a[2]), (b[0], b[1], b[2]), (e[0], e[1], e[2]), (f[0], f[1], f[2])
        for i in range(_BLOCK):
            least, label = best[i], nearest[i]
            for slot in range(_AT_ONCE):
                dx, dy, dz = x[i] - four[slot][0], y[i] - four[slot][1], z[i] - four[slot][2]
                squared = dx * dx + dy * dy + dz * dz
                label = np.int32(c + slot) if squared < least else label
                least = squared if squared < least else least
            best[i], nearest[i] = least, label


@compiled(fastmath=VECTORISE, inline="always")
def _nearest_by_products(
    products: np.ndarray, centres: np.ndarray, nearest: np.ndarray, best: np.ndarray
) -> None:
    for c in range(len(centres)):
        half_norm, row = np.float32(0), products[c]
        for value in centres[c]:
            half_norm += np.float32(0.5) * value * value
        for i in range(_BLOCK):
            score = half_norm - row[i]
            nearest[i] = np.int32(c) if score < best[i] else nearest[i]
            best[i] = score if score < best[i] else best[i]
