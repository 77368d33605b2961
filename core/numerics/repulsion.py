"""t-SNE's repulsion between all pairs of points: exact, or through a tree."""

import numpy as np

from . import VECTORISE
from .compiling import compiled

_OPENING = 0.5  # Barnes and Hut's θ, taken from the nearest point of a whole box
_SMOOTH = 0.04  # the kernel is nearly flat within this squared distance


@compiled(fastmath=VECTORISE, error_model="numpy", inline="always")
def repel(
    layout: np.ndarray, targets: np.ndarray, sources: np.ndarray, n_sources: int, push: np.ndarray
) -> float:
    """Set the `push` of weighted sources (rows x, y, z, mass) on these points of the layout.

    Returns the sum of the kernel over all the pairs.
    """
    d, normaliser = len(layout), 0.0
    x, y, z, mass = sources[0], sources[1], sources[2], sources[3]
    zero, one = np.float32(0), np.float32(1)
    for i in targets:
        if i >= layout.shape[1]:
            continue
        xi, yi, zi = layout[0, i], layout[1, i], layout[-1, i]
        fx = fy = fz = total = zero
        if d == 2:  # the hot loop, spelled out so that it carries no third axis
            for j in range(n_sources):
                dx, dy = xi - x[j], yi - y[j]
                q = one / (one + dx * dx + dy * dy)
                w = mass[j] * q
                total, fx, fy = total + w, fx + w * q * dx, fy + w * q * dy
        else:
            for j in range(n_sources):
                dx, dy, dz = xi - x[j], yi - y[j], zi - z[j]
                q = one / (one + dx * dx + dy * dy + dz * dz)
                w = mass[j] * q
                total, fx, fy, fz = total + w, fx + w * q * dx, fy + w * q * dy, fz + w * q * dz
        normaliser += float(total)
        push[0, i], push[1, i], push[2, i] = fx, fy, fz
    return normaliser


@compiled(fastmath=VECTORISE, error_model="numpy")
def repel_by_tree(layout: np.ndarray, boxes: np.ndarray, push: np.ndarray) -> float:
    """`repel` for all points, with each far group as one mass. A box's points share one list."""
    (d, n), (n_boxes, size) = layout.shape, boxes.shape
    # Node v has the children 2v and 2v + 1, and box b is node n_boxes + b.
    centre = np.zeros((2 * n_boxes, 4), np.float32)
    low = np.full((2 * n_boxes, 3), np.inf, np.float32)
    high, points = -low, np.zeros((4, n_boxes * size), np.float32)
    for box in range(n_boxes):
        node = n_boxes + box
        for slot in range(size):
            i, mass = boxes[box, slot] % n, np.float32(boxes[box, slot] < n)
            points[3, box * size + slot] = mass
            centre[node, 3] += mass
            for axis in range(d):
                value = points[axis, box * size + slot] = layout[axis, i]
                centre[node, axis] += mass * value
                low[node, axis], high[node, axis] = (
                    min(low[node, axis], value),
                    max(high[node, axis], value),
                )
    reach = np.zeros(2 * n_boxes, np.float32)
    for node in range(2 * n_boxes - 1, 0, -1):
        for axis in range(4):
            centre[node // 2, axis] += centre[node, axis]
        for axis in range(d):
            centre[node, axis] /= max(centre[node, 3], 1)
            low[node // 2, axis] = min(low[node // 2, axis], low[node, axis])
            high[node // 2, axis] = max(high[node // 2, axis], high[node, axis])
            reach[node] = max(reach[node], ((high[node, axis] - low[node, axis]) / _OPENING) ** 2)

    sources, normaliser = np.zeros((4, n_boxes * size + 32), np.float32), 0.0
    for box in range(n_boxes):
        own, node, filled = n_boxes + box, 1, 0
        while node:
            gap = np.float32(_SMOOTH)
            for axis in range(d):
                place = centre[node, axis]
                gap += max(low[own, axis] - place, place - high[own, axis], np.float32(0)) ** 2
            if gap > reach[node]:
                for axis in range(4):
                    sources[axis, filled] = centre[node, axis]
                filled += 1
            elif node >= n_boxes:
                for axis in range(4):
                    to, start = sources[axis, filled:], points[axis, (node - n_boxes) * size :]
                    for slot in range(size):
                        to[slot] = start[slot]
                filled += size
            else:
                node *= 2
                continue
            while node & 1:
                node >>= 1
            node += node > 0
        while filled % 16:  # whole vectors
            sources[3, filled] = 0
            filled += 1
        normaliser += repel(layout, boxes[box], sources, filled, push)
    return normaliser
