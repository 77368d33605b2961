"""The user's own embedding as a reduction."""

from dataclasses import dataclass

import numpy as np

from ...core.values import Counts, Embedding
from ..plugin import Cost
from ..registry import register


@register(
    "reduce",
    name="own",
    version=1,
    takes=Counts,
    needs=("embedding",),
    random=False,
    takes_normalised=True,
    cost=Cost(dense=0),
)
@dataclass(frozen=True, kw_only=True)
class OwnEmbedding:
    """The embedding that --embedding names, as it is."""

    def run(self, counts: Counts, *, rng: np.random.Generator, embedding: Embedding) -> Embedding:
        return embedding
