"""Thinning groups of cells that are too large for a quadratic method."""

import numpy as np


def split_clusters(labels: np.ndarray, most: int) -> list[np.ndarray]:
    """Each cluster's cells, dealt into even parts where there are over `most` of them."""
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    parts = [-(-len(cells) // most) for cells in clusters]
    return [cells[i::k] for cells, k in zip(clusters, parts, strict=True) for i in range(k)]


def evenly(n: int, most: int) -> np.ndarray:
    """Up to `most` of `n` positions, evenly spread."""
    return np.arange(n) if n <= most else np.linspace(0, n - 1, most).round().astype(int)
