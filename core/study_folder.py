"""The files of a study folder, and who may write there."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from .errors import InputError, listing
from .files import PARTIAL, replacing, write_text
from .store import Store
from .tables import write_csv

FORMAT_VERSION = 1
# In place of an input's hash, for the folders that hold several inputs.
SAMPLES, BENCHMARK = "samples", "benchmark"
_KINDS = {SAMPLES: "the studies of a sample sheet", BENCHMARK: "a benchmark"}
_TEXT_COLUMNS = (
    *("subset", "pipeline", "method", "status", "reason", "same_as", "notes", "result"),
    *("embedding", "column", "group", "first", "second", "detail", "cell"),
    *("sample", "axis", "choice", "dataset", "study", "unit", "metric", "other"),
    *("lineage", "cluster", "gene", "direction", "guided", "change", "closest"),
)


class StudyFolder:
    """Reads and writes a study's tables. Every write is atomic."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser().resolve()
        self.store = Store(self.path)
        self.report = self.path / "report.html"
        self.settings = self.path / "study.toml"
        self._marker = self.path / "store" / "study.json"
        self._written: set[str] = set()

    @contextmanager
    def claimed(self, input_hash: str) -> Iterator[None]:
        """Create the folder for this input, or take over its earlier study, and lock it."""
        self.check_usable(input_hash)
        try:
            self._marker.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot create {self.path}: {error.strerror}. Choose another folder."
            ) from error
        with self.locked():
            self.check_usable(input_hash)
            marker = {"format_version": FORMAT_VERSION, "input_hash": input_hash}
            write_text(self._marker, json.dumps(marker))
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder. The lock dies with its process, so a killed run leaves none behind."""
        lock = filelock.FileLock(self._marker.with_name("study.lock"), timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or choose another folder."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def check_usable(self, input_hash: str) -> None:
        """Refuse a folder that holds anything but a study of this input."""
        if self._marker.exists():
            held = self._read_json(self._marker)["input_hash"]
            if held != input_hash:
                study = "a single study" if input_hash in _KINDS else "a study of other counts"
                what = _KINDS.get(held, study)
                raise InputError(f"{self.path} holds {what}. Choose another folder.")
        elif self.path.is_file():
            raise InputError(f"{self.path} is a file. Give a folder for the study.")
        else:
            # Single studies may be gathered into the folder of a sample sheet.
            gathered = {
                m.parents[1] for m in self.path.glob("*/store/study.json") if input_hash == SAMPLES
            }
            files = (f for f in self.path.rglob("*") if not (f.is_dir() or gathered & {*f.parents}))
            foreign = (
                f.name
                for f in files
                if f.suffix != PARTIAL and f.name not in ("study.lock", ".DS_Store")
            )
            if first := next(foreign, None):
                raise InputError(
                    f"{self.path} is not a study and holds other files, such as {first!r}. "
                    "Choose a new or empty folder."
                )

    def summary(self) -> dict[str, Any]:
        """`summary.json`, which only a finished study has."""
        if (self.path / "summary.json").exists():
            return self._read_json(self.path / "summary.json")
        if self._marker.exists():
            raise InputError(f"The study in {self.path} is unfinished. Repeat its `scsteady run`.")
        raise InputError(f"{self.path} is not a study. Give the folder that `scsteady run` wrote.")

    def require_free(self, tables: Iterable[str]) -> None:
        """Refuse to replace files that a user has put into a finished study under these names."""
        if (self.path / "summary.json").exists():
            files = {f"{name}.csv" for name in tables} - self._ours(".csv")
            if taken := sorted(name for name in files if (self.path / name).exists()):
                raise InputError(
                    f"{self.path} has your own {listing(taken)}, and the study writes tables of "
                    "those names. Move yours, and repeat the command: its work is kept."
                )

    @contextmanager
    def rewriting(self, summary: dict[str, Any]) -> Iterator[None]:
        """Replace all tables. The summary comes last, so a study never opens half written."""
        for name in ("summary.json", "report.html"):
            (self.path / name).unlink(missing_ok=True)
        with self.replacing_all(".csv"):
            yield
        content = {"format_version": FORMAT_VERSION, **summary}
        write_text(self.path / "summary.json", json.dumps(content, indent=2) + "\n")

    @contextmanager
    def replacing_all(self, suffix: str) -> Iterator[None]:
        """After the block, remove our earlier files of this kind that it did not write again."""
        earlier = self._ours(suffix)
        self._written.clear()
        yield
        for path in self.path.rglob(f"*{suffix}"):
            if path.relative_to(self.path).as_posix() in earlier - self._written:
                path.unlink()
        write_text(self._record(suffix), json.dumps(sorted(self._written)))

    def writing(self, name: str) -> AbstractContextManager[Path]:
        """A temporary path that becomes the file `name`, inside `replacing_all`."""
        self._written.add(name)
        return replacing(self.path / name)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """Write `name`.csv."""
        with self.writing(f"{name}.csv") as temporary:
            write_csv(temporary, table)

    def table(self, name: str) -> pd.DataFrame:
        """Read `name`.csv. Empty text stays empty; an empty number is NaN."""
        path = self.path / f"{name}.csv"
        if not path.exists():
            raise InputError(f"{path} is missing. Repeat the study's `scsteady run` to restore it.")
        table = pd.read_csv(
            path, dtype=dict.fromkeys(_TEXT_COLUMNS, str), keep_default_na=False, na_values=[""]
        )
        text = table.columns.intersection(_TEXT_COLUMNS)
        return table.assign(**{name: table[name].fillna("").str.removeprefix("'") for name in text})

    def matrix(self, name: str) -> pd.DataFrame:
        """A pipeline × pipeline matrix."""
        known = [
            base + end
            for base in self.summary()["matrices"]
            for end in ("", "_variance", "_subsets")
        ]
        if name not in known:
            raise InputError(f"This study has no matrix {name!r}. It has {listing(known, 60)}.")
        return self.table(f"matrices/{name}").set_index("pipeline").rename_axis(None)

    def _record(self, suffix: str) -> Path:
        return self._marker.with_name(f"written{suffix}.json")

    def _ours(self, suffix: str) -> set[str]:
        record = self._record(suffix)
        return set(json.loads(record.read_text("utf-8"))) if record.exists() else set()

    def _read_json(self, path: Path) -> dict[str, Any]:
        content = json.loads(path.read_text("utf-8"))
        if content.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format {content.get('format_version')}, and this scsteady reads "
                f"format {FORMAT_VERSION}. Upgrade scsteady."
            )
        return content
