"""Library sizes, for the normalisations that divide by them."""

import numpy as np

from ...core.errors import AnalysisError, listing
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
    values = counts.values.copy()
    scaled = values.data / np.repeat(factors, counts.genes_per_cell())
    values.data = np.log1p(scaled.astype(np.float32)) / np.float32(np.log(base))
    return Expression(values.toarray(), cells=counts.cells, genes=counts.genes)
