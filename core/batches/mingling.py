"""How far cells of different batches are each other's neighbours."""

import numpy as np
import scipy

from ..numerics.neighbors import nearest_neighbors
from ..numerics.sampling import evenly

_N_NEIGHBORS = 15  # Convention.
_MOST_CELLS, _LEAST_PER_BATCH = 3000, 30  # Budget.
_MINGLES = 0.25  # Tuned: links between two batches, relative to the links within them.
_SECLUDED = 0.05  # Convention: the share of a batch's cells whose neighbours are all its own.


class Mingling:
    """The neighbours of about equally many cells of each batch."""

    def __init__(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._n_batches = n = labels.max() + 1
        most = max(_LEAST_PER_BATCH, _MOST_CELLS // n)
        members = (np.flatnonzero(labels == label) for label in range(n))
        rows = np.concatenate([own[evenly(len(own), most)] for own in members])
        self._labels = labels[rows]
        index, _ = nearest_neighbors(points[rows], min(_N_NEIGHBORS + 1, len(rows)))
        self._neighbors = self._labels[index[:, 1:]]

    def groups(self) -> np.ndarray:
        """For each batch, its group of batches that mingle, directly or by way of others."""
        links, sizes = np.zeros((self._n_batches,) * 2), np.bincount(self._labels)
        np.add.at(links, (self._labels[:, None], self._neighbors), 1)
        density = np.minimum(links, links.T) / np.outer(sizes, sizes)
        own = np.sqrt(density.diagonal())
        mingle = scipy.sparse.csr_array(density > _MINGLES * np.outer(own, own))
        return scipy.sparse.csgraph.connected_components(mingle)[1]

    def n_secluded(self) -> int:
        """How many batches have a region to themselves."""
        alone = (self._neighbors == self._labels[:, None]).all(axis=1)
        shares = np.bincount(self._labels, alone) / np.bincount(self._labels)
        return int(np.count_nonzero(shares > _SECLUDED))
