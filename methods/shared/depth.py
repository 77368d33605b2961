"""Library sizes, for the normalisations that divide by them."""

import numpy as np

from ...core.errors import AnalysisError, listing
from ...core.implicit import ImplicitExpression
from ...core.numerics.compiling import compiled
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
    logs = np.empty_like(matrix.data)  # NumPy asks for huge pages, and numba does not
    _scaled_logs(matrix.data, matrix.indptr, factors.astype(float), np.float32(np.log(base)), logs)
    return ImplicitExpression(with_data(matrix, logs), cells=counts.cells, genes=counts.genes)


@compiled(error_model="numpy")
def _scaled_logs(
    counts: np.ndarray, starts: np.ndarray, factors: np.ndarray, unit: np.float32, logs: np.ndarray
) -> None:
    """Most of a cell's counts are small whole numbers, so their logs come from a table."""
    table = np.empty(_TABULATED, np.float32)
    for cell, factor in enumerate(factors):
        own, found = counts[starts[cell] : starts[cell + 1]], logs[starts[cell] : starts[cell + 1]]
        size = min(_TABULATED, 1 + len(own) // 32)
        for whole in range(size):
            table[whole] = np.log1p(np.float32(whole / factor)) / unit
        last = np.float32(size - 1)
        for entry in range(len(own)):
            place = np.int32(min(own[entry], last))
            if np.float32(place) == own[entry]:
                found[entry] = table[np.uint32(place)]
            else:
                found[entry] = np.log1p(np.float32(own[entry] / factor)) / unit
