"""Leiden clustering (Traag et al. 2019), by igraph."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

from ...core.errors import capped
from ...core.numerics.boxes import nearby_order
from ...core.numerics.neighbors import nearest_neighbors
from ...core.values import Clusters, Embedding
from ..plugin import Cost
from ..registry import register
from ..shared.graphs import leiden_labels

_CACHED_CELLS = 8000


@register(
    "clusters",
    name="leiden",
    version=3,
    libraries=("igraph",),
    cites="Traag et al. 2019, Sci Rep 9:5233",
    cost=Cost(cells=0.025),
)
@dataclass(frozen=True, kw_only=True)
class Leiden:
    """Groups of cells that are densely linked in the nearest-neighbour graph."""

    resolution: Annotated[float, Gt(0)] = 1.0
    n_neighbors: Annotated[int, Ge(2)] = 15

    def run(self, embedding: Embedding, *, rng: np.random.Generator) -> Clusters:
        n = embedding.n_cells
        # A large graph outgrows the cache, unless near cells have near numbers.
        order = nearby_order(embedding.values) if n > _CACHED_CELLS else np.arange(n)
        k = capped("n_neighbors", self.n_neighbors, n - 1)
        index, _ = nearest_neighbors(embedding.values[order], k)
        edges = np.column_stack([np.repeat(np.arange(n), index.shape[1]), index.ravel()])
        labels = leiden_labels(n, edges, rng, resolution=self.resolution, directed=True)
        return Clusters(labels[np.argsort(order)], cells=embedding.cells)
