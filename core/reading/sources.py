"""Choosing a reader for a path."""

import warnings
from collections.abc import Collection
from pathlib import Path

import anndata
import pandas as pd

from ..errors import InputError
from .count_tables import read_count_table
from .tenx import read_10x_folder, read_10x_h5

_FORMATS = "an .h5ad file, a 10x folder or .h5 file, or a delimited table of counts"
_FROM_R = "Export it from R as .h5ad, or as a 10x folder."
_UNREAD = {
    ".rds": _FROM_R,
    ".rdata": _FROM_R,
    ".h5seurat": _FROM_R,
    ".xlsx": "Save the sheet as CSV.",
    ".xls": "Save the sheet as CSV.",
    ".loom": "Convert it with anndata.io.read_loom(…).write_h5ad(…).",
    ".parquet": "Convert it with pandas.read_parquet(…).to_csv(…).",
    ".zip": "Unpack it first.",
    ".tar": "Unpack it first.",
}


def read_source(
    path: Path, *, genes_in: str | None = None, known_cells: Collection[str] = ()
) -> anndata.AnnData:
    """Read a file or folder as cells × genes. `known_cells` help to orient a table."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the path of {_FORMATS}.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNREAD:
        raise InputError(f"{path.name} is a {suffix} file, which is not read. {_UNREAD[suffix]}")
    try:
        with warnings.catch_warnings():
            # About old layouts and repeated names, both of which are dealt with.
            warnings.simplefilter("ignore")
            if path.is_dir() or suffix == ".mtx":
                return read_10x_folder(path)
            if suffix == ".h5ad":
                return anndata.read_h5ad(path)
            if suffix in (".h5", ".hdf5"):
                return read_10x_h5(path)
            return read_count_table(path, genes_in=genes_in, known_cells=known_cells)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the readers raise many types for a damaged file
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is complete, and that it is {_FORMATS}."
        ) from error


def unique_names(names: pd.Index) -> pd.Index:
    """Names as text, with -1, -2, … added to repeats."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return anndata.utils.make_index_unique(pd.Index(list(map(str, names)), dtype=object))
