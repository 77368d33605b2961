"""Principal components as an embedding."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge

from ...core.errors import capped
from ...core.values import Components, Embedding
from ..plugin import Cost
from ..registry import register


@register("reduce", name="pca", version=1, random=False, cost=Cost(cells=0.005))
@dataclass(frozen=True, kw_only=True)
class PCA:
    """The leading principal components: a linear view that keeps large distances."""

    n_components: Annotated[int, Ge(1)] = 30

    def run(self, components: Components, *, rng: np.random.Generator) -> Embedding:
        k = capped("n_components", self.n_components, components.values.shape[1])
        return Embedding(components.values[:, :k], cells=components.cells)
