"""Results by key: lasting ones as `.npz` archives, large matrices as scratch memory maps."""

from __future__ import annotations

import json
import shutil
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from . import values
from .files import PARTIAL, replacing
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
_NAME_FIELDS = ("cells", "genes")
_CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Record:
    """How a step went. It outlives the step's scratch matrix."""

    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    changed_share: float | None = None  # of matrix entries, for an imputation


class Store:
    """The results in a study folder. Every write is atomic, so processes can share it."""

    def __init__(self, study: Path) -> None:
        self._lasting = study / "store"
        self._scratch = study / "scratch"
        self._names: dict[str, np.ndarray] = {}

    def save(self, key: str, value: Any, record: Record, *, scratch: bool = False) -> None:
        """Store a value. With `scratch`, its arrays last only until `discard`."""
        arrays = _to_arrays(value)
        names = {
            name: self._save_names(arrays.pop(name)) for name in _NAME_FIELDS if name in arrays
        }
        about = {"type": type(value).__name__, "names": names, "record": asdict(record)}
        if scratch:
            (self._scratch / key).mkdir(parents=True, exist_ok=True)
            for name, array in arrays.items():
                np.save(self._scratch / key / name, array)
            if self.record(key):
                return
            about["scratch"], arrays = list(arrays), {}
        _write_archive(self._path(key), {"about": np.array(json.dumps(about)), **arrays})

    def load(self, key: str) -> Any:
        """The value stored under `key`."""
        arrays = _read_archive(self._path(key))
        about = json.loads(str(arrays.pop("about")))
        for name in about.get("scratch", ()):
            arrays[name] = np.load(self._scratch / key / f"{name}.npy", mmap_mode="r")
        arrays |= {name: self._load_names(names) for name, names in about["names"].items()}
        return _from_arrays(_TYPES[about["type"]], arrays)

    def record(self, key: str) -> Record | None:
        """The record of a stored step; None if it is absent or its file is damaged."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                if archive.testzip():
                    return None
                with archive.open("about.npy") as member:
                    about = json.loads(str(np.lib.format.read_array(member)))
            for names in about["names"].values():
                self._load_names(names)
        except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error):
            return None
        return Record(**about["record"] | {"notes": tuple(about["record"]["notes"])})

    def discard(self, key: str) -> None:
        """Free a scratch value."""
        shutil.rmtree(self._scratch / key, ignore_errors=True)

    def clear_scratch(self) -> None:
        """Free all scratch values, and what an interrupted write left behind."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        for leftover in self._lasting.rglob(f".*{PARTIAL}"):
            leftover.unlink()

    def _path(self, key: str) -> Path:
        return self._lasting / f"{key}.npz"

    def _names_path(self, key: str) -> Path:
        return self._lasting / "names" / f"{key}.npz"

    def _save_names(self, names: np.ndarray) -> str:
        # A subset's hundreds of results share one list of names.
        key = digest(names)
        if key not in self._names:
            _write_archive(self._names_path(key), {"names": names})
            self._names[key] = names
        return key

    def _load_names(self, key: str) -> np.ndarray:
        if key not in self._names:
            self._names[key] = _read_archive(self._names_path(key))["names"]
        return self._names[key]


def fingerprint(value: Any) -> str:
    """A digest of a value's content."""
    arrays = _to_arrays(value)
    # SciPy picks the width of sparse indices by how a matrix was built, not by its content.
    parts = [a.astype(np.int64) if a.dtype.kind == "i" else a for a in arrays.values()]
    return digest(type(value).__name__, list(arrays), *parts)


def _to_arrays(value: Any) -> dict[str, np.ndarray]:
    if isinstance(value, values.Table):
        return dict(value.columns)
    arrays = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, values.Counts):
        arrays |= {part: getattr(value.values, part) for part in _CSR_PARTS} | {"values": None}
    return {name: np.asarray(array) for name, array in arrays.items() if array is not None}


def _from_arrays(kind: Any, arrays: dict[str, Any]) -> Any:
    if kind is values.Table:
        return kind(arrays)
    if kind is values.Counts:
        parts = tuple(arrays.pop(part) for part in _CSR_PARTS)
        shape = (len(arrays["cells"]), len(arrays["genes"]))
        arrays["values"] = scipy.sparse.csr_array(parts, shape=shape)
    return kind(**arrays)


def _write_archive(path: Path, arrays: dict[str, np.ndarray]) -> None:
    # As `savez_compressed` writes, but at the fastest level: its default is six times slower.
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def _read_archive(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file) as archive:
        return dict(archive)
