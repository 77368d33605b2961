"""Delimited text as spreadsheets, R and people write it."""

import csv
import gzip
import io
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd

from ..errors import InputError

# Earlier ones win, because later ones also turn up inside names and numbers.
_SEPARATORS = "\t;,| "
_SAMPLE_ROWS = 60


@dataclass(frozen=True)
class Delimited:
    """A table's header and body. Column 0 holds the row names, so `header[0]` may be empty."""

    header: list[str]
    body: pd.DataFrame


def read_delimited(
    path: Path, *, as_text: bool, row_names: Collection[str] = (), header_name: str | None = None
) -> Delimited:
    """Read a table, passing over titles, comments and empty rows and columns.

    `row_names` are known to start rows of data, and `header_name` to be in the header.
    """
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        decoded = charset_normalizer.from_bytes(
            file.read(), cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
    if decoded is None:
        raise InputError(f"{path.name} is not a text table. Save it as CSV, in UTF-8.")
    text = unicodedata.normalize("NFC", str(decoded))
    lines = [line for line in text.splitlines() if line.strip(_SEPARATORS + '"`')]
    header_row: int | None
    if header_name:
        separator, rows, header_row = _locate_header(lines, header_name, path)
    else:
        separator, width, rows = _split_sample(lines, path)
        header_row = _find_header(rows, width, row_names)
    if header_row is None or header_row + 1 == len(lines):
        raise InputError(f"{path.name} has no header with rows of data under it. Add column names.")
    header = rows[header_row]
    try:
        body = pd.read_csv(
            io.BytesIO("\n".join(lines[header_row + 1 :]).encode()),
            sep=separator,
            header=None,
            names=range(max(map(len, rows[header_row:]))),
            dtype=str if as_text else {0: str},
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        detail = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"The rows of {path.name} differ in length ({detail}, counting below the header). "
            "Give every row one value per column."
        ) from None

    # R leaves out the header of the row names.
    filled = body.notna().any().to_numpy().nonzero()[0]
    if len(_trimmed(header)) == filled[-1] and header[0] and not header_name:
        header = ["", *header]
    header += [""] * (body.shape[1] - len(header))
    used = sorted({*filled, *(column for column, name in enumerate(header) if name)})
    body = body[used].set_axis(range(len(used)), axis=1)
    return Delimited([header[column] for column in used], body)


def _first_rows(lines: list[str], separator: str) -> list[list[str]]:
    return [
        [
            field.strip()
            for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        if max(map(len, line.split(separator))) < csv.field_size_limit()
        else [line]
        for line in lines[:_SAMPLE_ROWS]
    ]


def _locate_header(lines: list[str], name: str, path: Path) -> tuple[str, list[list[str]], int]:
    """The separator, the first rows, and the one among them that has a field of this name."""
    for separator in _SEPARATORS:
        rows = _first_rows(lines, separator)
        for number, row in enumerate(rows):
            if name in map(str.lower, row):
                return separator, rows, number
    raise InputError(f"{path.name} has no column called {name!r}. Add a header that names one.")


def _split_sample(lines: list[str], path: Path) -> tuple[str, int, list[list[str]]]:
    """The separator, the usual number of filled fields, and the first rows."""
    for separator in _SEPARATORS:
        rows = _first_rows(lines, separator)
        later = rows[len(rows) // 2 :]
        widths = Counter(sum(map(bool, row)) for row in later if len(row) > 1)
        if 2 * widths.total() > len(later) and max(widths) > 1:
            return separator, widths.most_common(1)[0][0], rows
    raise InputError(
        f"{path.name} has no rows with several columns. Separate them by commas or tabs."
    )


def _find_header(rows: list[list[str]], width: int, row_names: Collection[str]) -> int | None:
    for number, row in enumerate(rows[:-1]):
        if row[0] in row_names:
            return number - 1 if number else None
        n_filled = sum(map(bool, row))
        is_comment = row[0].startswith("#") and n_filled != width
        if not is_comment and (n_filled >= max(2, width - 1) or (width == 2 and not row[0])):
            return number
    return None


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((column + 1 for column, field in enumerate(row) if field), default=0)]
