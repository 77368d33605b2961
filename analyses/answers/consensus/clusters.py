"""Consensus clusters: cells that most pipelines keep together."""

from dataclasses import dataclass

import numpy as np
import scipy

from ....core.numerics.ranks import labels_by_size

# Tuned: a share of the votes. It is low, as pipelines cut a real group at different places.
_TOGETHER = 0.25
_MAX_LANDMARKS = 2000  # Budget.
_SMALLEST_SHARE, _FEWEST_CELLS = 0.01, 5  # Convention: smaller clusters are dissolved.


@dataclass(frozen=True)
class ClusterConsensus:
    """Labels from 0, largest first, and each cell's confidence from 0 to 1."""

    labels: np.ndarray
    confidence: np.ndarray


def cluster_consensus(partitions: np.ndarray, votes: np.ndarray) -> ClusterConsensus:
    """Average linkage on how often two cells share a cluster, in partitions × cells labels.

    The first cells must be a fair sample: they are linked, and the others join them.
    """
    votes = votes / votes.sum()
    landmarks = partitions[:, :_MAX_LANDMARKS]
    apart = np.zeros((landmarks.shape[1],) * 2, dtype=np.float32)
    for labels, vote in zip(landmarks, votes.astype(np.float32), strict=True):
        apart += vote * (labels[:, None] != labels)
    tree = scipy.cluster.hierarchy.linkage(apart[np.triu_indices(len(apart), 1)], "average")
    seeds = scipy.cluster.hierarchy.fcluster(tree, 1 - _TOGETHER, "distance")
    sizes = np.bincount(seeds)
    large = np.flatnonzero(
        sizes >= min(max(_SMALLEST_SHARE * len(seeds), _FEWEST_CELLS), int(sizes.max()))
    )
    members = (seeds[:, None] == large) / sizes[large]

    # Per cell and cluster: the mean share of votes that put the cell with one of its members.
    together = np.zeros((partitions.shape[1], len(large)))
    for labels, vote in zip(partitions, votes, strict=True):
        shares = np.zeros((labels.max() + 1, len(large)))
        np.add.at(shares, labels[: len(seeds)], members)
        together += vote * shares[labels]
    confidence = together.max(axis=1) / np.maximum(together.sum(axis=1), 1e-30)
    return ClusterConsensus(labels_by_size(together.argmax(axis=1)), confidence)


def best_matches(labels: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cluster of `labels` (−1 is none), its best in `other` and their Jaccard index."""
    k, m, known = labels.max() + 1, other.max() + 1, labels >= 0
    both = np.bincount(labels[known] * m + other[known], minlength=k * m).reshape(k, m)
    jaccard = both / np.maximum(both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both, 1)
    return jaccard.argmax(axis=1), jaccard.max(axis=1)


def stability(labels: np.ndarray, partitions: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Each cluster's mean Jaccard index with its best match in a partition (Hennig 2007)."""
    return np.average([best_matches(labels, each)[1] for each in partitions], axis=0, weights=votes)
