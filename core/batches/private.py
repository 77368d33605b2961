"""Finding the cells of a population that only their own batch has."""

import numpy as np

from ..numerics.neighbors import nearest_among, nearest_neighbors
from ..numerics.sampling import evenly

_MOST_CELLS = 5000  # Budget.
_N_NEIGHBORS = 15  # Convention.
_OWN_EXCESS = 0.3  # Tuned: of own-batch neighbours, where 0 is a fair draw and 1 is all.
_BETTER_MATCH = 1.4  # Tuned: a ratio of distances.
_CLOSE_MATCH = 1.0  # Tuned: a distance, relative to the scatter of cells around their neighbours.


def private_cells(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cells among their own batch, whose nearest foreign cells closely match others of that batch.

    A cell type that responds to its batch also lies among its own. But its nearest foreign cells
    are the same type, and have no better match.
    """
    sample = evenly(len(points), _MOST_CELLS)
    private = np.zeros(len(points), dtype=bool)
    if len(sample) <= 2 * _N_NEIGHBORS:
        return private
    seen, batch = points[sample], labels[sample]
    near = nearest_neighbors(seen, _N_NEIGHBORS + 1)[0]
    sizes = np.bincount(batch)[batch]
    expected, own = sizes / len(batch), (batch[near[:, 1:]] == batch[:, None]).mean(axis=1)
    excess = (own - expected) / np.maximum(1 - expected, 1e-9)
    suspect = (excess[near].mean(axis=1) > _OWN_EXCESS) & (sizes >= 2 * _N_NEIGHBORS)
    for label in np.unique(batch[suspect]):
        inside = batch == label
        found = _outmatched(seen[inside], seen[~inside], suspect[inside])
        if found.any():
            cells = labels == label
            private[cells] = found[nearest_among(points[cells], seen[inside], 1)[:, 0]]
    return private


def _outmatched(own: np.ndarray, foreign: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """From each suspect to the nearest foreign cells, and from those back to its batch."""
    near = nearest_among(own[suspect], own, _N_NEIGHBORS)
    here = own[near].mean(axis=1)
    there = foreign[nearest_among(here, foreign, _N_NEIGHBORS)].mean(axis=1)
    back = own[nearest_among(there, own, _N_NEIGHBORS)].mean(axis=1)
    lengths = np.zeros((len(own), 2))
    lengths[suspect] = np.linalg.norm(np.stack([here - there, back - there], axis=1), axis=2)
    outward, homeward = lengths[near].sum(axis=1).T / np.maximum(suspect[near].sum(axis=1), 1)
    scatter = np.linalg.norm(own[suspect] - here, axis=1).mean()
    found = suspect.copy()
    found[suspect] = (outward > _BETTER_MATCH * homeward) & (homeward < _CLOSE_MATCH * scatter)
    return found
