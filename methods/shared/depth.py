"""Library sizes, for the normalisations that divide by them."""

import numpy as np
from numba import njit

from ...core.errors import AnalysisError, listing
from ...core.implicit import ImplicitExpression
from ...core.sparse import with_data
from ...core.values import Counts, Expression

_TABULATED = 128


def library_sizes(counts: Counts) -> np.ndarray:
    """Each cell's total. A cell with no counts cannot be normalised."""
    totals = counts.totals()
    if not totals.all():
        empty = counts.cells[totals == 0]
        raise AnalysisError(f"{len(empty)} cells have no counts: {listing(empty, 5)}. Remove them")
    return totals


def log_normalised(counts: Counts, factors: np.ndarray, *, base: float = np.e) -> Expression:
    """log(count / the cell's factor + 1)."""
    matrix = counts.values
    logs = _scaled_logs(matrix.data, matrix.indptr, factors.astype(float), np.float32(np.log(base)))
    return ImplicitExpression(with_data(matrix, logs), cells=counts.cells, genes=counts.genes)


@njit(cache=True, nogil=True, error_model="numpy")
def _scaled_logs(
    counts: np.ndarray, starts: np.ndarray, factors: np.ndarray, unit: np.float32
) -> np.ndarray:
    """Most of a cell's counts are small whole numbers, so their logs come from a table."""
    logs, table = np.empty(len(counts), np.float32), np.empty(_TABULATED, np.float32)
    for cell, factor in enumerate(factors):
        own, found = counts[starts[cell] : starts[cell + 1]], logs[starts[cell] : starts[cell + 1]]
        size = min(_TABULATED, 1 + len(own) // 16)
        for whole in range(size):
            table[whole] = np.log1p(np.float32(whole / factor)) / unit
        for entry, count in enumerate(own):
            if count < size and count == np.uint32(count):
                found[entry] = table[np.uint32(count)]
            else:
                found[entry] = np.log1p(np.float32(count / factor)) / unit
    return logs
