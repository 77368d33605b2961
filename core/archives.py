"""Values as named arrays, and those as NumPy archives."""

from __future__ import annotations

import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from . import values
from .files import replacing
from .hashing import digest
from .trajectory import Trajectory

_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        values.Counts,
        values.Expression,
        values.Embedding,
        values.Components,
        values.Clusters,
        values.Groups,
        values.Root,
        values.Transport,
        values.Table,
        Trajectory,
    )
}
_CSR_PARTS = ("data", "indices", "indptr")


def fingerprint(value: Any) -> str:
    """A digest of a value's content."""
    arrays = to_arrays(value)
    # SciPy picks the width of sparse indices by how a matrix was built, not by its content.
    parts = [a.astype(np.int64) if a.dtype.kind == "i" else a for a in arrays.values()]
    return digest(type(value).__name__, list(arrays), *parts)


def to_arrays(value: Any) -> dict[str, np.ndarray]:
    """A value's fields, with a sparse matrix as its three parts."""
    if isinstance(value, values.Table):
        return dict(value.columns)
    arrays = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, values.Counts):
        arrays |= {part: getattr(value.values, part) for part in _CSR_PARTS} | {"values": None}
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def from_arrays(type_name: str, arrays: dict[str, Any]) -> Any:
    """The value that `to_arrays` gave these for."""
    kind = _TYPES[type_name]
    if kind is values.Table:
        return kind(arrays)
    if kind is values.Counts:
        parts = tuple(arrays.pop(part) for part in _CSR_PARTS)
        shape = (len(arrays["cells"]), len(arrays["genes"]))
        arrays["values"] = scipy.sparse.csr_array(parts, shape=shape)
    return kind(**arrays)


def write_archive(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """As `savez_compressed` writes, but at the fastest level: its default is six times slower."""
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(path: Path) -> dict[str, np.ndarray]:
    """Every array of an archive."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        return dict(archive)
