"""The first principal component as a pseudotime, the baseline of Saelens et al. 2019."""

from dataclasses import dataclass

import numpy as np

from ...core.numerics.linalg import principal_components
from ...core.numerics.ranks import unit_interval
from ...core.trajectory import Trajectory
from ...core.values import Expression
from ..plugin import Cost
from ..registry import register


@register(
    "trajectory",
    name="component1",
    version=1,
    takes=Expression,
    random=False,
    libraries=("scikit-learn",),
    cites="Saelens et al. 2019, Nat Biotechnol 37:547",
    cost=Cost(entries=0.15),
)
@dataclass(frozen=True, kw_only=True)
class Component1:
    """The first principal component of all genes."""

    def run(self, expression: Expression, *, rng: np.random.Generator) -> Trajectory:
        scores = principal_components(expression.values, 1)[:, 0]
        return Trajectory.line(unit_interval(scores), cells=expression.cells)
