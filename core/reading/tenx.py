"""Cell Ranger's outputs, and the folders that other aligners write in its layout."""

from pathlib import Path

import anndata
import h5py
import pandas as pd
import scipy

from ..errors import InputError, listing
from .features import other_modalities

_NOT_RNA = ("Antibody Capture", "CRISPR Guide Capture", "Multiplexing Capture", "Peaks")


def size_of_10x_h5(file: h5py.File) -> int:
    """Its number of barcodes."""
    groups = (group for group in file.values() if isinstance(group, h5py.Group))
    return max((len(group["barcodes"]) for group in groups if "barcodes" in group), default=0)


def read_10x_h5(path: Path) -> anndata.AnnData:
    """The gene expression in a 10x HDF5 file."""
    import scanpy

    adata = scanpy.read_10x_h5(path, gex_only=False)
    return _expression_of(adata, adata.var.get("feature_types"))


def size_of_10x_folder(path: Path) -> int:
    """Its number of barcodes."""
    return scipy.io.mminfo(_matrix_file(path))[1]


def read_10x_folder(path: Path) -> anndata.AnnData:
    """A folder, or one .mtx file in it. Each file may be gzipped and share a prefix."""
    matrix = _matrix_file(path)
    prefix = matrix.name.partition("matrix")[0] if "matrix" in matrix.name else ""
    barcodes, features = (
        pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
        for file in (
            _only(matrix.parent, prefix, "barcodes.tsv"),
            _only(matrix.parent, prefix, "features.tsv", "genes.tsv"),
        )
    )
    counts = scipy.sparse.csr_matrix(scipy.io.mmread(matrix).T)
    if counts.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{matrix.name} has {counts.shape[1]} rows and {counts.shape[0]} columns, but the "
            f"folder lists {len(features)} genes and {len(barcodes)} barcodes. "
            "Use the three files of one run, without header lines in the two lists."
        )
    adata = anndata.AnnData(counts)
    adata.obs_names = barcodes[0].to_list()
    adata.var_names = features[min(1, features.shape[1] - 1)].to_list()
    return _expression_of(adata, features.get(2))


def _expression_of(adata: anndata.AnnData, kinds: pd.Series | None) -> anndata.AnnData:
    if kinds is None:
        return adata
    if kinds.isin(_NOT_RNA).all():
        raise InputError(
            f"The input has no gene expression, only {listing(kinds.unique())}. "
            "Give the matrix of the RNA library."
        )
    other = other_modalities(kinds)
    return adata[:, ~other].copy() if other.any() else adata


def _matrix_file(path: Path) -> Path:
    return _only(path, "", ".mtx") if path.is_dir() else path


def _only(folder: Path, prefix: str, *endings: str) -> Path:
    found = {
        file.name.removesuffix(".gz"): file
        for file in sorted(folder.iterdir())
        if file.name.startswith(prefix)
        and not file.name.startswith(".")
        and file.name.lower().removesuffix(".gz").endswith(endings)
    }
    if len(found) != 1:
        raise InputError(
            f"{folder} should hold one {' or '.join(endings)} file, and holds: {listing(found)}. "
            "Give the folder with the matrix, barcodes and features, or the .mtx file itself."
        )
    return next(iter(found.values()))
