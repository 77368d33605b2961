"""igraph, with its random numbers under our control."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy

from ...core.numerics.ranks import labels_by_size

# leidenalg iterates until nothing changes. Four iterations agree with it as well as that does.
_SETTLED = 4


@contextmanager
def seeded_igraph(rng: np.random.Generator) -> Iterator[Any]:
    """The igraph module, drawing from `rng` and not from Python's global generator."""
    import igraph

    igraph.set_random_number_generator(random.Random(int(rng.integers(2**31))))
    try:
        yield igraph
    finally:
        igraph.set_random_number_generator(random)


def weighted_communities(
    graph: scipy.sparse.csr_array, rng: np.random.Generator, *, resolution: float
) -> np.ndarray:
    """`leiden_labels` of a symmetric graph."""
    entries = graph.tocoo()
    once = entries.row < entries.col
    edges, weights = np.column_stack(entries.coords)[once], entries.data[once]
    return leiden_labels(
        graph.shape[0], edges, rng, weights=weights, resolution=resolution, n_iterations=_SETTLED
    )


def connectivities(neighbors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """PAGA's neighbour links between two clusters over the number expected by chance, at most 1."""
    sizes = np.bincount(labels)
    k = len(sizes)
    links = np.bincount((labels[:, None] * k + labels[neighbors]).ravel(), minlength=k * k)
    links = links.reshape(k, k) + links.reshape(k, k).T
    expected = 2 * neighbors.shape[1] * np.outer(sizes, sizes) / (len(labels) - 1)
    return np.minimum(links / expected, 1) * (1 - np.eye(k))


def leiden_labels(
    n_nodes: int,
    edges: np.ndarray,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    resolution: float = 1.0,
    directed: bool = False,
    n_iterations: int = 2,
) -> np.ndarray:
    """Communities of high modularity, the largest first."""
    with seeded_igraph(rng) as igraph:
        # Pairs made one at a time: a list of them all keeps the garbage collector busy.
        graph = igraph.Graph(n_nodes, zip(*edges.T.tolist(), strict=True), directed=directed)
        listed, degrees = None if weights is None else weights.tolist(), {}
        if directed:  # igraph would take the out-degrees for both
            degrees["node_weights"] = graph.strength(mode="out", weights=listed)
            degrees["node_in_weights"] = graph.strength(mode="in", weights=listed)
        found = graph.community_leiden(
            "modularity", listed, resolution, n_iterations=n_iterations, **degrees
        )
    return labels_by_size(np.array(found.membership))
