"""Partitioning around medoids (Kaufman & Rousseeuw 1990)."""

import numpy as np


def pam(distance: np.ndarray, k: int) -> np.ndarray:
    """`k` medoids, chosen greedily and then improved by the best swap until none helps."""
    medoids = [int(distance.sum(axis=1).argmin())]
    while len(medoids) < k:
        totals = np.minimum(distance, distance[medoids].min(axis=0)).sum(axis=1)
        totals[medoids] = np.inf
        medoids.append(int(totals.argmin()))
    while True:
        own = distance[medoids].argmin(axis=0)
        first, second = np.sort(distance[medoids], axis=0)[:2]
        # All swaps at once (Schubert & Rousseeuw 2019): only a medoid's own points can lose.
        staying = np.minimum(distance, first)
        losing = np.minimum(distance, second)
        losing -= staying
        totals = staying.sum(axis=1)[:, None] + losing @ np.eye(k)[own]
        new, old = np.unravel_index(totals.argmin(), totals.shape)
        if totals[new, old] >= first.sum() * (1 - 1e-9):
            return np.array(medoids)
        medoids[old] = int(new)
