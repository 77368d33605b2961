"""Pseudotime as the first coordinate of Isomap (Tenenbaum et al. 2000)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from scsteady.methods import Embedding, Trajectory, capped, register


@register("trajectory", name="isotime", version=1, random=False, libraries=("scikit-learn",))
@dataclass(frozen=True, kw_only=True)
class Isotime:
    """One line that keeps the distances along the neighbour graph."""

    n_neighbors: Annotated[int, Ge(2)] = 15

    def run(self, embedding: Embedding, *, rng: np.random.Generator) -> Trajectory:
        from sklearn.manifold import Isomap

        k = capped("n_neighbors", self.n_neighbors, embedding.n_cells - 1)
        isomap = Isomap(n_neighbors=k, n_components=1, eigen_solver="dense")
        return Trajectory.line(isomap.fit_transform(embedding.values)[:, 0], cells=embedding.cells)
