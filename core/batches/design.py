"""Which batches there are, and which of them may be corrected against each other."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy

from ..numerics.neighbors import group_means
from ..values import Batches, Clusters

FEWEST_CELLS = 10  # Convention: fewer say too little about their batch's effect.
_STRAY = 0.02  # Convention: the share of a batch that may be mislabelled.
type Correction = Callable[[np.ndarray, np.ndarray], np.ndarray]


def batches_of(batch: Clusters, kept_apart: Clusters | None = None) -> Batches:
    """Batches that share a level of `kept_apart`, such as a time point, form a block."""
    labels = renumbered(batch.labels)
    if kept_apart:  # cells with no batch would otherwise tie all levels together
        labels = renumbered(np.where(batch.labels < 0, -2 - kept_apart.labels, batch.labels))
    blocks = _blocks(labels, kept_apart.labels) if kept_apart else np.zeros_like(labels)
    for block in np.unique(blocks):
        labels[blocks == block] = pooled(labels[blocks == block])
    return Batches(renumbered(labels), blocks, cells=batch.cells)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0, without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def pooled(labels: np.ndarray) -> np.ndarray:
    """Small batches count as one, which joins the largest if it is still small."""
    sizes = np.bincount(labels)
    is_small = sizes[labels] < FEWEST_CELLS
    joint = labels[is_small].min() if is_small.sum() >= FEWEST_CELLS else sizes.argmax()
    return np.where(is_small, joint, labels)


def correctable(batches: Batches) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The cells of each block that has several batches, and their batches from 0."""
    for block in np.unique(batches.blocks):
        rows = np.flatnonzero(batches.blocks == block)
        if (labels := renumbered(pooled(batches.labels[rows]))).any():
            yield rows, labels


def within_blocks(correct: Correction, points: np.ndarray, batches: Batches) -> np.ndarray:
    """`correct(points, labels)` for each block. Blocks stay where they are among each other."""
    corrected = np.array(points, dtype=np.float64)
    for rows, labels in correctable(batches):
        if len(rows) == len(points):
            return correct(corrected, labels)
        centre = corrected[rows].mean(axis=0)
        own = correct(corrected[rows] - centre, labels)
        corrected[rows] = own - own.mean(axis=0) + centre
    return corrected


def centre_batches(values: np.ndarray, batches: Batches) -> np.ndarray:
    """Give each batch the mean of its block, in place."""
    for rows, labels in correctable(batches):
        means = group_means(values[rows], labels)
        means -= np.average(means, axis=0, weights=np.bincount(labels))
        for label, mean in enumerate(means):
            values[rows[labels == label]] -= mean
    return values


def batch_basis(batches: Batches) -> np.ndarray:
    """Orthonormal columns that span the differences between the batches of each block."""
    columns = [np.zeros((batches.n_cells, 0))]
    for rows, labels in correctable(batches):
        sizes = np.bincount(labels)
        columns.append(np.zeros((batches.n_cells, len(sizes) - 1)))
        contrasts = scipy.linalg.null_space(np.sqrt(sizes)[None]) / np.sqrt(sizes)[:, None]
        columns[-1][rows] = contrasts[labels]
    return np.hstack(columns)


def _blocks(labels: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The connected parts of the graph that joins each batch to its levels."""
    known, n_batches = levels >= 0, labels.max() + 1
    pairs, sizes = np.unique([labels[known], levels[known]], axis=1, return_counts=True)
    batch, level = pairs[:, sizes > _STRAY * np.bincount(labels[known])[pairs[0]]]
    n_nodes = n_batches + levels.max() + 1
    graph = scipy.sparse.coo_array((np.ones(len(batch)), (batch, n_batches + level)), [n_nodes] * 2)
    return renumbered(scipy.sparse.csgraph.connected_components(graph, directed=False)[1][labels])
