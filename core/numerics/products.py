"""Products that read single-precision matrices as they are, and add in double precision."""

import numpy as np
import scipy

from . import VECTORISE
from .compiling import compiled


@compiled(fastmath=VECTORISE)
def row_sums(data: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of a CSR matrix with these entries and row starts."""
    sums = np.empty(len(starts) - 1)
    for row in range(len(sums)):
        own, total = data[starts[row] : starts[row + 1]], 0.0
        for entry in range(len(own)):
            total += own[entry]
        sums[row] = total
    return sums


def dense_columns(matrix: scipy.sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """`matrix[:, columns].toarray()`, in one pass."""
    return _dense_columns(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1], columns)


@compiled()
def _dense_columns(
    data: np.ndarray, genes: np.ndarray, starts: np.ndarray, n_genes: int, columns: np.ndarray
) -> np.ndarray:
    values, row = (
        np.empty((len(starts) - 1, len(columns)), np.float32),
        np.empty(n_genes, np.float32),
    )
    for cell in range(len(values)):
        row[:] = 0
        for entry in range(starts[cell], starts[cell + 1]):
            row[np.uint32(genes[entry])] = data[entry]
        for place in range(len(columns)):
            values[cell, place] = row[columns[place]]
    return values


def column_sums(
    matrix: scipy.sparse.csr_array,
    rows: np.ndarray,
    by_row: np.ndarray | None = None,
    most: np.ndarray | None = None,
) -> np.ndarray:
    """Over these rows: sums and sums of squares, of values times a factor, cut at their `most`."""
    by_row = np.ones(matrix.shape[0]) if by_row is None else by_row
    most = np.full(matrix.shape[1], np.inf) if most is None else most
    return _sums(matrix.data, matrix.indices, matrix.indptr, rows, by_row, most).T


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
