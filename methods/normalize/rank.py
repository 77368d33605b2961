"""Within-cell ranks."""

from dataclasses import dataclass

import numpy as np

from ...core.implicit import ImplicitExpression
from ...core.numerics.ranks import sparse_ranks
from ...core.values import Counts, Expression
from ..plugin import Cost
from ..registry import register


@register(
    "normalize",
    name="rank",
    version=1,
    random=False,
    takes_normalised=True,
    cost=Cost(entries=0.1, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class Rank:
    """Rank the genes within each cell, so that only their order counts."""

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Expression:
        ranks = sparse_ranks(counts.values)
        return ImplicitExpression(ranks, "unit_rows", cells=counts.cells, genes=counts.genes)
