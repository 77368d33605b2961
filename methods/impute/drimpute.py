"""DrImpute (Gong et al. 2018)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from ...core.errors import capped, note
from ...core.numerics.kmeans import best_kmeans
from ...core.numerics.linalg import left_singular_pairs
from ...core.numerics.ranks import unit_ranks, unit_rows
from ...core.values import Counts
from ..interface import Cost
from ..registry import register

EXACT_MAX_CELLS = 3000


@register(
    "impute",
    name="drimpute",
    version=1,
    libraries=("scikit-learn",),
    cites="Gong et al. 2018, BMC Bioinformatics 19:220",
    cost=Cost(entries=0.9, cell_pairs=1.2, pairs_up_to=EXACT_MAX_CELLS),
)
@dataclass(frozen=True, kw_only=True)
class DrImpute:
    """Fill zeros with the gene's mean in similar cells, averaged over many clusterings."""

    k_min: Annotated[int, Ge(1)] = 10
    k_max: Annotated[int, Ge(1)] = 15
    n_starts: Annotated[int, Ge(1)] = 20

    def __post_init__(self) -> None:
        if self.k_min > self.k_max:
            raise ValueError("k_min must not exceed k_max")

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Counts:
        logged = counts.values.log1p().toarray()
        spaces = [
            correlation_components(unit_ranks(counts.values), rng),
            correlation_components(unit_rows(logged.copy()), rng),
        ]
        k_max = capped("k_max", self.k_max, counts.n_cells - 1)
        clusterings = [
            best_kmeans(space, k, n_starts=self.n_starts, rng=rng)[0]
            for k in range(capped("k_min", self.k_min, k_max), k_max + 1)
            for space in spaces
        ]
        filled = cluster_means(logged, np.array(clusterings))
        np.rint(np.expm1(filled, out=filled), out=filled)
        filled *= logged == 0
        filled += counts.values.toarray(out=logged)
        return Counts(filled, cells=counts.cells, genes=counts.genes)


def correlation_components(unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Leading singular vectors of the standardised matrix of cell–cell correlation distances."""
    n = len(unit)
    references = unit
    if n > EXACT_MAX_CELLS:
        note(f"over {EXACT_MAX_CELLS} cells: correlations are taken to a sample of that many")
        references = unit[rng.choice(n, EXACT_MAX_CELLS, replace=False)]
    distances = unit_rows((1 - unit @ references.T).astype(np.float64))
    return left_singular_pairs(distances, min(max(round(0.05 * n), 2), 100))[1]


def cluster_means(logged: np.ndarray, clusterings: np.ndarray) -> np.ndarray:
    """For every entry, the gene's mean in the cell's cluster, averaged over the clusterings."""
    member = np.vstack([np.unique(labels)[:, None] == labels for labels in clusterings])
    member = member.astype(np.float32)
    means = member @ logged / (member.sum(axis=1, keepdims=True) * len(clusterings))
    return member.T @ means
