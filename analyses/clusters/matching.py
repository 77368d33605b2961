"""How one clustering fares in others. Cells labelled −1 on either side are left out."""

import numpy as np
import pandas as pd

from ..partitions import overlaps
from .partitions import Partitions

_NOTABLE = 0.05  # Convention: the share of a cluster's cells and votes that it must lose to one.


def best_matches(labels: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cluster of `labels` (−1 is none), its best in `other` and their Jaccard index."""
    both = overlaps(labels, other)
    sizes = np.bincount(other[(labels >= 0) & (other >= 0)], minlength=both.shape[1])
    jaccard = both / np.maximum(both.sum(axis=1, keepdims=True) + sizes - both, 1)
    return jaccard.argmax(axis=1), jaccard.max(axis=1)


def merged(other: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`other` at the granularity of `labels`: each cluster joins the one with most of its cells."""
    table = overlaps(other, labels)
    return np.append(np.where(table.any(axis=1), table.argmax(axis=1), -1), -1)[other]


def stability(labels: np.ndarray, partitions: Partitions) -> np.ndarray:
    """Each cluster's mean Jaccard index with its best match in a partition (Hennig 2007)."""
    indices = [best_matches(labels, each)[1] for each in partitions.labels]
    present = [overlaps(labels, each).any(axis=1) for each in partitions.labels]
    return _mean(np.array(indices), np.array(present), partitions.votes)


def distinctness(labels: np.ndarray, partitions: Partitions) -> pd.DataFrame:
    """Per cluster: how `distinct` it stays however it is subdivided, and what it `merges_with`.

    That is its mean Jaccard index with all the clusters of a partition that are mostly it. The
    cluster that it loses most cells to or takes most from is −1 if there is hardly any.
    """
    k = labels.max() + 1
    indices, present, traded = [], [], np.zeros((k, k))
    for each, vote in zip(
        partitions.labels, partitions.votes / partitions.votes.sum(), strict=True
    ):
        table = overlaps(labels, merged(each, labels), k)
        union = np.maximum(table.sum(axis=0) + table.sum(axis=1) - table.diagonal(), 1)
        indices.append(table.diagonal() / union)
        present.append(table.any(axis=1))
        traded += vote * (table + table.T) / union[:, None]
    np.fill_diagonal(traded, 0)
    return pd.DataFrame(
        {
            "distinct": _mean(np.array(indices), np.array(present), partitions.votes),
            "merges_with": np.where(traded.max(axis=1) >= _NOTABLE, traded.argmax(axis=1), -1),
        }
    )


def confidence(labels: np.ndarray, partitions: Partitions) -> np.ndarray:
    """Per cell, the share of votes that put it in a cluster which is mostly its own."""
    agreeing, present = np.zeros((2, len(labels)))
    for each, vote in zip(partitions.labels, partitions.votes, strict=True):
        agreeing += vote * (merged(each, labels) == labels)
        present += vote * (each >= 0)
    return agreeing / np.maximum(present, 1e-30)


def _mean(values: np.ndarray, present: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Over the partitions that have any of a cluster's cells; NaN if none has."""
    weights = votes @ present
    return votes @ (values * present) / np.where(weights > 0, weights, np.nan)
