"""Ranks and standardised rows, the two halves of Spearman's correlation."""

from itertools import pairwise

import numpy as np
import scipy

from ..sparse import with_data


def average_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1 of a vector; tied values share their mean rank."""
    order = np.argsort(values)
    ordered = values[order]
    bounds = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
    ranks = np.empty(len(values))
    if len(values):
        ranks[order] = np.repeat((bounds[:-1] + bounds[1:] + 1) / 2, np.diff(bounds))
    return ranks


def labels_by_size(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 renumbered without gaps, the largest group first."""
    return size_ranks(labels)[labels]


def size_ranks(labels: np.ndarray) -> np.ndarray:
    """For each label from 0, the place of its group when the largest comes first."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))


def unit_interval(values: np.ndarray) -> np.ndarray:
    """Values scaled to run from 0 to 1. NaN stays, and a constant becomes 0."""
    shifted = values - np.fmin.reduce(values)
    return shifted / (np.fmax.reduce(shifted) or 1)


def unit_lengths(rows: np.ndarray) -> np.ndarray:
    """A copy with each row scaled to length 1, unless it is all zeros."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to length 1, in place. A constant row becomes zeros."""
    rows -= rows.mean(axis=1, keepdims=True, dtype=np.float64).astype(rows.dtype)
    length = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    rows /= np.where(length > 0, length, 1)
    return rows


def unit_ranks(counts: scipy.sparse.csr_array, dtype: type = np.float32) -> np.ndarray:
    """Ranks within each row of a non-negative matrix, centred and of length 1.

    The product of two such rows is their Spearman correlation.
    """
    return unit_rows(sparse_ranks(counts).toarray().astype(dtype, copy=False))


def sparse_ranks(counts: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Ranks within each row of a non-negative matrix, shifted so that its tied zeros stay 0."""
    ranks = np.empty(counts.nnz, dtype=np.float32)
    for start, stop in pairwise(counts.indptr.tolist()):
        n_zeros = counts.shape[1] - (stop - start)
        ranks[start:stop] = average_ranks(counts.data[start:stop]) + (n_zeros - 1) / 2
    return with_data(counts, ranks)
