"""The order of time labels. It is given, stored or numeric, and never guessed."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..values import Groups
from .annotations import as_groups, label_key, label_text

MAX_TIME_POINTS = 200
_MIN_MEDIAN_CELLS = 2
_GROUPED = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"


def as_time(column: pd.Series, order: Sequence[str] | None, cells: np.ndarray) -> Groups:
    """A time column whose names run from the earliest to the latest."""
    groups = as_groups(column, cells)
    labels = groups.names.tolist()
    sizes = np.bincount(groups.labels[groups.labels >= 0])
    if len(labels) > MAX_TIME_POINTS or np.median(sizes) < _MIN_MEDIAN_CELLS:
        raise InputError(
            f"--time: {column.name!r} has {len(labels)} values for {len(cells)} cells, which is "
            "too many for time points. Bin them into collection times, or leave out --time."
        )
    rank = _ranks(column, labels, order, "--time")
    distinct, first, position = np.unique(rank, return_index=True, return_inverse=True)
    if len(distinct) < 2:
        raise InputError(
            f"--time: every cell has {labels[0]!r} in {column.name!r}. "
            "Leave out --time, and name a start with --root if you know one."
        )
    return Groups(np.append(position, -1)[groups.labels], groups.names[first], cells=cells)


def as_positions(
    column: pd.Series, order: Sequence[str] | None, cells: np.ndarray, option: str
) -> np.ndarray:
    """Each cell's number, or else its label's place in their order; NaN where it has none."""
    groups = as_groups(column, cells)
    labels = groups.names.tolist()
    values = plain_numbers(labels)
    if order is not None or np.isnan(values).any():
        values = np.unique(_ranks(column, labels, order, option), return_inverse=True)[1]
    return np.append(values, np.nan)[groups.labels]


def _ranks(
    column: pd.Series, labels: list[str], order: Sequence[str] | None, option: str
) -> Sequence[float]:
    if order is not None:
        return _ranks_in(labels, order, column.name, option)
    numbers = plain_numbers(labels).tolist()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        ranks = _ranks_in(labels, column.cat.categories, column.name, option)
        # Ordering a category without naming its levels sorts them as text: P0, P12, P3.
        if ranks != sorted(ranks) or _numbers_ascend(labels):
            return ranks
        why = "its stored order is alphabetical and goes against the numbers in it"
    elif not np.isnan(numbers).any():
        return numbers
    elif column.dtype.kind == "M":
        return range(len(labels))  # timestamps are written year first
    else:
        why = "they are not plain numbers, and no order is stored with them"
    raise InputError(
        f"{option}: the order of the labels in {column.name!r} is unknown: {why}. They are "
        f"{listing(labels, 30)}. List them from earliest to latest, separated by commas, in "
        f"{option}-order (in Python, {option[2:]}_order=[…]), or use a column of plain numbers."
    )


def _ranks_in(labels: list[str], order: Sequence[object], column: object, option: str) -> list[int]:
    listed = [label_key(str(label_text(label))) for label in order]
    if wrong := [label for label in labels if listed.count(label_key(label)) != 1]:
        raise InputError(
            f"{option}-order must name each label of {column!r} once, which it does not for "
            f"{listing(wrong)}."
        )
    return [listed.index(label_key(label)) for label in labels]


def plain_numbers(labels: Sequence[str]) -> np.ndarray:
    """Each label's value, or NaN if it is not a plain number.

    1,500 could be one and a half or fifteen hundred, so other labels must show which.
    """
    commas = {label for label in labels if re.search(r"\d,\d", label)}
    grouping = all(re.fullmatch(_GROUPED, label) for label in commas)
    if grouping and any("." in label or label.count(",") > 1 for label in commas):
        labels = [label.replace(",", "") if label in commas else label for label in labels]
    elif not grouping:
        labels = [label.replace(",", ".") for label in labels]
    plain = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
    return np.array([float(label) if plain.fullmatch(label) else np.nan for label in labels])


def _numbers_ascend(labels: list[str]) -> bool:
    """Whether each kind of label forms one rising run, unlike P0, P12, P3 or 0h, 1d, 6h."""
    number = re.compile(r"(?:^-)?\d+(?:\.\d+)?")
    runs = [
        (form, [list(map(float, number.findall(label))) for label in run])
        for form, run in groupby(labels, lambda label: number.sub("#", label))
    ]
    return len(dict(runs)) == len(runs) and all(run == sorted(run) for _, run in runs)
