"""Palantir's fate probabilities: where a walk forward in pseudotime comes to rest."""

import numpy as np
import scipy

from ...core.numerics.neighbors import nearest_neighbors, neighbor_matrix

_OUTLYING = scipy.special.ndtri(0.9999)  # median absolute deviations
_LEAK = 1e-9  # so that a corner which reaches no end leaves the equations solvable


def waypoint_fates(space: np.ndarray, pseudotime: np.ndarray, k: int) -> np.ndarray:
    """Waypoints × terminal states of absorption probabilities. There may be no such state."""
    steps = _forward_walk(space, pseudotime, min(k, len(space)))
    ends = _terminal_states(steps, space, pseudotime)
    is_end = np.isin(np.arange(len(space)), ends)
    moving = steps.multiply(~is_end[:, None] * (1 - _LEAK))
    system = (scipy.sparse.eye_array(len(space)) - moving).tocsc()
    arrived = 1.0 * (np.arange(len(space))[:, None] == ends)
    return scipy.sparse.linalg.splu(system).solve(arrived).clip(0, 1) if len(ends) else arrived


def _forward_walk(space: np.ndarray, pseudotime: np.ndarray, k: int) -> scipy.sparse.csr_array:
    """A step back is allowed only within the waypoint's own neighbourhood."""
    near, distances = nearest_neighbors(space, k)
    widths = np.maximum(distances[:, int(np.clip(k // 3 - 1, 1, 30))], 1e-12)
    weights = np.exp(-(distances**2) / 2 * (widths[:, None] ** -2 + widths[near] ** -2))
    weights *= (pseudotime[near] >= (pseudotime - widths)[:, None]) & (distances > 0)
    totals = weights.sum(axis=1, keepdims=True)
    steps = neighbor_matrix(near, weights / np.where(totals > 0, totals, 1))
    steps.eliminate_zeros()
    return steps


def _terminal_states(
    steps: scipy.sparse.csr_array, space: np.ndarray, pseudotime: np.ndarray
) -> np.ndarray:
    """The extreme waypoints nearest to the latest one of each region where the walk lingers."""
    n = len(space)
    # The walk's long-run distribution from an even start, which also exists where it has several.
    system = (scipy.sparse.eye_array(n) - (1 - _LEAK) * steps.T).tocsc()
    visits = scipy.sparse.linalg.splu(system).solve(np.ones(n))
    usual = np.median(visits)
    often = np.flatnonzero(visits > usual + _OUTLYING * np.median(np.abs(visits - usual)))
    if not len(often):
        return often
    n_regions, region = scipy.sparse.csgraph.connected_components(steps[often][:, often], False)
    latest = [
        often[np.where(region == r, pseudotime[often], -1).argmax()] for r in range(n_regions)
    ]
    extremes = np.union1d(space.argmin(axis=0), space.argmax(axis=0))
    nearest = scipy.spatial.distance.cdist(space[latest], space[extremes]).argmin(axis=1)
    return np.unique(extremes[nearest])
