"""Cell Ranger's outputs, and the folders that other aligners write in its layout."""

from pathlib import Path

import anndata
import pandas as pd
import scipy

from ..errors import InputError, listing

_EXPRESSION = "Gene Expression"


def read_10x_h5(path: Path) -> anndata.AnnData:
    """The gene expression in a 10x HDF5 file."""
    import scanpy

    return scanpy.read_10x_h5(path, gex_only=True)


def read_10x_folder(path: Path) -> anndata.AnnData:
    """A folder, or one .mtx file in it. Each file may be gzipped and share a prefix."""
    matrix = _only(path, "", ".mtx") if path.is_dir() else path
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
    if 2 in features and (features[2] == _EXPRESSION).any():
        return adata[:, (features[2] == _EXPRESSION).to_numpy()].copy()
    return adata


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
