"""Leiden clustering (Traag et al. 2019), by igraph."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt

from ...core.errors import capped
from ...core.numerics.neighbors import nearest_neighbors
from ...core.values import Clusters, Embedding
from ..interface import Cost
from ..registry import register
from ..shared.graphs import leiden_labels


@register(
    "clusters",
    name="leiden",
    version=1,
    libraries=("igraph",),
    cites="Traag et al. 2019, Sci Rep 9:5233",
    cost=Cost(cells=0.02, cell_pairs=0.005),
)
@dataclass(frozen=True, kw_only=True)
class Leiden:
    """Groups of cells that are densely linked in the nearest-neighbour graph."""

    resolution: Annotated[float, Gt(0)] = 1.0
    n_neighbors: Annotated[int, Ge(2)] = 15

    def run(self, embedding: Embedding, *, rng: np.random.Generator) -> Clusters:
        n = embedding.n_cells
        index, _ = nearest_neighbors(
            embedding.values, capped("n_neighbors", self.n_neighbors, n - 1)
        )
        edges = np.column_stack([np.repeat(np.arange(n), index.shape[1]), index.ravel()])
        labels = leiden_labels(n, edges, rng, resolution=self.resolution, directed=True)
        return Clusters(labels, cells=embedding.cells)
