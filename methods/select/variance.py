"""Genes in order of their variance."""

from dataclasses import dataclass

import numpy as np
import scipy

from ...core.values import Batches, Expression, GeneRanking
from ..plugin import Cost
from ..registry import register
from ..shared.components import gene_variances


@register(
    "select",
    name="variance",
    version=1,
    honours=("batch",),
    random=False,
    blockwise=True,
    cost=Cost(entries=0.05, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class Variance:
    """Rank genes by their variance after normalisation."""

    def run(
        self, expression: Expression, *, rng: np.random.Generator, batch: Batches | None = None
    ) -> GeneRanking:
        variance = gene_variances(expression)
        if batch:
            variance = np.maximum(variance - _between(expression, batch.labels), 0) * (variance > 0)
        order = np.argsort(-variance, kind="stable")[: np.count_nonzero(variance)]
        return GeneRanking(order, cells=expression.cells, genes=expression.genes)


def _between(expression: Expression, labels: np.ndarray) -> np.ndarray:
    """The variance of the batches' means."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = scipy.sparse.csc_array((1 / sizes[labels], (labels, np.arange(len(labels)))))
    means = sum(shares[:, rows] @ values for rows, values in expression.blocks())
    return np.average((means - np.average(means, 0, sizes)) ** 2, 0, sizes)
