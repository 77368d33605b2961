"""Which batches there are, and which of them may be corrected against each other."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy

from ..numerics.neighbors import group_means
from ..values import Batches, Clusters

FEWEST_CELLS = 10  # Convention: fewer say too little about their batch's effect.
_STRAY = 0.03  # Convention: a level with this share of a batch's commonest may be mislabelled.
type Correction = Callable[[np.ndarray, np.ndarray], np.ndarray]


def batches_of(batch: Clusters, kept_apart: Clusters | None = None) -> Batches:
    """Batches that share a level of `kept_apart`, such as a time point, form a block."""
    labels = renumbered(batch.labels)
    blocks, confounded = np.zeros_like(labels), False
    if kept_apart:
        blocks, confounded = _blocks(batch.labels, kept_apart.labels)
        labels = renumbered(labels * (blocks.max() + 1) + blocks)
    for block in np.unique(blocks):
        labels[blocks == block] = pooled(labels[blocks == block])
    return Batches(renumbered(labels), blocks, confounded, cells=batch.cells)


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


def _blocks(labels: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, bool]:
    """The connected parts of the graph that joins each batch to its levels, and whether some batch
    has at most half of them.

    Small batches and cells with none join nothing, and follow their level.
    """
    sizes = np.bincount(labels + 1)[labels + 1]
    is_known = (labels >= 0) & (levels >= 0) & (sizes >= FEWEST_CELLS)
    if not is_known.any():
        return np.zeros(len(labels), dtype=int), False
    pairs, counts = np.unique([labels[is_known], levels[is_known]], axis=1, return_counts=True)
    largest = np.zeros(labels.max() + 1, dtype=int)
    np.maximum.at(largest, pairs[0], counts)
    batch, level = pairs[:, counts > _STRAY * largest[pairs[0]]]
    first_level = labels.max() + 1
    n_nodes = first_level + levels.max() + 1
    links = scipy.sparse.coo_array(
        (np.ones(len(batch)), (batch, first_level + level)), [n_nodes] * 2
    )
    parts = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    is_linked = np.isin(labels, batch)
    node = np.where(is_linked, labels, first_level + levels)
    # A cell with neither a batch nor a level goes with the most.
    blocks = np.where(is_linked | (levels >= 0), parts[node], -1)
    blocks[blocks < 0] = np.bincount(blocks[blocks >= 0]).argmax()
    n_levels = np.unique(batch, return_counts=True)[1]
    is_confounded = blocks.min() < blocks.max() or 2 * n_levels.min() <= len(set(level))
    return renumbered(blocks), bool(is_confounded)
