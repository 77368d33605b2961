"""Results by key: lasting ones as `.npz` archives, large matrices as scratch memory maps."""

import errno
import json
import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from .archives import from_arrays, packed, read_archive, to_arrays, unpacked, write_archive
from .errors import InputError
from .files import replacing
from .hashing import digest
from .values import Embedding, Table

_NAME_FIELDS = ("cells", "genes")
_SHARED_FROM = 10  # columns. The `pca` embedding repeats the components, and is stored once.
_DAMAGE = (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)
# By default, an NFS client trusts what it knows of a folder for up to a minute: see nfs(5).
NETWORK_DELAY = 90.0


@dataclass(frozen=True)
class Record:
    """How a step went. It outlives the step's scratch matrix."""

    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    changed_share: float | None = None  # of matrix entries, for an imputation
    cpu_seconds: float | None = None


class Store:
    """The results in a study folder. Every write is atomic, so processes can share it.

    What another machine has stored may take `delay` seconds to show here.
    """

    def __init__(self, study: Path, delay: float = 0.0) -> None:
        self._delay = delay
        self._lasting = study / "store"
        self._scratch = study / "scratch"
        self._names: dict[str, np.ndarray] = {}
        self._name_keys: dict[object, str] = {}

    def save(self, key: str, value: Any, record: Record, *, scratch: bool = False) -> None:
        """Store a value. With `scratch`, its arrays last only until `discard`."""
        arrays = to_arrays(value)
        named = () if isinstance(value, Table) else _NAME_FIELDS
        names = {name: self.save_names(arrays.pop(name)) for name in named if name in arrays}
        about = {"type": type(value).__name__, "names": names, "record": asdict(record)}
        if scratch:
            for name, array in arrays.items():
                with replacing(self._scratch_path(key, name)) as path, path.open("wb") as file:
                    np.save(file, array)
            about["scratch"], arrays = list(arrays), {}
            # A matrix that is made again keeps its first record, so that no table changes.
            if self.record(key):
                earlier = self._about(key)
                about["record"] = earlier["record"]
                if about == earlier:
                    return
        elif isinstance(value, Embedding) and value.values.shape[1] >= _SHARED_FROM:
            about["shared"] = digest(value.values)
            shared = {"values": arrays.pop("values")}
            try:  # Windows cannot replace a file that another process is reading
                read_archive(self._shared_path(about))
            except _DAMAGE:
                write_archive(self._shared_path(about), shared)
        write_archive(self._path(key), {"about": np.array(json.dumps(about)), **packed(arrays)})

    def load(self, key: str) -> Any:
        """The value stored under `key`."""
        return from_arrays(*self._once_visible(self._read, key))

    def cells(self, key: str) -> np.ndarray:
        """A stored value's cells, without holding its arrays in memory."""
        return self._load_names(self._once_visible(self._checked, key)["names"]["cells"])

    def wait_for(self, key: str) -> None:
        """Return when the record of a step that was stored elsewhere can be read here."""
        self._once_visible(self._checked, key)

    def record(self, key: str) -> Record | None:
        """The record of a stored step; None if it is absent or its file is damaged."""
        try:
            about = self._checked(key)
        except _DAMAGE:
            return None
        return Record(**about["record"] | {"notes": tuple(about["record"]["notes"])})

    def has_scratch(self, key: str) -> bool:
        """Whether an interrupted run left this scratch value whole."""
        try:
            # Scratch files have no checksum, so none is trusted after a restart or a power cut.
            is_recent = (self._scratch / key).stat().st_mtime > psutil.boot_time()
            return is_recent and bool(self._scratch_arrays(key, self._about(key)))
        except _DAMAGE:
            return False

    def save_names(self, names: np.ndarray) -> str:
        """Store a list of cell or gene names, which a subset's hundreds of results share."""
        if (content := (names.dtype, hash(names.tobytes()))) not in self._name_keys:
            self._name_keys[content] = digest(names)
        key = self._name_keys[content]
        try:
            self._load_names(key)
        except _DAMAGE:
            write_archive(self._names_path(key), {"names": names})
        return key

    def discard(self, key: str) -> None:
        """Free a scratch value."""
        shutil.rmtree(self._scratch / key, ignore_errors=True)

    def clear_scratch(self) -> None:
        """Free all scratch values."""
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _once_visible[Read](self, read: Callable[[str], Read], key: str) -> Read:
        deadline, pause = time.monotonic() + self._delay, 0.01
        while True:
            try:
                return read(key)
            except (*_DAMAGE, OSError) as error:
                is_stale = getattr(error, "errno", None) == errno.ESTALE
                if not (is_stale or isinstance(error, _DAMAGE)):
                    raise
                if time.monotonic() >= deadline:
                    raise InputError(
                        f"The stored result {self._path(key)} is missing or damaged. Repeat the "
                        "study's `scsteady run`, which computes it again."
                    ) from error
            self._look_again(key)
            time.sleep(pause := min(2 * pause, 1))

    def _look_again(self, key: str) -> None:
        """Opening a folder makes an NFS client ask the server whether it has changed."""
        lasting = (self._lasting / name for name in ("..", ".", "names", "shared"))
        for folder in (*lasting, self._scratch, self._scratch / key):
            with suppress(OSError):
                os.scandir(folder).close()

    def _read(self, key: str) -> tuple[str, dict[str, Any]]:
        arrays = unpacked(read_archive(self._path(key)))
        about = json.loads(str(arrays.pop("about")))
        arrays |= self._scratch_arrays(key, about)
        arrays |= read_archive(self._shared_path(about)) if "shared" in about else {}
        arrays |= {name: self._load_names(names) for name, names in about["names"].items()}
        return about["type"], arrays

    def _checked(self, key: str) -> dict[str, Any]:
        about = self._about(key)
        for names in about["names"].values():
            self._load_names(names)
        if "shared" in about:
            read_archive(self._shared_path(about))
        return about

    def _about(self, key: str) -> dict[str, Any]:
        with zipfile.ZipFile(self._path(key)) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
            with archive.open("about.npy") as member:
                return json.loads(str(np.lib.format.read_array(member)))

    def _scratch_arrays(self, key: str, about: dict[str, Any]) -> dict[str, np.ndarray]:
        names = about.get("scratch", ())
        return {name: np.load(self._scratch_path(key, name), mmap_mode="r") for name in names}

    def _path(self, key: str) -> Path:
        return self._lasting / f"{key}.npz"

    def _scratch_path(self, key: str, name: str) -> Path:
        return self._scratch / key / f"{name}.npy"

    def _shared_path(self, about: dict[str, Any]) -> Path:
        return self._lasting / "shared" / f"{about['shared']}.npz"

    def _names_path(self, key: str) -> Path:
        return self._lasting / "names" / f"{key}.npz"

    def _load_names(self, key: str) -> np.ndarray:
        if key not in self._names:
            self._names[key] = read_archive(self._names_path(key))["names"]
        return self._names[key]
