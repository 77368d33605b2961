"""k-means kernels. They are serial, because the grid supplies the parallelism."""

import numpy as np

from . import VECTORISE
from .compiling import compiled
from .lloyd import Lloyd

_LLOYD_STEPS = 10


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
    points: np.ndarray, k: int, *, n_starts: int, rng: np.random.Generator, thorough: bool = False
) -> tuple[np.ndarray, float]:
    """The best of several k-means++ starts. All take Lloyd's steps, and half Hartigan's.

    With `thorough`, all take Hartigan's alone, which is slower and about 0.3% tighter.
    """
    points = np.ascontiguousarray(points - points.mean(axis=0), dtype=np.float32)
    columns, draws = points.T.copy(), rng.random((n_starts, k, 2 + int(np.log(k))))
    starts = [_spread_start(points, columns, own) for own in draws]
    centres = [points[rows] for rows in starts]
    if not thorough:
        lloyd = Lloyd(points)
        fits = sorted((lloyd.fit(rows, _LLOYD_STEPS) for rows in starts), key=lambda fit: fit[2])
        centres = [own.copy() for _, own, _ in fits[: max(1, n_starts // 2)]]
    return min((hartigan_wong(points, own, 100) for own in centres), key=lambda fit: fit[1])


@compiled(fastmath=VECTORISE)
def _spread_start(points: np.ndarray, columns: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++ seeding: a row for each row of `draws`, which are its trials."""
    n, (k, n_trials) = len(points), draws.shape
    rows, trials = np.empty(k, np.int64), np.full(n_trials, int(draws[0, 0] * n))
    norms, nearest = np.zeros(n, np.float32), np.full(n, np.inf, np.float32)
    for column in columns:
        for i in range(n):
            norms[i] += column[i] * column[i]
    for c in range(k):
        squared, least, winner = points[trials] @ columns, np.float32(np.inf), 0
        for trial in range(n_trials):
            own, norm, total = squared[trial], norms[trials[trial]], np.float32(0)
            for i in range(n):
                distance = norm + norms[i] - own[i] - own[i]
                own[i] = np.minimum(np.maximum(distance, np.float32(0)), nearest[i])
                total += own[i]
            if total < least:
                least, winner = total, trial
        rows[c], nearest = trials[winner], squared[winner]
        cumulative = np.cumsum(nearest)
        for trial in range(n_trials):
            drawn = draws[(c + 1) % k, trial] * cumulative[-1]
            trials[trial] = np.searchsorted(cumulative[:-1], drawn)
    return rows
