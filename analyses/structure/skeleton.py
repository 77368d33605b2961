"""A coarse tree through points."""

from dataclasses import dataclass

import numpy as np

from ...core.numerics.kmeans import best_kmeans
from ...core.numerics.spanning_tree import spanning_tree


@dataclass(frozen=True)
class Skeleton:
    """k-means clusters, their centres and the minimum spanning tree of those."""

    labels: np.ndarray
    centres: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(
        cls, points: np.ndarray, k: int, rng: np.random.Generator, n_starts: int = 3
    ) -> Skeleton:
        single = points.astype(np.float32)
        if len(np.unique(single[:, 0])) < k:  # comparing whole rows is slow
            k = min(k, len(np.unique(single, axis=0)))
        found, _ = best_kmeans(points, k, n_starts=n_starts, rng=rng)
        labels = np.unique(found, return_inverse=True)[1]
        centres = cluster_means(points, labels)
        return cls(labels, centres, spanning_tree(centres))


def cluster_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each label from 0."""
    return np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
