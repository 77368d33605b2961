"""Compiled loops that fill and improve each point's sorted list of neighbours."""

import numpy as np

from . import VECTORISE
from .compiling import compiled

_FOLLOWED = 15


@compiled(fastmath=VECTORISE)
def keep_nearest(
    scores: np.ndarray,
    rows: np.ndarray,
    candidates: np.ndarray,
    slack: np.ndarray,
    points: np.ndarray,
    index: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Candidates are dealt into groups. The k-th of the groups' minima bounds the k-th of all.

    Lists are built by counting, since a branch on a score would be mispredicted.
    """
    n, k = len(candidates), index.shape[1]
    n_groups = min(n, 64 * (k // 12 + 1))
    minima, groups = np.empty(n_groups, np.float32), np.empty(n_groups + 1, np.uint32)
    found, values = np.empty(n + 1, np.intp), np.empty(n)
    for row in range(len(rows)):
        own, score = rows[row], scores[row]
        minima[:] = np.inf
        for start in range(0, n, n_groups):
            for group in range(min(n_groups, n - start)):
                minima[group] = np.minimum(minima[group], score[np.uint64(start + group)])
        bound, n_low, n_found = np.float32(_above_kth(minima, k) + slack[own]), 0, 0
        for group in range(n_groups):
            groups[n_low] = group
            n_low += minima[group] <= bound
        for low in range(n_low):
            for place in range(groups[low], n, n_groups):
                found[np.uint64(n_found)] = place
                n_found += score[np.uint64(place)] <= bound
        for slot in range(n_found):
            other = candidates[found[slot]]
            distance = _squared(points, own, other)
            found[slot], values[slot] = other, -1.0 if other == own else distance
        _sort_into(found[:n_found], values[:n_found], index[own], squared[own])
        index[own, 0], squared[own, 0] = own, 0


@compiled(fastmath=VECTORISE)
def _above_kth(values: np.ndarray, k: int) -> np.float32:
    """A number that at least `k` values do not exceed, and not many more, by bisection."""
    low, high = values[0], values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    for _ in range(24):
        middle, n_below = np.float32((low + high) / 2), np.int32(0)
        for place in range(len(values)):
            n_below = np.int32(n_below + (values[place] <= middle))
        low, high = (middle, high) if n_below < k else (low, middle)
        if k <= n_below <= k + 2:
            break
    return high


@compiled()
def _sort_into(
    found: np.ndarray, values: np.ndarray, nearest: np.ndarray, best: np.ndarray
) -> None:
    """Fill a list with the lowest values. Few are ranked by counting; ties make them many."""
    k = len(best)
    if len(found) > 2 * k + 30:
        filled = 1
        for slot in range(len(found)):
            if values[slot] >= 0:
                filled = _insert(found[slot], values[slot], nearest, best, filled)
        return
    for slot in range(len(found)):
        value, other, rank = values[slot], found[slot], 0
        for rival in range(len(found)):
            rank += (values[rival] < value) | ((values[rival] == value) & (found[rival] < other))
        if rank < k:
            nearest[rank], best[rank] = other, value


@compiled(fastmath=VECTORISE)
def add_nearer(
    scores: np.ndarray,
    rows: np.ndarray,
    first: int,
    margin: np.ndarray,
    points: np.ndarray,
    index: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Offer the points from `first` on to full lists. A score is ½ distance² − ½‖own point‖²."""
    k = index.shape[1]
    for row in range(len(rows)):
        own, score = rows[row], scores[row]
        bound, n_below = np.float32(squared[own, -1] / 2 + margin[own]), np.int32(0)
        for place in range(len(score)):
            n_below = np.int32(n_below + (score[place] <= bound))
        place = 0
        for _ in range(n_below):
            while score[place] > bound:
                place += 1
            other, place = first + place, place + 1
            _insert(other, _squared(points, own, other), index[own], squared[own], k)


@compiled(fastmath=VECTORISE)
def refine(order: np.ndarray, points: np.ndarray, index: np.ndarray, squared: np.ndarray) -> int:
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


@compiled(fastmath=VECTORISE, inline="always")
def _squared(points: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[a, axis] - points[b, axis]) ** 2
    return total


@compiled(inline="always")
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
