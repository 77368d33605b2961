"""DrImpute (Gong et al. 2018)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Ge

from ...core.errors import capped, note
from ...core.numerics.kmeans import best_kmeans
from ...core.numerics.linalg import left_singular_pairs
from ...core.numerics.neighbors import group_means, nearest_among
from ...core.numerics.ranks import unit_ranks, unit_rows
from ...core.sparse import row_blocks, row_slices, row_view, stack_rows, to_sparse
from ...core.values import Counts
from ..plugin import Cost
from ..registry import register

if TYPE_CHECKING:
    from scipy.sparse import csr_array

EXACT_MAX_CELLS = 3000
_N_PROBES = 150


@register(
    "impute",
    name="drimpute",
    version=2,
    libraries=("scikit-learn",),
    cites="Gong et al. 2018, BMC Bioinformatics 19:220",
    cost=Cost(entries=0.7, cell_pairs=0.6, pairs_up_to=EXACT_MAX_CELLS, samples=True, dense=8),
)
@dataclass(frozen=True, kw_only=True)
class DrImpute:
    """Fill zeros with the gene's mean in similar cells, averaged over many clusterings.

    Parameters
    ----------
    k_min, k_max
        The cells are clustered for each number of clusters in this range.
    n_starts
        Random starts of each k-means, of which the tightest is kept.
    """

    k_min: Annotated[int, Ge(1)] = 10
    k_max: Annotated[int, Ge(1)] = 15
    n_starts: Annotated[int, Ge(1)] = 20

    def __post_init__(self) -> None:
        if self.k_min > self.k_max:
            raise ValueError("k_min must not exceed k_max")

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Counts:
        sample = np.arange(counts.n_cells)
        if counts.n_cells > EXACT_MAX_CELLS:
            note(f"over {EXACT_MAX_CELLS:,} cells: a sample is clustered, and the rest join it")
            sample = np.sort(rng.choice(sample, EXACT_MAX_CELLS, replace=False))
        spaces = [
            correlation_components(counts.values, sample, profile)
            for profile in (unit_ranks, lambda block: unit_rows(block.log1p().toarray()))
        ]
        k_max = capped("k_max", self.k_max, counts.n_cells - 1)
        clusterings = [
            self._clusters(space, sample, k, rng)
            for k in range(capped("k_min", self.k_min, k_max), k_max + 1)
            for space in spaces
        ]
        filled = stack_rows(filled_blocks(counts.values, np.array(clusterings)))
        return Counts(filled, cells=counts.cells, genes=counts.genes)

    def _clusters(
        self, space: np.ndarray, sample: np.ndarray, k: int, rng: np.random.Generator
    ) -> np.ndarray:
        labels = best_kmeans(space[sample], k, n_starts=self.n_starts, rng=rng, thorough=True)[0]
        if len(sample) == len(space):
            return labels
        return nearest_among(space, group_means(space[sample], labels), 1)[:, 0]


def correlation_components(
    counts: csr_array, sample: np.ndarray, profile: Callable[[csr_array], np.ndarray]
) -> np.ndarray:
    """Leading singular vectors of the standardised matrix of cell–cell correlation distances.

    They are learnt from the `sample`, and other cells are projected on them.
    """
    references = profile(counts[sample])
    distances = unit_rows((1 - references @ references.T).astype(np.float64))
    k = min(max(round(0.05 * counts.shape[0]), 2), 100)
    lengths, vectors = left_singular_pairs(distances, k)
    if len(sample) == counts.shape[0]:
        return vectors
    # A cell's centred distances are linear in its profile, so no product with all of the
    # references is needed. Its length comes from the leading components, and from a few references
    # for what those leave.
    axes = (distances.T @ vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
    references = references.mean(axis=0) - references
    along, few = references.T @ axes, slice(None, None, max(1, len(sample) // _N_PROBES))
    loadings = np.hstack([along, references[few].T - along @ axes[few].T])
    scores = np.vstack([profile(block) @ loadings for block in row_blocks(counts)])
    leading, rest = scores[:, :k], scores[:, k:]
    norms = np.sqrt((leading**2).sum(axis=1) + len(sample) * (rest**2).mean(axis=1))
    return leading / np.maximum(norms[:, None] * lengths, 1e-12)


def filled_blocks(counts: csr_array, clusterings: np.ndarray) -> Iterator[csr_array]:
    """The counts, with each zero set from `cluster_means`."""
    for block, filled in zip(row_blocks(counts), cluster_means(counts, clusterings), strict=True):
        np.rint(np.expm1(filled, out=filled), out=filled)
        observed = block.toarray()
        yield to_sparse(np.where(observed > 0, observed, filled))


def cluster_means(counts: csr_array, clusterings: np.ndarray) -> Iterator[np.ndarray]:
    """By blocks of cells: each gene's mean log in the cell's cluster, over the clusterings."""
    member = np.vstack([np.unique(labels)[:, None] == labels for labels in clusterings])
    member, slices = member.astype(np.float32), list(row_slices(counts.shape))
    sums = sum(member[:, rows] @ row_view(counts, rows).log1p().toarray() for rows in slices)
    means = sums / (member.sum(axis=1, keepdims=True) * len(clusterings))
    return (member[:, rows].T @ means for rows in slices)
