"""The principal components of the selected genes, which feed every later stage."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from ...core.batches.design import centre_batches
from ...core.errors import AnalysisError, capped
from ...core.numerics.linalg import left_singular_pairs
from ...core.values import Batches, Components, Expression, GeneRanking
from ..library import recipe
from ..plugin import Cost, Spec


@dataclass(frozen=True, kw_only=True)
class PrincipalComponents:
    """The first `n_pcs` components of the `n_hvg` best-ranked genes.

    With all genes and components this is a rotation that keeps every distance, so a method can
    work on it in place of the genes. `variance_share` stops at the components that explain it.
    With a `batch`, the genes are centred in each.
    """

    spec: ClassVar[Spec] = Spec(
        stage="shared",
        name="components",
        version=3,
        takes=Expression,
        gives=Components,
        blockwise=True,
        libraries=("scikit-learn",),
        cost=Cost(entries=0.05, cell_pairs=0.04, pairs_up_to=3000, samples=True),
    )
    n_hvg: Annotated[int, Ge(2)] | Literal["all"] = 2000
    n_pcs: Annotated[int, Ge(2)] | Literal["all"] = 30
    scale: bool = False
    scale_max: Annotated[float, Gt(0)] | Literal["none"] = 10
    center_cells: bool = False
    variance_share: Annotated[float, Gt(0), Le(1)] = 1.0

    def run(
        self,
        expression: Expression,
        *,
        rng: np.random.Generator,
        ranking: GeneRanking,
        batch: Batches | None = None,
    ) -> Components:
        n_genes = len(ranking.order)
        if n_genes < 2:
            raise AnalysisError("fewer than two genes vary between cells after normalisation")
        if self.n_hvg != "all":
            n_genes = capped("n_hvg", self.n_hvg, n_genes)
        genes = np.sort(ranking.order[:n_genes])
        values = expression.columns(genes)
        spread = None
        if self.scale:
            chosen = Expression(values, cells=expression.cells, genes=expression.genes[genes])
            spread = np.sqrt(gene_variances(chosen) * len(values) / (len(values) - 1))
        values -= values.mean(axis=0)
        if spread is not None:
            values /= np.where(spread > 0, spread, 1).astype(np.float32)
            if self.scale_max != "none":
                np.clip(values, -self.scale_max, self.scale_max, out=values)
                values -= values.mean(axis=0)
        if batch:
            centre_batches(values, batch)
        if self.center_cells:
            values -= values.mean(axis=1, keepdims=True)
        n_pcs = min(expression.n_cells - 1, n_genes)
        if self.n_pcs != "all":
            n_pcs = capped("n_pcs", self.n_pcs, n_pcs)
        lengths, vectors = left_singular_pairs(values, n_pcs)
        if self.variance_share < 1:
            explained = np.cumsum(lengths**2) / np.einsum("ij,ij->", values, values, dtype=float)
            n_pcs = max(2, int(np.searchsorted(explained, self.variance_share)) + 1)
        return Components((vectors * lengths)[:, :n_pcs], n_genes, cells=expression.cells)

    @recipe("scanpy", cost=Cost(cells=0.3))
    def by_library(self, adata: Any, batch_key: str | None) -> None:
        import scanpy as sc

        selected = adata[:, adata.var["highly_variable"]].copy()
        if self.scale:
            sc.pp.scale(selected, max_value=None if self.scale_max == "none" else self.scale_max)
        if batch_key:
            genes = selected.to_df()
            of_batch = genes.groupby(adata.obs[batch_key]).transform("mean")
            of_block = genes.groupby(adata.obs[f"{batch_key}_block"]).transform("mean")
            selected.X = (genes - of_batch + of_block).to_numpy()
        if self.center_cells:
            selected.X = np.asarray(selected.X - selected.X.mean(axis=1).reshape(-1, 1))
        if self.n_pcs == "all":
            sc.pp.pca(selected, n_comps=min(selected.shape) - 1)
        else:
            sc.pp.pca(selected, n_comps=capped("n_pcs", self.n_pcs, min(selected.shape) - 1))
        if self.variance_share < 1:
            explained = selected.uns["pca"]["variance_ratio"].cumsum()
            n_pcs = max(2, explained.searchsorted(self.variance_share) + 1)
            selected.obsm["X_pca"] = selected.obsm["X_pca"][:, :n_pcs]
        adata.obsm["X_pca"] = selected.obsm["X_pca"]

    def memory(self, n_cells: int, n_genes: int) -> float:
        """Rough bytes: the chosen genes, and a Gram matrix if many components are wanted."""
        n_genes = n_genes if self.n_hvg == "all" else min(n_genes, self.n_hvg)
        gram = 32 * min(n_cells, n_genes) ** 2 if self.is_wide else 0
        return 6 * n_cells * n_genes + gram

    @property
    def is_wide(self) -> bool:
        """Whether the result is too large to keep in a study."""
        return self.n_pcs == "all" or self.n_pcs > 100


# In a pipeline's id these follow the normalisation.
COMPONENT_SETTINGS = tuple(field.name for field in fields(PrincipalComponents))


def gene_variances(expression: Expression) -> np.ndarray:
    """Each gene's variance, a block of cells at a time."""
    # Shifting by the first cell makes a constant gene's variance exactly zero.
    sums, squares = np.zeros((2, len(expression.genes)))
    for rows, values in expression.blocks():
        if not rows.start:
            first = values[0].copy()
        for start in range(0, len(values), 64):
            block = values[start : start + 64] - first
            sums += block.sum(axis=0)
            squares += np.einsum("ij,ij->j", block, block)
    return np.maximum(squares / expression.n_cells - (sums / expression.n_cells) ** 2, 0)
