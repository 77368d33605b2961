"""Library-size normalisation, as scanpy's `normalize_total` and `log1p` do it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.values import Counts, Expression
from ..library import recipe
from ..plugin import Cost
from ..registry import register
from ..shared.depth import library_sizes, log_normalised


@register(
    "normalize",
    name="log",
    version=1,
    random=False,
    takes_normalised=True,
    cost=Cost(entries=0.05, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class Log:
    """Scale every cell to the median library size, then take log(1 + x)."""

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Expression:
        totals = library_sizes(counts)
        return log_normalised(counts, totals / np.median(totals))

    @recipe("scanpy", cost=Cost(entries=0.1, dense=4))
    def by_library(self, adata: Any) -> None:
        import scanpy as sc

        sc.pp.normalize_total(adata)
        sc.pp.log1p(adata)
