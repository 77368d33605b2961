"""CSV files in which text stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

# A spreadsheet runs text that starts like this as a formula, unless an apostrophe comes first.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(path: Path, table: pd.DataFrame, digits: int = 7) -> None:
    """Write a table without its index."""
    text = [column for column, kind in table.dtypes.items() if kind.kind == "O"]
    table = table.assign(**{column: table[column].map(_as_text) for column in text})
    table.to_csv(path, index=False, float_format=f"%.{digits}g", lineterminator="\n")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value
