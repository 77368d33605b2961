"""Choosing genes while counts are still sparse."""

import numpy as np
import scipy

from ..sparse import with_data
from .products import row_sums


def sparse_logs(counts: scipy.sparse.csr_array, depth: float) -> scipy.sparse.csr_array:
    """log(1 + counts), with every cell scaled to a total of `depth`."""
    factors = (depth / np.maximum(row_sums(counts.data, counts.indptr), 1e-30)).astype(np.float32)
    return scaled_logs(counts, factors)


def scaled_logs(counts: scipy.sparse.csr_array, factors: np.ndarray) -> scipy.sparse.csr_array:
    """log(1 + counts), with each cell multiplied by its factor."""
    return with_data(counts, np.log1p(counts.data * np.repeat(factors, np.diff(counts.indptr))))


def median_depth(counts: scipy.sparse.csr_array) -> float:
    """The median total of a cell."""
    return float(np.median(row_sums(counts.data, counts.indptr)))


def variable_genes(counts: scipy.sparse.csr_array, most: int) -> np.ndarray:
    """Positions, in order, of up to `most` genes whose log expression varies most."""
    logs = sparse_logs(counts, median_depth(counts))
    n, n_genes = counts.shape
    mean, square = (np.bincount(logs.indices, logs.data**p, n_genes) / n for p in (1, 2))
    ranked = np.argsort(mean**2 - square, kind="stable")[:most]
    return np.sort(ranked[mean[ranked] > 0])
