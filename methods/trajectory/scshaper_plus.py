"""scShaper+ as a plug-in."""

from dataclasses import asdict, dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from ...core.numerics.tsne import EXACT_MAX_CELLS
from ...core.trajectory import Trajectory
from ...core.values import Counts
from ...shaper.plus import MAX_CELLS, MAX_GENES, order_counts
from ..interface import Cost
from ..registry import register


@register(
    "trajectory",
    name="scshaper_plus",
    version=1,
    takes=Counts,
    takes_normalised=True,
    libraries=("scikit-misc", "scikit-learn"),
    cost=Cost(cells=0.6, entries=0.8, cell_pairs=0.1, pairs_up_to=MAX_CELLS),
)
@dataclass(frozen=True, kw_only=True)
class ScShaperPlus:
    """One line from counts: a consensus of scShaper's and diffusion's orderings of their signal."""

    max_cells: Annotated[int, Ge(100), Le(EXACT_MAX_CELLS)] = MAX_CELLS
    max_genes: Annotated[int, Ge(10)] = MAX_GENES

    def run(self, counts: Counts, *, rng: np.random.Generator) -> Trajectory:
        result = order_counts(counts, **asdict(self), rng=rng)
        return Trajectory.line(
            result.pseudotime, cells=counts.cells, uncertainty=result.uncertainty
        )
