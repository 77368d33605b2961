"""What a correction removed and what it kept, judged without labels."""

import numpy as np

from ....core.batches.design import FEWEST_CELLS, correctable
from ....core.numerics.neighbors import nearest_neighbors
from ....core.values import Batches

_N_NEIGHBORS = 15  # Convention.
_LOCAL = 4  # Convention: a neighbourhood holds at most one in so many cells.


def mixing(points: np.ndarray, batches: Batches) -> float:
    """The share of a cell's neighbours that are from other batches, over that of all cells.

    It is taken within blocks. Batches that differ in make-up stay below 1 however well they mix.
    """
    seen = expected = 0.0
    for rows, labels in correctable(batches):
        near = _neighbors(points[rows], min(_N_NEIGHBORS, len(rows) // _LOCAL))
        seen += (labels[near] != labels[:, None]).mean(axis=1).sum()
        expected += (len(rows) - np.bincount(labels)[labels]).sum() / (len(rows) - 1)
    return min(seen / expected, 1) if expected else np.nan


def structure_kept(before: np.ndarray, after: np.ndarray, batches: Batches) -> float:
    """The share of a cell's neighbours in its own batch that stay its neighbours."""
    kept = []
    for label in np.flatnonzero(np.bincount(batches.labels) >= FEWEST_CELLS):
        own = batches.labels == label
        k = min(_N_NEIGHBORS, own.sum() // _LOCAL)
        was, now = _neighbors(before[own], k), _neighbors(after[own], k)
        kept.append((was[:, :, None] == now[:, None]).any(axis=2).mean(axis=1))
    return float(np.concatenate(kept).mean()) if kept else np.nan


def _neighbors(points: np.ndarray, k: int) -> np.ndarray:
    return nearest_neighbors(points, k + 1)[0][:, 1:]
