"""Means and variances of the genes of a sparse matrix, and rankings from scores."""

import numpy as np

from ...core.numerics.compiling import compiled
from ...core.values import Counts, GeneRanking


def gene_sums(
    counts: Counts, by_cell: np.ndarray | None = None, most: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's sum and sum of squares, of counts times a factor `by_cell`, cut at its `most`."""
    matrix, n_genes = counts.values, len(counts.genes)
    by_cell = np.ones(counts.n_cells) if by_cell is None else by_cell
    most = np.full(n_genes, np.inf) if most is None else most
    sums = _sums(matrix.data, matrix.indices, matrix.indptr, by_cell, most)
    return sums[:, 0], sums[:, 1]


def mean_and_variance(
    counts: Counts, by_cell: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The variance is the unbiased one."""
    n, (sums, squares) = counts.n_cells, gene_sums(counts, by_cell)
    return sums / n, np.maximum(squares - sums**2 / n, 0) / max(n - 1, 1)


def ranking_by(score: np.ndarray, usable: np.ndarray, counts: Counts) -> GeneRanking:
    """The `usable` genes, highest score first and NaN last."""
    order = np.argsort(-score, kind="stable")
    return GeneRanking(order[usable[order]], cells=counts.cells, genes=counts.genes)


@compiled()
def _sums(
    data: np.ndarray, genes: np.ndarray, starts: np.ndarray, by_cell: np.ndarray, most: np.ndarray
) -> np.ndarray:
    sums = np.zeros((len(most), 2))
    for cell, factor in enumerate(by_cell):
        for entry in range(starts[cell], starts[cell + 1]):
            gene = np.uint32(genes[entry])
            value = min(data[entry] * factor, most[gene])
            sums[gene, 0] += value
            sums[gene, 1] += value * value
    return sums
