"""Regression forests with ranger's conventions, which scikit-learn's do not follow.

A node's size counts repeated draws, and importances are not normalised. Features are held as
ranks, so that a node sorts its cells by setting bits and needs no comparisons.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from ...core.numerics.compiling import compiled

_MAX_LEVELS = 4096
_trailing_zeros: Any = numbers.trailing_zeros


def rank_levels(features: np.ndarray) -> np.ndarray:
    """Features × cells: each value's place among its feature's distinct values, from 0."""
    levels = np.empty(features.shape[::-1], dtype=np.uint16)
    for level, column in zip(levels, features.T, strict=True):
        distinct, place = np.unique(column, return_inverse=True)
        level[:] = place * min(len(distinct), _MAX_LEVELS) // len(distinct)
    return levels


def grow_forest(
    levels: np.ndarray,
    target: np.ndarray,
    *,
    n_trees: int,
    n_candidates: int,
    n_draws: int,
    leaf_size: int,
    features: np.ndarray | None = None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's reduction of the sum of squares per tree, and out-of-bag predictions.

    The predictions need the `features` that `levels` ranks, to cut halfway between two values.
    """
    target = np.ascontiguousarray(target, dtype=np.float64)
    values = np.empty((0, 0)) if features is None else np.array(features.T, np.float64, order="C")
    gains, sums, votes = _grow(
        levels, target, n_trees, n_candidates, n_draws, leaf_size, values, rng
    )
    return gains / n_trees, np.divide(sums, votes, np.full(len(sums), np.nan), where=votes > 0)


@compiled(error_model="numpy")
def _grow(
    levels: np.ndarray,
    target: np.ndarray,
    n_trees: int,
    n_candidates: int,
    n_draws: int,
    leaf_size: int,
    values: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (n_features, n), out_of_bag = levels.shape, values.shape[1] > 0
    gains, sums, votes = np.zeros(n_features), np.zeros(n), np.zeros(n)
    features, cells, draws = np.arange(n_features), np.empty(n, np.uint32), np.zeros(n)
    bins, used = np.zeros((_MAX_LEVELS, 2)), np.zeros(_MAX_LEVELS // 64, np.uint64)
    pending = np.empty((n + 1, 2), np.int64)
    for _ in range(n_trees):
        for _ in range(n_draws):
            draws[int(rng.random() * n)] += 1
        n_cells = 0
        for cell in range(n):
            cells[n_cells] = cell
            n_cells += out_of_bag or draws[cell] > 0
        pending[0, 0], pending[0, 1], n_pending = 0, n_cells, 1
        while n_pending:
            n_pending -= 1
            first, last = pending[n_pending, 0], pending[n_pending, 1]
            node = cells[first:last]
            size = total = 0.0
            for cell in node:
                size, total = size + draws[cell], total + draws[cell] * target[cell]
            best, chosen, threshold = 1e-12, -1, 0
            for slot in range(n_candidates if size > leaf_size else 0):
                other = slot + int(rng.random() * (n_features - slot))
                features[slot], features[other] = features[other], features[slot]
                row = levels[features[slot]]
                gain, cut = _best_cut(row, node, draws, target, size, total, bins, used)
                if gain > best:
                    best, chosen, threshold = gain, features[slot], cut
            if chosen < 0:
                for cell in node:
                    if not draws[cell]:
                        sums[cell] += total / size
                        votes[cell] += 1
                    draws[cell] = 0
                continue
            gains[chosen] += best
            middle, row = first, levels[chosen]
            halfway = _halfway(values[chosen], row, threshold, node, draws) if out_of_bag else 0.0
            for slot in range(first, last):
                cell = cells[slot]
                if row[cell] <= threshold if draws[cell] else values[chosen, cell] <= halfway:
                    cells[slot], cells[middle] = cells[middle], cells[slot]
                    middle += 1
            pending[n_pending, 1] = pending[n_pending + 1, 0] = middle
            pending[n_pending + 1, 1] = last
            n_pending += 2
    return gains, sums, votes


@compiled(error_model="numpy", inline="always")
def _best_cut(
    row: np.ndarray,
    node: np.ndarray,
    draws: np.ndarray,
    target: np.ndarray,
    size: float,
    total: float,
    bins: np.ndarray,
    used: np.ndarray,
) -> tuple[float, int]:
    """The largest gain of a cut in one feature, and its level. Leaves `bins` and `used` empty."""
    one, mean, words = np.uint64(1), total / size, np.uint64(0)
    for cell in node:
        if draws[cell]:
            level = np.uint64(row[cell])
            bins[level, 0] += draws[cell]
            bins[level, 1] += draws[cell] * (target[cell] - mean)
            used[level >> np.uint64(6)] |= one << (level & np.uint64(63))
            words |= one << (level >> np.uint64(6))
    best = left_size = left_sum = 0.0
    cut = previous = np.uint64(0)
    while words:
        word = _trailing_zeros(words)
        words &= words - one
        bits, used[word] = used[word], 0
        while bits:
            level = (word << np.uint64(6)) + _trailing_zeros(bits)
            bits &= bits - one
            balance = left_size * (size - left_size)
            if left_sum * left_sum > best * balance:
                best, cut = left_sum * left_sum / balance, previous
            left_size, left_sum = left_size + bins[level, 0], left_sum + bins[level, 1]
            bins[level, 0], bins[level, 1], previous = 0, 0, level
    return best * size, int(cut)


@compiled()
def _halfway(
    values: np.ndarray, row: np.ndarray, threshold: int, node: np.ndarray, draws: np.ndarray
) -> float:
    below, above = -np.inf, np.inf
    for cell in node:
        if draws[cell] and row[cell] <= threshold:
            below = max(below, values[cell])
        elif draws[cell]:
            above = min(above, values[cell])
    return (below + above) / 2
