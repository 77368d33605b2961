"""UMAP's stochastic gradient descent in two dimensions."""

from functools import cache

import numpy as np
import scipy

from ...core.numerics import VECTORISE
from ...core.numerics.compiling import compiled

_NEGATIVE_SAMPLES = 5
_TABLE_SHIFT = 16  # forces are looked up by a float32's exponent and 7 leading mantissa bits


def umap_layout(
    graph: scipy.sparse.csr_array,
    start: np.ndarray,
    *,
    min_dist: float,
    n_epochs: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Lay out a fuzzy graph. By default there are 500 epochs up to 10,000 cells, then 200."""
    n_epochs = n_epochs or (500 if len(start) <= 10_000 else 200)
    layout = start / (np.abs(start).max() or 1) + rng.normal(0, 1e-5, start.shape)
    layout = 10 * (layout - layout.min(axis=0)) / np.ptp(layout, axis=0)
    layout = np.ascontiguousarray(layout, dtype=np.float32)
    edges = graph.tocoo()
    sampled = edges.data >= edges.data.max() / n_epochs
    _optimise(
        layout,
        np.column_stack(edges.coords)[sampled].astype(np.uint32),
        (edges.data.max() / edges.data[sampled]).astype(np.float32),
        *_force_tables(min_dist),
        n_epochs,
        np.uint64(rng.integers(2**63)),
    )
    return layout


@cache
def _force_tables(min_dist: float) -> tuple[np.ndarray, np.ndarray]:
    """Attraction and repulsion by squared distance. A table spares a `pow` per update."""
    x = np.linspace(0, 3, 300)
    target = np.exp(-np.maximum(x - min_dist, 0))
    (a, b), _ = scipy.optimize.curve_fit(lambda x, a, b: 1 / (1 + a * x ** (2 * b)), x, target)
    bits = (np.arange(0x7F80, dtype=np.uint32) << _TABLE_SHIFT) + (1 << _TABLE_SHIFT - 1)
    squared = np.maximum(bits.view(np.float32).astype(np.float64), 1e-20)
    similarity = 1 / (1 + a * squared**b)
    pull, push = -2 * a * b * squared ** (b - 1) * similarity, 2 * b * similarity / (1e-3 + squared)
    return pull.astype(np.float32), push.astype(np.float32)


@compiled(inline="always")
def _force(table: np.ndarray, dx: np.float32, dy: np.float32) -> tuple[np.float32, np.float32]:
    strength = table[np.float32(dx * dx + dy * dy).view(np.uint32) >> np.uint32(_TABLE_SHIFT)]
    limit = np.float32(4)
    return min(max(strength * dx, -limit), limit), min(max(strength * dy, -limit), limit)


@compiled(fastmath=VECTORISE)
def _optimise(
    layout: np.ndarray,
    edges: np.ndarray,
    period: np.ndarray,
    pull: np.ndarray,
    push: np.ndarray,
    n_epochs: int,
    state: np.uint64,
) -> None:
    n = np.uint64(len(layout))
    due = period.copy()
    active = np.empty(len(edges) + 1, np.uint32)
    for epoch in range(n_epochs):
        rate = np.float32(1 - epoch / n_epochs)
        n_active = 0
        for e in range(len(edges)):  # without a branch, which would be mispredicted
            active[n_active] = e
            n_active += due[e] <= epoch
        for edge in active[:n_active]:
            due[edge] += period[edge]
            i, j = edges[edge, 0], edges[edge, 1]
            x, y = layout[i, 0], layout[i, 1]
            fx, fy = _force(pull, x - layout[j, 0], y - layout[j, 1])
            layout[j, 0] -= rate * fx
            layout[j, 1] -= rate * fy
            # The edge's repulsions are all taken at one position, so the CPU overlaps them.
            for _ in range(_NEGATIVE_SAMPLES):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = ((state >> np.uint64(32)) * n) >> np.uint64(32)
                gx, gy = _force(push, x - layout[other, 0], y - layout[other, 1])
                fx, fy = fx + gx, fy + gy
            layout[i, 0], layout[i, 1] = x + rate * fx, y + rate * fy
