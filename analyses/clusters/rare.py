"""Rare cells that share genes which next to no other cell has.

Selecting genes and components can hide them from every pipeline.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from ...core.dataset import Dataset
from ...core.sparse import row_blocks
from ..partitions import overlaps
from .partitions import FEWEST_CELLS

_MOST_CELLS, _MOST_GENES = 20_000, 3000  # Budget.
_RARE_GENE, _RARE_GROUP = 0.08, 0.03  # Convention: shares of the cells.
_LINKED = 0.35  # Tuned: the cosine of two genes' detection.
_FEWEST_GENES, _FEWEST_DETECTED = 5, 3  # Convention: in a set, and in a cell that has the set.
_SPECIFIC = 25  # Convention: how much more often its cells have those genes than their clusters do.


def rare_groups(data: Dataset, clusters: np.ndarray) -> Iterator[np.ndarray]:
    """Which cells are in each such group that these clusters lose. The cell cycle makes none.

    The first cells must be a fair sample.
    """
    counts = data.counts
    sample = counts.values[:_MOST_CELLS]
    n_cells = np.bincount(sample.indices, minlength=sample.shape[1])
    genes = np.flatnonzero((n_cells >= FEWEST_CELLS) & (n_cells <= _RARE_GENE * sample.shape[0]))
    # A marker is high where it is found, and noise is a single count.
    heights = sample[:, genes].log1p().sum(axis=0) / n_cells[genes]
    genes = genes[np.lexsort([counts.genes[genes], -heights])[:_MOST_GENES]]
    if len(genes) < _FEWEST_GENES:
        return
    detected = (counts.values[:, genes] > 0).astype(np.float32)
    blocks = (block.toarray() for block in row_blocks(detected[:_MOST_CELLS]))
    both = sum(block.T @ block for block in blocks)
    least = np.maximum(
        _LINKED * np.sqrt(np.outer(n_cells[genes], n_cells[genes])), FEWEST_CELLS - 2
    )
    sets = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(both >= least))[1]
    is_cycle = data.features.phase[genes] >= 0
    for own in (sets == each for each in np.flatnonzero(np.bincount(sets) >= _FEWEST_GENES)):
        n_detected = detected @ own.astype(np.float32)
        members = n_detected >= max(_FEWEST_DETECTED, own.sum() / 4)
        if is_cycle[own].any() or not FEWEST_CELLS <= members.sum() <= _RARE_GROUP * len(members):
            continue
        outside, inside = overlaps(1 * members, clusters)
        elsewhere = np.bincount(clusters, n_detected * ~members) / np.maximum(outside, 1)
        is_lost = inside[inside >= outside / 2].sum() < FEWEST_CELLS
        if is_lost and n_detected[members].sum() >= _SPECIFIC * inside @ elsewhere:
            yield members
