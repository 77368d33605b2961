"""Library sizes, for the normalisations that divide by them."""

import numpy as np

from ...core.errors import AnalysisError, listing
from ...core.implicit import ImplicitExpression
from ...core.sparse import row_slices, with_data
from ...core.values import Counts, Expression


def library_sizes(counts: Counts) -> np.ndarray:
    """Each cell's total. A cell with no counts cannot be normalised."""
    totals = counts.totals()
    if not totals.all():
        empty = counts.cells[totals == 0]
        raise AnalysisError(f"{len(empty)} cells have no counts: {listing(empty, 5)}. Remove them")
    return totals


def log_normalised(counts: Counts, factors: np.ndarray, *, base: float = np.e) -> Expression:
    """log(count / the cell's factor + 1)."""
    matrix, logs = counts.values, np.empty(counts.values.nnz, dtype=np.float32)
    detected = counts.genes_per_cell()
    for rows in row_slices(matrix.shape):
        own = slice(*matrix.indptr[[rows.start, min(rows.stop, counts.n_cells)]])
        np.divide(matrix.data[own], np.repeat(factors[rows], detected[rows]), out=logs[own])
        np.log1p(logs[own], out=logs[own])
        logs[own] /= np.float32(np.log(base))
    return ImplicitExpression(with_data(matrix, logs), cells=counts.cells, genes=counts.genes)
