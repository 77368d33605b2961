"""Sparse matrices of cells × genes, handled a block of rows at a time so that memory stays flat."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_ENTRIES = 4_000_000
_ROW_MULTIPLE = 64


def to_sparse(matrix: Any) -> csr_array:
    """Any matrix as float32 CSR."""
    if scipy.sparse.issparse(matrix):
        return scipy.sparse.csr_array(matrix, dtype=np.float32)
    dense = np.asarray(matrix, dtype=np.float32)
    # SciPy's own conversion goes through two int64 coordinate arrays, at four times the memory.
    present = dense != 0
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)[present]
    starts = np.append(0, present.sum(axis=1).cumsum())
    return _from_parts(dense[present], columns, starts, dense.shape)


def row_slices(shape: tuple[int, int]) -> Iterator[slice]:
    """Runs of rows that take a few megabytes when they are made dense."""
    step = _ROW_MULTIPLE * max(1, _BLOCK_ENTRIES // (_ROW_MULTIPLE * max(shape[1], 1)))
    return (slice(start, start + step) for start in range(0, max(shape[0], 1), step))


def row_view(matrix: csr_array, rows: slice) -> csr_array:
    """These rows, without the copy that slicing makes."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    own = slice(starts[0], starts[-1])
    view = scipy.sparse.csr_array((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype)
    view.data, view.indices, view.indptr = matrix.data[own], matrix.indices[own], starts - starts[0]
    return view


def row_blocks(matrix: csr_array) -> Iterator[csr_array]:
    """Views of all rows, in order."""
    return (row_view(matrix, rows) for rows in row_slices(matrix.shape))


def with_data(matrix: csr_array, data: np.ndarray) -> csr_array:
    """The same entries with other values. The positions are shared."""
    return scipy.sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def stack_rows(blocks: Iterable[csr_array]) -> csr_array:
    """Join blocks as they come, so that they never exist beside their whole."""
    data, columns, lengths = np.empty(0, np.float32), np.empty(0, np.int32), []
    for block in blocks:
        filled = len(data)
        for whole, part in ((data, block.data), (columns, block.indices)):
            whole.resize(filled + block.nnz, refcheck=False)
            whole[filled:] = part
        lengths.append(np.diff(block.indptr))
    starts = np.append(0, np.concatenate(lengths).cumsum(dtype=np.int64))
    return _from_parts(data, columns, starts, (len(starts) - 1, block.shape[1]))


def _from_parts(data: np.ndarray, columns: np.ndarray, starts: np.ndarray, shape: Any) -> csr_array:
    starts = starts.astype(scipy.sparse.get_index_dtype(maxval=starts[-1]))
    return scipy.sparse.csr_array((data, columns, starts), shape=shape)
