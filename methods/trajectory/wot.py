"""Waddington-OT (Schiebinger et al. 2019)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
import scipy
from annotated_types import Ge, Gt

from ...core.errors import AnalysisError, note
from ...core.hashing import scrambled_order
from ...core.numerics.linalg import principal_components
from ...core.values import Components, Groups, Transport
from ..interface import Cost
from ..registry import register

_MAX_ITERATIONS = 20_000
_TOLERANCE = 1e-7


@register(
    "trajectory",
    name="wot",
    version=1,
    takes=Components,
    gives=Transport,
    needs=("time",),
    random=False,
    cites="Schiebinger et al. 2019, Cell 176:928",
    cost=Cost(cells=0.1, cell_pairs=0.02),
)
@dataclass(frozen=True, kw_only=True)
class WOT:
    """Each cell's likely descendants at the next time point, by optimal transport."""

    epsilon: Annotated[float, Gt(0)] = 0.05
    lambda1: Annotated[float, Gt(0)] = 1.0
    lambda2: Annotated[float, Gt(0)] = 50.0
    local_pcs: Annotated[int, Ge(1)] = 30
    n_rows: Annotated[int, Ge(1)] = 100  # kept of each map, the same cells in every pipeline

    def run(self, components: Components, *, rng: np.random.Generator, time: Groups) -> Transport:
        days = [np.flatnonzero(time.labels == day) for day in np.unique(time.labels) if day >= 0]
        if len(days) < 2:
            raise AnalysisError("optimal transport needs cells from at least two time points")
        width = max(map(len, days[1:]))
        sources, rows, growth = [], [], np.full(components.n_cells, np.nan)
        for early, late in pairwise(days):
            points = components.values[np.concatenate([early, late])].astype(np.float64)
            if min(points.shape) > self.local_pcs:
                points = principal_components(points, self.local_pcs)
            cost = scipy.spatial.distance.cdist(*np.split(points, [len(early)]), "sqeuclidean")
            log_map = self.log_map(cost / (np.median(cost) or 1))
            log_mass = scipy.special.logsumexp(log_map, axis=1)
            growth[early] = np.exp(log_mass)
            kept = np.sort(scrambled_order(components.cells[early])[: self.n_rows])
            sources.append(early[kept])
            padding = ((0, 0), (0, width - len(late)))
            rows.append(
                np.pad(log_map[kept] - log_mass[kept, None], padding, constant_values=np.nan)
            )
        return Transport(
            np.concatenate(sources),
            np.vstack(rows),
            growth,
            time.labels,
            time.names,
            cells=components.cells,
        )

    def log_map(self, cost: np.ndarray) -> np.ndarray:
        """The logarithm of the unbalanced entropic transport map, with all growth rates 1."""
        n_early, n_late = cost.shape
        log_kernel = -cost / self.epsilon
        slack1, slack2 = self.epsilon / self.lambda1, self.epsilon / self.lambda2
        u, v = np.zeros(n_early), np.zeros(n_late)
        for _ in range(_MAX_ITERATIONS // 100):
            # The kernel absorbs the potentials so far, and is shifted so that no row or column
            # underflows. Between absorptions an iteration is two matrix–vector products.
            u0 = -(log_kernel + v).max(axis=1)
            v0 = -(log_kernel + u0[:, None]).max(axis=0)
            kernel = np.exp(np.maximum(log_kernel + u0[:, None] + v0, -300))
            for _ in range(100):
                previous = v
                u = (u0 - _log_mean(kernel, v - v0)) / (1 + slack1)
                v = (v0 - _log_mean(kernel.T, u - u0)) / (1 + slack2)
                # Plain scaling creeps along the shift (u + s, v − s); its optimum is known.
                shift = _log_mean(None, -slack1 * u) - _log_mean(None, -slack2 * v)
                u, v = u + shift / (slack1 + slack2), v - shift / (slack1 + slack2)
                if np.abs(v - previous).max() < _TOLERANCE:
                    return log_kernel + u[:, None] + v - np.log(n_late)
                if np.ptp(v - v0) > 100:
                    break
        note("the transport solver stopped before it converged")
        return log_kernel + u[:, None] + v - np.log(n_late)


def _log_mean(kernel: np.ndarray | None, logs: np.ndarray) -> np.ndarray:
    """log of the mean of exp(logs), weighted by each row of `kernel` if there is one."""
    top = logs.max()
    terms = np.exp(logs - top)
    return np.log((terms.sum() if kernel is None else kernel @ terms) / len(logs)) + top
