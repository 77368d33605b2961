"""Values as named arrays, and those as NumPy archives."""

import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from . import values
from .files import replacing
from .hashing import digest
from .implicit import ImplicitExpression
from .trajectory import Trajectory

_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        values.Counts,
        values.KeptCells,
        values.KeptGenes,
        values.GeneRanking,
        values.Measure,
        values.Expression,
        ImplicitExpression,
        values.Embedding,
        values.Components,
        values.Clusters,
        values.Groups,
        values.Batches,
        values.Root,
        values.Transport,
        values.Table,
        Trajectory,
    )
}
_SPARSE_FIELD = {values.Counts: "values", ImplicitExpression: "source"}
_CSR_PARTS = ("data", "indices", "indptr")


def fingerprint(value: Any) -> str:
    """A digest of a value's content."""
    arrays = to_arrays(value)
    # SciPy picks the width of sparse indices by how a matrix was built, not by its content.
    return digest(type(value).__name__, list(arrays), *arrays.values(), integers_as=np.int64)


def to_arrays(value: Any) -> dict[str, np.ndarray]:
    """A value's fields, with a sparse matrix as its three parts."""
    if isinstance(value, values.Table):
        return dict(value.columns)
    implicit = isinstance(value, ImplicitExpression)
    names = ImplicitExpression.PARTS if implicit else [field.name for field in fields(value)]
    arrays = {name: getattr(value, name) for name in names}
    if sparse := _SPARSE_FIELD.get(type(value)):
        arrays |= {part: getattr(arrays[sparse], part) for part in _CSR_PARTS} | {sparse: None}
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def from_arrays(type_name: str, arrays: dict[str, Any]) -> Any:
    """The value that `to_arrays` gave these for."""
    kind = _TYPES[type_name]
    if kind is values.Table:
        return kind(arrays)
    if sparse := _SPARSE_FIELD.get(kind):
        parts = tuple(arrays.pop(part) for part in _CSR_PARTS)
        shape = (len(arrays["cells"]), len(arrays["genes"]))
        arrays[sparse] = scipy.sparse.csr_array(parts, shape=shape)
    return kind(**arrays)


def packed(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same arrays in less room."""
    arrays = dict(arrays)
    if "indices" in arrays:
        indices, data = arrays.pop("indices"), arrays["data"]
        gaps, starts = (
            np.diff(indices, prepend=indices.dtype.type(0)),
            _row_starts(arrays["indptr"]),
        )
        gaps[starts] = indices[starts]
        arrays["gaps"] = gaps.astype(np.min_scalar_type(gaps.max(initial=0)))
        if data.max(initial=0) < 2**16 and np.array_equal(whole := data.astype("u2"), data):
            arrays["data"] = whole.astype(np.min_scalar_type(whole.max(initial=0)))
    if "pseudotime" in arrays:
        if np.array_equal(arrays["offset"], arrays["pseudotime"], equal_nan=True):
            del arrays["offset"]
        for name in arrays.keys() & {"pseudotime", "offset"}:
            if np.array_equal(single := arrays[name].astype("f4"), arrays[name], equal_nan=True):
                arrays[name] = single
        arrays["edge"] = arrays["edge"].astype(np.min_scalar_type(-len(arrays["edges"])))
    return arrays


def unpacked(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays that `packed` was given."""
    if "gaps" in arrays:
        gaps, starts = arrays.pop("gaps").astype(np.int32), _row_starts(arrays["indptr"])
        if len(starts):  # the running sum starts again in each row
            gaps[starts[1:]] -= np.add.reduceat(gaps, starts, dtype=np.int32)[:-1]
        arrays["indices"] = gaps.cumsum(out=gaps)
        arrays["data"] = arrays["data"].astype(np.float32)
    if "pseudotime" in arrays:
        arrays.setdefault("offset", arrays["pseudotime"])
    return arrays


def _row_starts(indptr: np.ndarray) -> np.ndarray:
    return indptr[:-1][np.diff(indptr) > 0]


def write_archive(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """As `savez_compressed` writes, but at faster levels: its default is six times slower."""
    level = 4 if "gaps" in arrays else 1  # counts are written once, and gain the most
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(path: Path) -> dict[str, np.ndarray]:
    """Every array of an archive."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return dict(archive)
