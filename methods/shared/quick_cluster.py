"""scran's quickCluster (Lun et al. 2016): coarse clusters from within-cell ranks of counts."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from ...core.errors import capped, note
from ...core.hashing import scrambled_order
from ...core.numerics.neighbors import (
    group_means,
    nearest_among,
    nearest_neighbors,
    neighbor_matrix,
)
from ...core.numerics.ranks import unit_ranks
from ...core.sparse import row_blocks
from ...core.values import Clusters, Counts
from ..plugin import Cost, Spec
from .depth import library_sizes
from .graphs import leiden_labels

_N_NEIGHBORS = 10
_MIN_MEAN = 1.0
_MIN_GENES = 50
_MIN_CLUSTER_SHARE = 0.1
WALKTRAP_MAX_CELLS = 2000
SAMPLE_SIZE = 3000


@dataclass(frozen=True)
class QuickCluster:
    """The clusters that a plug-in gets when it takes counts and needs `clusters`."""

    spec: ClassVar[Spec] = Spec(
        stage="shared",
        name="quickcluster",
        version=2,
        takes=Counts,
        gives=Clusters,
        libraries=("igraph",),
        cost=Cost(
            entries=0.15, cell_pairs=1.0, pairs_up_to=WALKTRAP_MAX_CELLS, samples=True, dense=0
        ),
    )

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Clusters:
        if counts.n_cells <= SAMPLE_SIZE:
            return Clusters(_labels(counts), cells=counts.cells)
        note(f"over {SAMPLE_SIZE:,} cells: a sample is clustered, and the rest join it")
        chosen = np.sort(scrambled_order(counts.cells)[:SAMPLE_SIZE])
        sample = counts.take(chosen, np.arange(len(counts.genes)))
        genes = _abundant_genes(sample)
        centres = group_means(unit_ranks(sample.values[:, genes]), known := _labels(sample))
        ranks = (unit_ranks(block[:, genes]) for block in row_blocks(counts.values))
        labels = np.concatenate([nearest_among(block, centres, 1)[:, 0] for block in ranks])
        labels[chosen] = known
        return Clusters(labels, cells=counts.cells)


def _labels(counts: Counts) -> np.ndarray:
    graph = shared_neighbor_graph(counts)
    return _merge_small(graph, communities(graph), round(_MIN_CLUSTER_SHARE * counts.n_cells))


def _abundant_genes(counts: Counts) -> np.ndarray:
    totals = library_sizes(counts)
    means = (totals.mean() / totals) @ counts.values / counts.n_cells
    genes = np.flatnonzero(means >= _MIN_MEAN)
    if len(genes) < min(_MIN_GENES, len(means)):
        note(f"only {len(genes)} genes have a mean count of 1; ranked the top {_MIN_GENES}")
        genes = np.sort(np.argsort(-means, kind="stable")[:_MIN_GENES])
    return genes


def shared_neighbor_graph(counts: Counts) -> scipy.sparse.coo_array:
    """The upper triangle of the rank-weighted shared-neighbour graph."""
    genes = _abundant_genes(counts)
    k = capped("k", _N_NEIGHBORS, counts.n_cells - 1)
    index, _ = nearest_neighbors(unit_ranks(counts.values[:, genes], np.float64), k + 1)

    # With neighbours weighted by B^-rank, the largest term of an entry of M·Mᵀ is B^-(smallest
    # sum of ranks). B exceeds the number of terms, so the logarithm gives that sum back.
    base = 1024.0
    lists = neighbor_matrix(index, np.broadcast_to(base ** -np.arange(k + 1.0), index.shape))
    graph = scipy.sparse.triu(lists @ lists.T, k=1, format="csr").tocoo()
    rank_sum = np.round(-np.log(graph.data) / np.log(base))
    graph.data = np.maximum(k - rank_sum / 2, 1e-6)
    return graph


def communities(graph: scipy.sparse.coo_array) -> np.ndarray:
    """Walktrap communities, or Leiden's where Walktrap's quadratic cost is too high."""
    import igraph

    n, edges = graph.shape[0], np.column_stack(graph.coords)
    if n > WALKTRAP_MAX_CELLS:
        note(f"over {WALKTRAP_MAX_CELLS} cells: Leiden replaces Walktrap")
        return leiden_labels(n, edges, np.random.default_rng(0), weights=graph.data)
    merges = igraph.Graph(n, edges.tolist()).community_walktrap(graph.data.tolist(), steps=4)
    return np.array(merges.as_clustering().membership)


def _merge_small(graph: scipy.sparse.coo_array, labels: np.ndarray, min_size: int) -> np.ndarray:
    while True:
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        smallest, k = sizes.argmin(), len(sizes)
        if sizes[smallest] >= min_size:
            return labels
        between = np.bincount(labels[graph.row] * k + labels[graph.col], graph.data, k * k)
        between = between.reshape(k, k) + between.reshape(k, k).T
        degree = between.sum(axis=1)
        modularity_gain = between[smallest] - degree[smallest] * degree / degree.sum()
        modularity_gain[smallest] = -np.inf
        labels[labels == smallest] = modularity_gain.argmax()
