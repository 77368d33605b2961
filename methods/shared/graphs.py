"""igraph, with its random numbers under our control."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.numerics.ranks import labels_by_size


@contextmanager
def seeded_igraph(rng: np.random.Generator) -> Iterator[Any]:
    """The igraph module, drawing from `rng` and not from Python's global generator."""
    import igraph

    igraph.set_random_number_generator(random.Random(int(rng.integers(2**31))))
    try:
        yield igraph
    finally:
        igraph.set_random_number_generator(random)


def leiden_labels(
    n_nodes: int,
    edges: np.ndarray,
    rng: np.random.Generator,
    *,
    weights: np.ndarray | None = None,
    resolution: float = 1.0,
    directed: bool = False,
) -> np.ndarray:
    """Communities of high modularity after two Leiden iterations, the largest first."""
    with seeded_igraph(rng) as igraph:
        # Pairs made one at a time: a list of them all keeps the garbage collector busy.
        pairs = zip(*edges.T.tolist(), strict=True)
        found = igraph.Graph(n_nodes, pairs, directed=directed).community_leiden(
            "modularity",
            weights=None if weights is None else weights.tolist(),
            resolution=resolution,
            n_iterations=2,
        )
    return labels_by_size(np.array(found.membership))
