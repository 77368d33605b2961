"""Whether a result sets cells apart for their batch alone."""

import numpy as np

from ..core.numerics.neighbors import nearest_neighbors
from ..core.trajectory import Trajectory
from ..core.values import Batches, Clusters

SEPARATES = 0.25  # Tuned: the separation from which a result loses its vote.
_MAX_CELLS = 2000  # Budget.
_N_NEIGHBORS, _N_PARTNERS = 30, 3  # Convention.
_FEWEST_PAIRS = 30  # Convention.


class LikeCells:
    """Each cell's nearest of its own batch and of other batches, once batches are aligned.

    Cells that have no like in another batch take no part, so a private population costs nothing.
    """

    def __init__(self, points: np.ndarray, batches: Batches) -> None:
        """The first cells must be a fair sample."""
        n, self._n_cells = min(len(points), _MAX_CELLS), len(points)
        near = nearest_neighbors(points[:n], min(_N_NEIGHBORS + 1, n))[0][:, 1:]
        is_own = batches.labels[near] == batches.labels[:n, None]
        is_other = ~is_own & (batches.blocks[near] == batches.blocks[:n, None])
        own, other = is_own.cumsum(axis=1), is_other.cumsum(axis=1)
        most = np.minimum(np.minimum(own[:, -1:], other[:, -1:]), _N_PARTNERS)
        self._cells = np.repeat(np.arange(n), most[:, 0])
        anyone = np.random.default_rng(0).integers(n, size=len(self._cells))
        self._partners = near[is_own & (own <= most)], near[is_other & (other <= most)], anyone

    def separation(self, result: Clusters | Trajectory, rows: np.ndarray) -> float:
        """0 if like cells of two batches are as close as those of one, and 1 if as far as any two.

        `rows` has the result's cells' positions among the points, or −1.
        """
        position = np.full(self._n_cells, -1)
        position[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        ends = position[np.array([self._cells, *self._partners])]
        cells, *partners = ends[:, (ends >= 0).all(axis=0)]
        if len(cells) < _FEWEST_PAIRS:
            return np.nan
        first, second = np.tile(cells, len(partners)), np.concatenate(partners)
        if isinstance(result, Trajectory):
            distances = result.geodesic(first, second)
            distances[np.isnan(distances)] = np.fmax.reduce(distances)
        else:
            distances = 1.0 * (result.labels[first] != result.labels[second])
        own, other, anyone = distances.reshape(len(partners), -1).mean(axis=1)
        return float(np.clip((other - own) / (anyone - own), 0, 1)) if anyone > own else np.nan
