"""Genes in order of their variance."""

from dataclasses import dataclass

import numpy as np

from ...core.values import Expression, GeneRanking
from ..plugin import Cost
from ..registry import register
from ..shared.components import gene_variances


@register(
    "select",
    name="variance",
    version=1,
    random=False,
    blockwise=True,
    cost=Cost(entries=0.05, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class Variance:
    """Rank genes by their variance after normalisation."""

    def run(self, expression: Expression, *, rng: np.random.Generator) -> GeneRanking:
        variance = gene_variances(expression)
        order = np.argsort(-variance, kind="stable")[: np.count_nonzero(variance)]
        return GeneRanking(order, cells=expression.cells, genes=expression.genes)
