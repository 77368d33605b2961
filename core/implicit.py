"""Expression that is a formula on a sparse matrix, and so need never be dense all at once."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .numerics.products import dense_columns
from .numerics.ranks import unit_rows
from .sparse import row_slices, row_view
from .values import Expression

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NOTHING = np.empty(0, dtype=np.float32)


def _residuals(block: np.ndarray, rows: slice, depth: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Pearson residuals of a negative binomial regression on depth, clipped to ±√n."""
    inverse_theta, intercept, slope, keep = model
    limit, depth = np.float32(np.sqrt(len(depth))), depth[rows]
    for start in range(0, len(block), 8):
        part = block[start : start + 8]
        mean = np.exp(np.clip(intercept + depth[start : start + 8, None] * slope, -40, 30))
        part -= mean
        part *= keep / np.sqrt(mean + mean * mean * inverse_theta)
        np.clip(part, -limit, limit, out=part)
    return block


_FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "identity": lambda block, *_: block,
    "unit_rows": lambda block, *_: unit_rows(block),
    "residuals": _residuals,
}


class ImplicitExpression(Expression):
    """A `formula` of the rows of `source`, with parameters by cell and by gene."""

    PARTS = ("source", "formula", "by_cell", "by_gene", "cells", "genes")

    def __init__(
        self,
        source: csr_array,
        formula: str = "identity",
        by_cell: np.ndarray = _NOTHING,
        by_gene: np.ndarray = _NOTHING,
        *,
        cells: np.ndarray,
        genes: np.ndarray,
    ) -> None:
        parts = (source, str(formula), by_cell, by_gene, cells, genes)
        vars(self).update(zip(self.PARTS, parts, strict=True))
        for array in (source.data, by_cell, by_gene):
            self._check_finite("values", array)

    @cached_property
    def values(self) -> np.ndarray:
        values = np.empty((self.n_cells, len(self.genes)), dtype=np.float32)
        for rows, block in self.blocks():
            values[rows] = block
        values.flags.writeable = False
        return values

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        own: Any = self
        for rows in row_slices(own.source.shape):
            block = row_view(own.source, rows).toarray()
            yield rows, _FORMULAS[own.formula](block, rows, own.by_cell, own.by_gene)

    def columns(self, genes: np.ndarray) -> np.ndarray:
        """Where each gene's formula stands alone, the other genes are never made dense."""
        own: Any = self
        if own.formula == "unit_rows":
            return super().columns(genes)
        by_gene = own.by_gene[..., genes] if own.by_gene.size else own.by_gene
        values = dense_columns(own.source, np.arange(len(self.genes))[genes])
        return _FORMULAS[own.formula](values, slice(None), own.by_cell, by_gene)
