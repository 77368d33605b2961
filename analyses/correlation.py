"""Spearman's correlation between many vectors that have gaps."""

import numpy as np

from ..core.numerics.compiling import compiled

MIN_SHARED = 10  # Convention: with fewer cells, a score is left undefined.


def spearman_matrix(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlations of all pairs of rows over the entries that both have, and how many those are.

    The correlation is NaN with fewer than `MIN_SHARED` entries, or if either side is constant.
    """
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    present = ~np.isnan(rows)
    shared = (present.astype(np.float32) @ present.T.astype(np.float32)).astype(np.int64)
    return _correlate(rows, np.argsort(rows, axis=1), present, shared), shared


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """`spearman_matrix` for one pair."""
    return float(spearman_matrix(np.stack([first, second]))[0][0, 1])


@compiled()
def _correlate(
    rows: np.ndarray, orders: np.ndarray, present: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    m, n = rows.shape
    own = np.zeros((m, n))
    for a in range(m):
        _centred_ranks(rows[a], orders[a], present[a], shared[a, a], own[a])
    spare = np.zeros((2, n))
    rho = np.full((m, m), np.nan)
    for a in range(m):
        for b in range(a, m):
            if shared[a, b] < MIN_SHARED:
                continue
            x, y = own[a], own[b]
            if shared[a, b] < shared[a, a]:
                x = _centred_ranks(rows[a], orders[a], present[b], shared[a, b], spare[0])
            if shared[a, b] < shared[b, b]:
                y = _centred_ranks(rows[b], orders[b], present[a], shared[a, b], spare[1])
            xx = xy = yy = 0.0
            for i in range(n):
                xx, xy, yy = xx + x[i] * x[i], xy + x[i] * y[i], yy + y[i] * y[i]
            if xx > 0 and yy > 0:
                rho[a, b] = rho[b, a] = xy / np.sqrt(xx * yy)
    return rho


@compiled()
def _centred_ranks(
    values: np.ndarray, order: np.ndarray, wanted: np.ndarray, count: int, out: np.ndarray
) -> np.ndarray:
    """Ranks among the `count` wanted entries, less their mean; 0 elsewhere. NaN sorts last."""
    for i in range(len(out)):
        out[i] = 0
    start = ranked = 0
    while ranked < count:
        stop, n_tied = start, 0
        while stop < len(order) and values[order[stop]] == values[order[start]]:
            n_tied += wanted[order[stop]]
            stop += 1
        for position in range(start, stop):
            if wanted[order[position]]:
                out[order[position]] = ranked + (n_tied - count) / 2
        start, ranked = stop, ranked + n_tied
    return out
