"""From what a user's function returns to a checked value. Every message names the function."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from ..core.errors import AnalysisError, listing
from ..core.trajectory import Trajectory
from ..core.values import (
    Clusters,
    Components,
    Counts,
    Embedding,
    Expression,
    GeneRanking,
    Groups,
    KeptCells,
    KeptGenes,
    Value,
)
from . import slots
from .plugin import Spec

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

_EXAMPLES: dict[type[Value], str] = {
    Clusters: 'a label per cell, such as adata.obs["leiden"]',
    Trajectory: 'a pseudotime per cell, such as adata.obs["dpt_pseudotime"]',
    Embedding: 'cells × coordinates, such as adata.obsm["X_umap"]',
    Components: 'cells × coordinates, such as adata.obsm["X_pca_harmony"]',
    GeneRanking: 'a true or false per gene, such as adata.var["highly_variable"], or their names',
    KeptCells: "a true or false per cell",
    KeptGenes: "a true or false per gene",
    Counts: "a matrix of cells × genes",
    Expression: "a matrix of cells × genes",
}


def read_returned(spec: Spec, returned: Any, adata: AnnData, given: pd.Index, data: Any) -> Value:
    """`adata` is as the function left it, and `given` has its cells in the order that it got them.

    The value has the cells and genes of `data`, in their order.
    """
    is_anndata = isinstance(returned, type(adata))
    reader = _Reader(spec, returned if is_anndata else adata, given, data)
    try:
        return reader.value(None if is_anndata else returned)
    except (TypeError, ValueError) as error:
        raise reader.refusal(f"returned something unusable ({error})") from error


class _Reader:
    def __init__(self, spec: Spec, adata: AnnData, given: pd.Index, data: Any) -> None:
        self._spec, self._adata, self._given, self._data = spec, adata, given, data

    def refusal(self, problem: str) -> AnalysisError:
        return AnalysisError(
            f"{self._spec.name} {problem}. It must return {_EXAMPLES[self._spec.gives]}"
        )

    def value(self, returned: Any) -> Value:
        """Where `returned` is None, the AnnData holds the result."""
        gives, adata, data = self._spec.gives, self._adata, self._data
        if gives is KeptCells:
            return KeptCells(self._marked(returned, "cell"), cells=data.cells)
        if gives is KeptGenes:
            return KeptGenes(self._marked(returned, "gene"), cells=data.cells, genes=data.genes)
        if gives is GeneRanking:
            marked = self._marked(adata.var.get(slots.SELECTED) if returned is None else returned)
            if returned is None and marked.all() and slots.SELECTED not in adata.var:
                raise self.refusal("selected no genes")
            return GeneRanking(np.flatnonzero(marked), cells=data.cells, genes=data.genes)
        if gives in (Counts, Expression):
            matrix = self._by_gene(self._by_cell(adata.X if returned is None else returned, 2))
            if gives is Expression:
                return slots.as_expression(matrix, data.cells, data.genes)
            return Counts(matrix, cells=data.cells, genes=data.genes)
        if returned is None:
            raise self.refusal("returned nothing, or a whole AnnData")
        if gives is Components:
            return Components(self._by_cell(returned, 2), data.n_genes, cells=data.cells)
        if gives is Embedding:
            return Embedding(self._by_cell(returned, 2), cells=data.cells)
        values = self._by_cell(returned, 1)
        return self._groups(values) if gives is Clusters else self._line(values.astype(float))

    def _by_cell(self, returned: Any, n_axes: int) -> Any:
        """Rows go by their names if they have any, else by the AnnData's present order."""
        values: Any = returned if scipy.sparse.issparse(returned) else np.asarray(returned)
        if n_axes == 1 and values.shape[1:] == (1,):
            values = values[:, 0]
        if values.ndim != n_axes:
            raise self.refusal(f"returned a {type(returned).__name__} of shape {values.shape}")
        names, n = self._names(returned, self._given, self._adata.obs_names), len(self._given)
        if len(names) < n and values.shape[0] == len(names):
            raise AnalysisError(
                f"{self._spec.name} dropped {n - len(names):,} of its {n:,} cells. The study's "
                "subsets do the filtering: take that out of the function, or give those cells NaN"
            )
        if values.shape[0] != n:
            raise self.refusal(f"returned shape {values.shape} for {n:,} cells, or dropped cells")
        if len(names) != n or not names.is_unique or not self._given.isin(names).all():
            raise self.refusal("renamed, repeated or dropped cells")
        rows = names.get_indexer(self._data.cells)
        return values.tocsr()[rows] if scipy.sparse.issparse(values) else values[rows]

    def _by_gene(self, matrix: Any) -> Any:
        genes, names = self._data.genes, self._adata.var_names
        if matrix.shape[1] != len(genes):
            raise self.refusal(f"returned {matrix.shape[1]:,} columns for {len(genes):,} genes")
        is_reordered = len(names) == len(genes) and set(names) == set(genes) and any(names != genes)
        return matrix[:, names.get_indexer(genes)] if is_reordered else matrix

    def _marked(self, returned: Any, side: str = "gene") -> np.ndarray:
        """Which of the input's cells or genes are marked, named, or left in the AnnData."""
        import pandas as pd

        own = pd.Index(self._data.cells if side == "cell" else self._data.genes)
        left = self._adata.obs_names if side == "cell" else self._adata.var_names
        chosen = left if returned is None else np.asarray(returned).reshape(-1)
        if chosen.dtype == bool:
            if len(chosen) != len(names := self._names(returned, own, left)):
                raise self.refusal(f"returned {len(chosen):,} values for {len(names):,} {side}s")
            chosen = names[chosen]
        if len(unknown := pd.Index(chosen)[~pd.Index(chosen).isin(own)]):
            raise self.refusal(f"returned {listing(unknown, 3)}, which name no {side}")
        return own.isin(chosen)

    @staticmethod
    def _names(returned: Any, known: pd.Index, otherwise: pd.Index) -> pd.Index:
        index: Any = getattr(returned, "index", None)
        return index if hasattr(index, "isin") and index.isin(known).any() else otherwise

    def _groups(self, values: np.ndarray) -> Groups:
        import pandas as pd

        from ..core.reading.annotations import label_text

        if values.dtype.kind == "f" and np.nansum(values % 1):
            raise self.refusal("returned fractions")
        # Density-based methods mark noise with -1.
        texts = [None if (text := label_text(value)) == "-1" else text for value in values]
        names = sorted(set(filter(None, texts)), key=lambda t: (t.isdigit() and len(t), t))
        if not names:
            raise self.refusal("labelled no cell")
        return Groups(pd.Index(names).get_indexer(texts), np.array(names), cells=self._data.cells)

    def _line(self, values: np.ndarray) -> Trajectory:
        if not (is_placed := np.isfinite(values)).any():  # DPT's unreachable cells are infinite
            raise self.refusal("placed no cell")
        return Trajectory.line(np.where(is_placed, values, np.nan), cells=self._data.cells)
