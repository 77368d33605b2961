"""scanpy's default variable genes, which it calls the `seurat` flavour (Satija et al. 2015)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.values import Batches, Counts, GeneRanking
from ..library import recipe
from ..plugin import Cost
from ..registry import register
from ..shared.depth import library_sizes
from ._moments import mean_and_variance, ranking_by

_N_BINS = 20


@register(
    "select",
    name="dispersion",
    version=1,
    takes=Counts,
    honours=("batch",),
    random=False,
    takes_normalised=True,
    cites="Satija et al. 2015, Nat Biotechnol 33:495",
    cost=Cost(entries=0.01, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class Dispersion:
    """Rank genes by variance over mean, among genes of a like mean, as scanpy does by default."""

    def run(
        self, counts: Counts, *, rng: np.random.Generator, batch: Batches | None = None
    ) -> GeneRanking:
        totals = library_sizes(counts)
        mean, variance = mean_and_variance(counts, batch, np.median(totals) / totals)
        varies, level = variance > 0, np.log1p(mean)
        edges = np.linspace(level.min(), level.max(), _N_BINS + 1)[1:-1]
        bins, score = np.searchsorted(edges, level), np.full(len(mean), np.nan)
        for each in np.unique(bins[varies]):
            own = varies & (bins == each)
            dispersion = np.log(variance[own] / mean[own])
            if len(dispersion) == 1:
                score[own] = 1
            elif spread := dispersion.std(ddof=1):
                score[own] = (dispersion - dispersion.mean()) / spread
        return ranking_by(score, varies, counts)

    @recipe("scanpy", cost=Cost(entries=0.1, dense=4))
    def by_library(self, adata: Any, n_hvg: int, is_log: bool, batch_key: str | None) -> None:
        import scanpy as sc

        if is_log:
            sc.pp.highly_variable_genes(adata, n_top_genes=n_hvg, batch_key=batch_key)
        else:
            logs = sc.AnnData(adata.layers["counts"].copy(), obs=adata.obs)
            sc.pp.normalize_total(logs)
            sc.pp.log1p(logs)
            sc.pp.highly_variable_genes(logs, n_top_genes=n_hvg, batch_key=batch_key)
            adata.var["highly_variable"] = logs.var["highly_variable"].to_numpy()
