"""The plainest linear correction."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.batches.design import centre_batches
from ...core.values import Batches, Components
from ..plugin import Cost
from ..registry import register


@register(
    "integrate",
    name="center",
    version=1,
    needs=("batch",),
    random=False,
    centres=True,
    cost=Cost(cells=0.002),
)
@dataclass(frozen=True, kw_only=True)
class Center:
    """Centre each gene in each batch. That is right only if the batches have one make-up."""

    def run(
        self, components: Components, *, rng: np.random.Generator, batch: Batches
    ) -> Components:
        # A pipeline has centred the genes already. `tl.run_method` may be given any components.
        return replace(components, values=centre_batches(components.values.copy(), batch))
