"""Loom files. They are read as plain HDF5, because loompy refuses many that other tools wrote."""

import html
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy

from ..errors import InputError, listing
from ..sparse import row_slices, stack_rows, to_sparse

_CELL_NAMES = ("cellid", "obs_names", "cell_names", "cellname", "barcode", "colnames")
_GENE_NAMES = ("gene", "var_names", "gene_names", "genename", "rownames", "accession", "ensembl_id")


def read_loom(path: Path) -> anndata.AnnData:
    """The matrix and its layers as cells × genes, with the attributes of both."""
    with h5py.File(path) as file:
        return anndata.AnnData(
            _by_cell(file["matrix"]),
            obs=_attributes(file["col_attrs"], _CELL_NAMES, "cell", path.name),
            var=_attributes(file["row_attrs"], _GENE_NAMES, "gene", path.name),
            layers={name: _by_cell(layer) for name, layer in file.get("layers", {}).items()},
        )


def _by_cell(matrix: h5py.Dataset) -> scipy.sparse.csr_matrix:
    blocks = (to_sparse(matrix[:, cells].T) for cells in row_slices(matrix.shape[::-1]))
    return scipy.sparse.csr_matrix(stack_rows(blocks))


def _attributes(group: h5py.Group, keys: tuple[str, ...], kind: str, file: str) -> pd.DataFrame:
    columns = {name: _column(data) for name, data in group.items() if data.ndim == 1}
    spelled = {name.lower(): name for name in columns}
    if (key := next((spelled[key] for key in keys if key in spelled), None)) is None:
        raise InputError(
            f"{file} has no {kind} names: its {kind} attributes are {listing(columns)}. "
            f"Store the names under one of {listing(keys)}."
        )
    names = list(map(str, columns.pop(key)))
    return pd.DataFrame(columns, index=names)


def _column(data: h5py.Dataset) -> np.ndarray | list[str]:
    if not h5py.check_string_dtype(data.dtype):
        return data[:]
    # Loom 2 keeps to ASCII, and writes other characters as XML entities.
    return [html.unescape(text) for text in data.asstr("utf-8")[:]]
