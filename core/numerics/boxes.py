"""Sorting points into boxes, by halving them again and again."""

import numpy as np


def box_order(points: np.ndarray, most: int) -> np.ndarray:
    """Boxes × slots positions of points, with at most `most` slots and a power of two of boxes.

    Neighbouring rows are the leaves of a k-d tree. A position p ≥ n pads, beside point p − n.
    """
    n = len(points)
    depth = max(0, int(np.ceil(np.log2(n / most))))
    order = np.arange(-(-n // 2**depth) * 2**depth)[None]
    columns = np.ascontiguousarray(points.T).take(order[0], axis=1, mode="wrap")
    for _ in range(depth):
        placed = columns.take(order, axis=1)
        # A few points of a box are enough to show its longest side.
        widest = np.ptp(placed[:, :, :: 1 + order.shape[1] // 64], axis=2).argmax(axis=0)
        halves = np.argpartition(placed[widest, np.arange(len(order))], order.shape[1] // 2, axis=1)
        order = np.take_along_axis(order, halves, axis=1).reshape(2 * len(order), -1)
    return order


def nearby_order(points: np.ndarray) -> np.ndarray:
    """An order in which near points mostly follow each other, which keeps work in the cache."""
    order = box_order(points, 16).ravel()
    return order[order < len(points)]
