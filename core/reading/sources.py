"""Choosing a reader for a path."""

import gzip
import shutil
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import anndata
import h5py
import pandas as pd

from ..errors import AnalysisNote, InputError
from .count_tables import read_count_table, read_parquet_table
from .loom import read_loom
from .tenx import read_10x_folder, read_10x_h5, size_of_10x_folder, size_of_10x_h5

_FORMATS = "an .h5ad, .loom or .parquet file, a 10x folder or .h5 file, or a delimited table"
_FROM_R = (
    "In R, write its counts as a 10x folder (DropletUtils::write10xCounts, or the recipe in "
    "docs/input.md) and its cell annotations with write.csv. Give that folder, with --obs."
)
_UNREAD = {
    **dict.fromkeys((".rds", ".rda", ".rdata", ".qs", ".h5seurat"), _FROM_R),
    **dict.fromkeys((".xlsx", ".xls"), "Save the sheet as CSV."),
    **dict.fromkeys((".zip", ".tar", ".tgz"), "Unpack it first."),
    ".h5mu": "Write its RNA with mudata.read_h5mu(…)['rna'].write_h5ad(…).",
}
_PARQUET = (".parquet", ".pq")
_BINARY = (".h5ad", ".h5", ".hdf5", ".loom", *_PARQUET)


def read_source(
    path: Path,
    *,
    genes_in: str | None = None,
    known_cells: Collection[str] = (),
    check_cells: Callable[[int], None] = lambda n_cells: None,
) -> anndata.AnnData:
    """Read a file or folder as cells × genes. `known_cells` help to orient a table.

    Where a file states its number of cells, `check_cells` gets that before the rest is read.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the path of {_FORMATS}.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNREAD:
        raise InputError(f"{path.name} is a {suffix} file, which is not read. {_UNREAD[suffix]}")
    try:
        with warnings.catch_warnings():
            # The libraries warn of old layouts and repeated names, both of which are dealt with.
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", AnalysisNote)
            if path.is_dir() or suffix == ".mtx":
                check_cells(size_of_10x_folder(path))
                return read_10x_folder(path)
            if suffix not in _BINARY:
                return read_count_table(path, genes_in=genes_in, known_cells=known_cells)
            with _unpacked(path) as plain:
                if suffix in _PARQUET:
                    return read_parquet_table(plain, genes_in=genes_in, known_cells=known_cells)
                size_of, read = _HDF5_READERS.get(suffix, (size_of_10x_h5, read_10x_h5))
                with h5py.File(plain) as file:
                    check_cells(size_of(file))
                return read(plain)
    except InputError, MemoryError:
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


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """These formats are read by seeking, which a gzip stream does badly."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="scsteady-") as folder:
        plain = Path(folder) / path.stem
        with gzip.open(path) as packed, plain.open("wb") as file:
            shutil.copyfileobj(packed, file)
        yield plain


def _size_of_h5ad(file: h5py.File) -> int:
    matrix = file.get("X")
    if isinstance(matrix, h5py.Dataset):
        return len(matrix)
    return int(matrix.attrs.get("shape", [0])[0]) if matrix else 0


_HDF5_READERS = {
    ".h5ad": (_size_of_h5ad, anndata.read_h5ad),
    ".loom": (lambda file: file["matrix"].shape[1], read_loom),
}
