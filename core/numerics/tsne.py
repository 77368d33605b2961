"""t-SNE in two or three dimensions (van der Maaten & Hinton 2008)."""

import numpy as np
import scipy

from ..errors import capped, note
from . import VECTORISE
from .boxes import box_order
from .compiling import compiled
from .neighbors import nearest_neighbors, neighbor_matrix, renumbered
from .repulsion import repel, repel_by_tree

EXACT_MAX_CELLS = 3000
EARLY_ITERATIONS = 250
_EXAGGERATION = 12
_BOX_SIZE = 32
_BOXES_LAST = 10  # iterations. Stale boxes only cost time, since their bounds are kept current.


def tsne_layout(
    points: np.ndarray,
    *,
    n_components: int,
    perplexity: int,
    n_iter: int,
    from_leading: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Lay out points, starting from their leading columns or at random."""
    n = len(points)
    joint = affinities(points, capped("perplexity", perplexity, (n - 1) // 3))
    layout = rng.normal(0, 1e-4, (n, n_components))
    if from_leading:
        leading = points[:, :n_components]
        layout /= 100
        layout[:, : leading.shape[1]] += 1e-4 * leading / (leading[:, 0].std() or 1)
    if n > EXACT_MAX_CELLS:
        note(f"over {EXACT_MAX_CELLS:,} cells: repulsion is by Barnes and Hut's method")
        order, joint = renumbered(joint)
        layout = layout[order]
    sources, push = np.ones((4, n), np.float32), np.empty((3, n), np.float32)
    columns, everyone = sources[:n_components], np.arange(n)
    columns[:] = layout.T
    graph = joint.indptr.astype(np.uint32), joint.indices.astype(np.uint32), joint.data.astype("f4")
    velocity, gain = np.zeros(columns.shape), np.ones(columns.shape)
    rate = max(200.0, n / _EXAGGERATION)
    for iteration in range(n_iter):
        if n <= EXACT_MAX_CELLS:
            total = repel(columns, everyone, sources, n, push)
        else:
            if not iteration % _BOXES_LAST:
                boxes = box_order(columns.T, _BOX_SIZE)
            total = repel_by_tree(columns, boxes, push)
        # The total includes each point with itself.
        _step(columns, *graph, push, total - n, velocity, gain, iteration < EARLY_ITERATIONS, rate)
    return columns.T if n <= EXACT_MAX_CELLS else columns.T[np.argsort(order)]


def affinities(points: np.ndarray, perplexity: int) -> scipy.sparse.csr_array:
    """Joint probabilities over each point's 3 × perplexity nearest neighbours."""
    index, distance = nearest_neighbors(points, 3 * perplexity + 1)
    excess = distance[:, 1:] ** 2 - distance[:, 1:2] ** 2
    excess = (excess / np.maximum(excess.mean(axis=1, keepdims=True), 1e-300)).astype(np.float32)
    low, high = (np.full((len(index), 1), bound, dtype=np.float32) for bound in (1e-3, 1e6))
    for _ in range(20):
        precision = np.sqrt(low * high)
        weights = np.exp(-np.minimum(precision * excess, 50))
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + precision * (weights * excess).sum(axis=1, keepdims=True) / total
        too_flat = entropy > np.log(perplexity)
        low, high = np.where(too_flat, precision, low), np.where(too_flat, high, precision)
    conditional = neighbor_matrix(index[:, 1:], (weights / total).astype(np.float64))
    return ((conditional + conditional.T) / (2 * len(index))).tocsr()


@compiled(fastmath=VECTORISE, error_model="numpy")
def _step(
    layout: np.ndarray,
    starts: np.ndarray,
    neighbors: np.ndarray,
    joint: np.ndarray,
    push: np.ndarray,
    normaliser: float,
    velocity: np.ndarray,
    gain: np.ndarray,
    early: bool,
    rate: float,
) -> None:
    """Add the attraction between neighbours, and move with momentum and adaptive gains."""
    d, n = layout.shape
    x, y, z = layout[0], layout[1], layout[-1]
    zero, one, pull = np.float32(0), np.float32(1), np.empty((3, n), np.float32)
    for i in range(n):
        xi, yi, zi = x[i], y[i], z[i]
        fx = fy = fz = zero
        for entry in range(starts[i], starts[i + 1]):
            other = neighbors[entry]
            dx, dy, dz = xi - x[other], yi - y[other], zi - z[other] if d == 3 else zero
            q = joint[entry] / (one + dx * dx + dy * dy + dz * dz)
            fx, fy, fz = fx + q * dx, fy + q * dy, fz + q * dz
        pull[0, i], pull[1, i], pull[2, i] = fx, fy, fz
    exaggeration, momentum = (_EXAGGERATION, 0.5) if early else (1, 0.8)
    for axis in range(d):
        mean = 0.0
        for i in range(n):
            gradient = exaggeration * pull[axis, i] - push[axis, i] / normaliser
            same_way = gradient * velocity[axis, i] < 0
            gain[axis, i] = gain[axis, i] + 0.2 if same_way else max(gain[axis, i] * 0.8, 0.01)
            velocity[axis, i] = momentum * velocity[axis, i] - rate * gain[axis, i] * gradient
            layout[axis, i] += velocity[axis, i]
            mean += layout[axis, i] / n
        for i in range(n):
            layout[axis, i] -= mean
