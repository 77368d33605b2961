"""Variable genes and their principal components, which feed every later stage."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.errors import AnalysisError, capped
from ...core.numerics.linalg import principal_components
from ...core.values import Components, Expression
from ..interface import Cost, Spec


@dataclass(frozen=True, kw_only=True)
class VariableComponents:
    """The first `n_pcs` components of the `n_genes` genes with the largest variance."""

    spec: ClassVar[Spec] = Spec(
        stage="shared",
        name="components",
        version=1,
        takes=Expression,
        gives=Components,
        libraries=("scikit-learn",),
        cost=Cost(entries=0.04, cell_pairs=0.17, pairs_up_to=2000),
    )
    n_genes: int = 2000
    n_pcs: int = 30

    def run(self, expression: Expression, *, rng: np.random.Generator) -> Components:
        variance = _gene_variances(expression.values)
        n_varying = int(np.count_nonzero(variance))
        if n_varying < 2:
            raise AnalysisError("fewer than two genes vary between cells after normalisation")
        n_genes = capped("n_genes", self.n_genes, n_varying)
        genes = np.sort(np.argsort(-variance, kind="stable")[:n_genes])
        n_pcs = capped("n_pcs", self.n_pcs, min(expression.n_cells - 1, n_genes))
        scores = principal_components(expression.values.take(genes, axis=1), n_pcs)
        return Components(scores, cells=expression.cells)


def _gene_variances(values: np.ndarray) -> np.ndarray:
    # Shifting by the first cell makes a constant gene's variance exactly zero.
    sums, squares = np.zeros((2, values.shape[1]))
    for start in range(0, len(values), 64):
        block = values[start : start + 64] - values[0]
        sums += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    return np.maximum(squares / len(values) - (sums / len(values)) ** 2, 0)
