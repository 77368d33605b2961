"""k-means kernels. They are serial, because the grid supplies the parallelism."""

import numpy as np

from . import VECTORISE
from .compiling import compiled


@compiled(inline="always")
def _squared_distance(points: np.ndarray, i: int, centres: np.ndarray, c: int) -> float:
    total = np.float32(0)
    for j in range(points.shape[1]):
        total += (points[i, j] - centres[c, j]) * (points[i, j] - centres[c, j])
    return float(total)


@compiled(fastmath=VECTORISE, error_model="numpy")
def hartigan_wong(
    points: np.ndarray, centres: np.ndarray, max_iter: int
) -> tuple[np.ndarray, float]:
    """Move single points between clusters while that lowers the sum of squares.

    Takes float32 points × dimensions and updates `centres` in place. Returns the labels and the
    within-cluster sum of squares. As in Hartigan & Wong 1979, a pass over all clusters alternates
    with quick passes that offer each point only its runner-up.
    """
    n, d = points.shape
    k = len(centres)
    labels, runner_up = np.zeros(n, np.int64), np.zeros(n, np.int64)
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    for i in range(n):
        first = second = np.inf
        for c in range(k):
            squared = _squared_distance(points, i, centres, c)
            if squared < first:
                runner_up[i], second, labels[i], first = labels[i], first, c, squared
            elif squared < second:
                runner_up[i], second = c, squared
        sizes[labels[i]] += 1
        for j in range(d):
            sums[labels[i], j] += points[i, j]
    for c in range(k):
        if sizes[c]:
            for j in range(d):
                centres[c, j] = sums[c, j] / sizes[c]

    changed_at = np.zeros(k, np.int64)
    clock = iteration = 0
    quick = False
    while iteration < max_iter and clock < 50 * max_iter * n:
        moved = False
        for i in range(n):
            clock += 1
            old, new = labels[i], runner_up[i]
            if sizes[old] <= 1 or (quick and max(changed_at[old], changed_at[new]) <= clock - n):
                continue
            cost = np.inf
            for c in range(new if quick else 0, new + 1 if quick else k):
                joining = _squared_distance(points, i, centres, c) * sizes[c]
                if c != old and joining < cost * (sizes[c] + 1):
                    runner_up[i], cost = c, joining / (sizes[c] + 1)
            # The margin stops rounding from moving a point to and fro.
            saving = _squared_distance(points, i, centres, old) * sizes[old] / (sizes[old] - 1)
            if cost < saving * (1 - 1e-6):
                moved, new = True, runner_up[i]
                labels[i], runner_up[i] = new, old
                for c, sign in ((old, -1), (new, 1)):
                    sizes[c] += sign
                    changed_at[c] = clock
                    for j in range(d):
                        sums[c, j] += sign * points[i, j]
                        centres[c, j] = sums[c, j] / sizes[c]
        if not (moved or quick):
            break
        iteration += not moved
        quick = moved
    within = 0.0
    for i in range(n):
        within += _squared_distance(points, i, centres, labels[i])
    return labels, within


def best_kmeans(
    points: np.ndarray, k: int, *, n_starts: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The tightest of several k-means++ starts refined by Hartigan's moves."""
    points = np.ascontiguousarray(points, dtype=np.float32)
    fits = (
        hartigan_wong(points, points[rows], 100)
        for rows in _spread_starts(points, k, n_starts, rng)
    )
    return min(fits, key=lambda fit: fit[1])


def _spread_starts(
    points: np.ndarray, k: int, n_starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ seeding for all starts at once: starts × k rows."""
    n, n_trials = len(points), 2 + int(np.log(k))
    norms = np.einsum("ij,ij->i", points, points)
    each = np.arange(n_starts)
    rows = np.empty((n_starts, k), dtype=np.intp)
    trials = rng.integers(n, size=(n_starts, 1))
    nearest = np.full((n_starts, n), np.inf, dtype=np.float32)
    for c in range(k):
        products = (points[trials.ravel()] @ points.T).reshape(n_starts, -1, n)
        squared = np.clip(norms[trials][..., None] + norms - 2 * products, 0, nearest[:, None])
        winner = squared.sum(axis=2).argmin(axis=1)
        rows[:, c], nearest = trials[each, winner], squared[each, winner]
        cumulative = nearest.cumsum(axis=1)
        draws = rng.random((n_starts, n_trials), dtype=np.float32) * cumulative[:, -1:]
        trials = (cumulative[:, None, :-1] < draws[..., None]).sum(axis=2)
    return rows
