"""Means and variances of the genes of a sparse matrix, and rankings from scores."""

import numpy as np

from ...core.numerics.compiling import compiled
from ...core.values import Batches, Counts, GeneRanking


def gene_sums(
    counts: Counts,
    by_cell: np.ndarray | None = None,
    most: np.ndarray | None = None,
    cells: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's sum and sum of squares, of counts times a factor `by_cell`, cut at its `most`."""
    matrix, n_genes = counts.values, len(counts.genes)
    by_cell = np.ones(counts.n_cells) if by_cell is None else by_cell
    most = np.full(n_genes, np.inf) if most is None else most
    cells = np.arange(counts.n_cells) if cells is None else cells
    sums = _sums(matrix.data, matrix.indices, matrix.indptr, cells, by_cell, most)
    return sums[:, 0], sums[:, 1]


def batch_members(counts: Counts, batch: Batches | None) -> list[np.ndarray]:
    """The cells of each batch. Without batches, all cells are one."""
    labels = batch.labels if batch else np.zeros(counts.n_cells)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def mean_and_variance(
    counts: Counts, batch: Batches | None, by_cell: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The variance is the unbiased one, within batches."""
    n, members = counts.n_cells, batch_members(counts, batch)
    total, scatter = np.zeros((2, len(counts.genes)))
    for cells in members:
        sums, squares = gene_sums(counts, by_cell, cells=cells)
        total += sums
        scatter += np.maximum(squares - sums**2 / len(cells), 0)
    return total / n, scatter / max(n - len(members), 1)


def ranking_by(score: np.ndarray, usable: np.ndarray, counts: Counts) -> GeneRanking:
    """The `usable` genes, highest score first and NaN last."""
    order = np.argsort(-score, kind="stable")
    return GeneRanking(order[usable[order]], cells=counts.cells, genes=counts.genes)


@compiled()
def _sums(
    data: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    by_cell: np.ndarray,
    most: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((len(most), 2))
    for cell in cells:
        factor = by_cell[cell]
        for entry in range(starts[cell], starts[cell + 1]):
            gene = np.uint32(genes[entry])
            value = min(data[entry] * factor, most[gene])
            sums[gene, 0] += value
            sums[gene, 1] += value * value
    return sums
