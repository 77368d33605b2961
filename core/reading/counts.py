"""The one check that a matrix holds counts."""

from typing import Any

import anndata
import numpy as np

from ..errors import InputError, listing, note
from ..values import Counts, to_sparse
from .sources import unique_names

_RAW = "raw"
_LOG_CEILING = 25  # log2 of 33 million


def counts_of(adata: anndata.AnnData, layer: str | None) -> Counts:
    """The validated counts in `X` or in a layer. `raw` also names `adata.raw`."""
    matrix, genes = matrix_of(adata, layer)
    if refusal := why_refused(adata, layer, matrix):
        raise InputError(refusal)
    if (matrix.data != np.rint(matrix.data)).any():
        note("The counts have fractions. They are taken as estimated counts, and not rounded.")
    for kind, names in (("cell", adata.obs_names), ("gene", genes)):
        if not names.is_unique:
            repeats = listing(names[names.duplicated()].unique(), 3)
            note(f"Repeated {kind} names ({repeats}) were given the endings -1, -2, …")
    cells, genes = (unique_names(names).to_numpy(str) for names in (adata.obs_names, genes))
    return Counts(matrix, cells=cells, genes=genes)


def matrix_of(adata: anndata.AnnData, layer: str | None) -> tuple[Any, Any]:
    """A layer as a sparse matrix, whatever its values are, and its gene names."""
    if adata.isbacked:
        adata = adata.to_memory()
    matrices = _matrices(adata)
    if layer not in matrices:
        missing = f"There is no layer {layer!r}" if layer else "X is empty"
        raise InputError(f"{missing}. Layers for --layer: {listing(filter(None, matrices))}.")
    matrix, genes = matrices[layer]
    return to_sparse(matrix), genes


def why_refused(adata: anndata.AnnData, layer: str | None, matrix: Any) -> str | None:
    """If a layer's matrix does not hold counts: what was seen, and where the counts are."""
    if problem := _not_counts(matrix):
        where = f"Layer {layer!r}" if layer else "The matrix"
        return f"{where} {problem}. scsteady needs raw counts. {_remedy(adata, layer)}"
    return None


def _not_counts(matrix: Any) -> str | None:
    """What shows that a sparse matrix does not hold counts, if anything does."""
    data = matrix.data[matrix.data != 0]
    if not len(data):
        return "holds only zeros"
    if not np.isfinite(data).all():
        return f"has {np.count_nonzero(~np.isfinite(data)):,} missing or infinite values"
    if data.min() < 0:
        return (
            f"has negative values (from {data.min():.3g} to {data.max():.3g}), "
            "as scaled or corrected expression does"
        )
    whole = data == np.rint(data)
    if whole.all():
        return None
    example = f"{data[whole.argmin()]:.4g}"
    if data.max() <= _LOG_CEILING and (whole.mean() < 0.5 or _nearly_whole(2**data).all()):
        return (
            f"has fractions such as {example} and nothing above {data.max():.3g}, "
            "as log-transformed or normalised expression does"
        )
    totals = matrix @ np.ones(matrix.shape[1])
    totals = totals[totals > 0]
    if len(totals) > 2 and totals.std() < 0.01 * totals.mean():
        return (
            f"has fractions such as {example}, and every cell sums to about {totals.mean():,.0f}, "
            "as CPM, TPM or otherwise normalised expression does"
        )
    rows = [row[row > 0] for row in np.split(matrix.data, matrix.indptr[1:51])[:-1] if row.any()]
    units = {row.min() for row in rows if len(row) > 5 and _nearly_whole(row / row.min()).all()}
    if len(units) > max(2, len(rows) / 2):
        return (
            f"has fractions such as {example}, and each cell's values are multiples of its own "
            "unit, as in expression that was divided by size factors"
        )
    return None


def _nearly_whole(values: np.ndarray) -> np.ndarray:
    return np.abs(values - np.rint(values)) <= 1e-4 * values


def _matrices(adata: anndata.AnnData) -> dict[str | None, tuple[Any, Any]]:
    found: dict[str | None, tuple[Any, Any]] = {}
    if adata.raw is not None:
        found[_RAW] = (adata.raw.X, adata.raw.var_names)
    layers = {**adata.layers, None: adata.X}
    return found | {name: (x, adata.var_names) for name, x in layers.items() if x is not None}


def _remedy(adata: anndata.AnnData, refused: str | None) -> str:
    usable = [
        name
        for name, (matrix, _) in _matrices(adata).items()
        if name != refused and not _not_counts(to_sparse(matrix))
    ]
    if None in usable:
        return "X holds counts: leave out --layer."
    if usable:
        best = max(map(str, usable), key=lambda name: "count" in name.lower())
        return f"The layer {best!r} holds counts: add --layer {best} (in Python, layer={best!r})."
    return "Give the count matrix from before normalisation."
