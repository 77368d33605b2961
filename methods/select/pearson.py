"""Genes by the variance of their analytic Pearson residuals (Lause et al. 2021)."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt

from ...core.numerics.compiling import compiled
from ...core.values import Counts, GeneRanking
from ..library import recipe
from ..plugin import Cost
from ..registry import register
from ..shared.depth import library_sizes
from ._moments import gene_sums, ranking_by


@register(
    "select",
    name="pearson",
    version=1,
    takes=Counts,
    random=False,
    cites="Lause et al. 2021, Genome Biol 22:258",
    cost=Cost(entries=0.02, dense=0),
)
@dataclass(frozen=True, kw_only=True)
class PearsonResiduals:
    """Rank genes by how far their counts stray from what each cell's depth predicts."""

    theta: Annotated[float, Gt(0)] = 100

    def run(self, counts: Counts, *, rng: np.random.Generator) -> GeneRanking:
        matrix, totals, of_gene = counts.values, library_sizes(counts), gene_sums(counts)[0]
        shares = np.maximum(of_gene / totals.sum(), 1e-20).astype(np.float32)
        parts = matrix.data, matrix.indices, matrix.indptr
        variance = _residual_variances(*parts, totals.astype("f4"), shares, np.float32(self.theta))
        return ranking_by(variance, of_gene > 0, counts)

    @recipe("scanpy", cost=Cost(entries=0.4, dense=6))
    def by_library(self, adata: Any, n_hvg: int) -> None:
        import scanpy as sc

        sc.experimental.pp.highly_variable_genes(
            adata, use="layers.counts", n_top_genes=n_hvg, theta=self.theta
        )


@compiled(error_model="numpy")
def _residual_variances(
    data: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    totals: np.ndarray,
    shares: np.ndarray,
    theta: np.float32,
) -> np.ndarray:
    """Residuals are clipped to ±√n. A dense row at a time lets the compiler use vectors."""
    n, row = len(totals), np.zeros(len(shares), np.float32)
    sums, squares = np.zeros(len(shares)), np.zeros(len(shares))
    limit, excess = np.float32(np.sqrt(n)), np.float32(1) / theta
    for cell, total in enumerate(totals):
        row[:] = 0
        for entry in range(starts[cell], starts[cell + 1]):
            row[np.uint32(genes[entry])] = data[entry]
        for gene in range(len(shares)):
            mean = total * shares[gene]
            residual = (row[gene] - mean) / np.sqrt(mean + mean * mean * excess)
            residual = min(max(residual, -limit), limit)
            sums[gene] += residual
            squares[gene] += residual * residual
    return squares / n - (sums / n) ** 2
