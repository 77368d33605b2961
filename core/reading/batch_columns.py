"""The columns that name each cell's batch, and those that bear on them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..batches.design import FEWEST_CELLS, batches_of, correctable
from ..errors import InputError, collect_notes, note
from ..values import Groups
from .annotations import as_groups, find_column

MAX_BATCHES = 2000
_ACROSS_ALL = "none"
_NO_LABEL = "?"
_CROSS = " × "
_SAMPLE_WORDS = (
    "sample|donor|batch|patient|subject|individual|replicate|rep|lane|library|run|plate|chip"
    "|channel|pool|protocol|platform|chemistry|technology|tech|mouse|animal|experiment|dataset"
    "|study|site|orig"
)
_TIME_WORDS = "time|timepoint|day|week|hour|hpf|dpf|dpi"
_CONDITION_WORDS = "condition|treatment|stim|genotype|disease|diagnosis|tissue|age|stage|sex"


@dataclass(frozen=True)
class BatchColumns:
    """What `obs` says about batches, beyond each cell's own.

    Attributes
    ----------
    given
        The columns of `--batch`, by name.
    within
        The column whose differences no correction may remove, if the batches nest in one.
    confounded
        That column, if the batches do not nest in it but some cover little of it.
    conditions
        Other columns in which the batches nest, so that a correction removes their differences.
    suspects
        Without `--batch`, the columns that are named as samples usually are.
    """

    given: dict[str, Groups] = field(default_factory=dict)
    within: str | None = None
    confounded: str | None = None
    conditions: tuple[str, ...] = ()
    suspects: dict[str, Groups] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The columns of `--batch` as one name, which is empty without any."""
        return _CROSS.join(self.given)

    def facts(self, batch: Groups, unmatched: np.ndarray) -> dict[str, Any]:
        """What cannot be told from a batch effect. `unmatched` are positions of cells."""
        labels = np.unique(batch.labels[unmatched])
        return {
            "within": self.within,
            "confounded": self.confounded,
            "conditions": list(self.conditions),
            "unmatched": batch.names[labels[labels >= 0]].tolist(),
        }


def read_batches(
    obs: pd.DataFrame, names: Sequence[str], within: str | None, time: str | None, cells: np.ndarray
) -> tuple[Groups | None, Groups | None, BatchColumns]:
    """Each cell's batch, the levels that are to be kept apart, and the columns behind them."""
    if not names:
        return None, None, BatchColumns(suspects=_named_like(obs, _SAMPLE_WORDS, cells))
    columns = (find_column(obs, name, "--batch") for text in names for name in _split(obs, text))
    given = {str(column.name): as_groups(column, cells) for column in columns}
    batch = _crossed(list(given.values()))
    _check(batch, _CROSS.join(given))
    if within and within.casefold() != _ACROSS_ALL:
        column = find_column(obs, within, "--batch-within")
        levels = {str(column.name): as_groups(column, cells)}
    elif time and not within:
        with collect_notes():  # reading it as the time has given them
            levels = {time: as_groups(find_column(obs, time, "--time"), cells)}
    else:
        levels = {} if within else _named_like(obs, _TIME_WORDS, cells)
    nests = (name for name in levels if batches_of(batch, levels[name]).confounded)
    kept = next(nests, None)
    kept_apart = levels[kept] if kept else None
    batches = batches_of(batch, kept_apart)
    if within and levels and not batches.blocks.any():
        note(f"The batches do not nest in {within!r}, so they are corrected across it.")
    if not any(correctable(batches)):
        lack = f"share a value of {kept!r}" if batches.blocks.any() else "have enough cells"
        note(f"No two batches {lack}, so none is corrected.")
    conditions = tuple(
        name
        for name, groups in _named_like(obs, _CONDITION_WORDS, cells).items()
        if name not in given and batches_of(batch, groups).blocks.max() > batches.blocks.max()
    )
    nests_in, confounded = (kept, None) if batches.blocks.any() else (None, kept)
    return batch, kept_apart, BatchColumns(given, nests_in, confounded, conditions)


def _split(obs: pd.DataFrame, text: str) -> list[str]:
    """Commas separate names, unless a column has that very name."""
    is_one = text.casefold() in obs.columns.astype(str).str.casefold()
    return [text] if is_one else [name.strip() for name in text.split(",")]


def _crossed(columns: Sequence[Groups]) -> Groups:
    """A batch for each combination that occurs."""
    if len(columns) == 1:
        return columns[0]
    codes, labels = np.unique([each.labels for each in columns], axis=1, return_inverse=True)
    texts = [np.append(each.names, _NO_LABEL)[codes[n]] for n, each in enumerate(columns)]
    names, labels = np.array(list(map(_CROSS.join, zip(*texts, strict=True)))), labels.ravel()
    if (codes[:, 0] < 0).all():  # cells with no label in any column sort first
        names, labels = names[1:], labels - 1
    return replace(columns[0], labels=labels, names=names)


def _check(batch: Groups, name: str) -> None:
    sizes = np.bincount(batch.labels[batch.labels >= 0])
    if len(sizes) > MAX_BATCHES or 2 * np.count_nonzero(sizes == 1) > sizes.sum():
        raise InputError(
            f"--batch: {name!r} has {len(sizes):,} values for {batch.n_cells:,} cells. The limit "
            f"is {MAX_BATCHES:,}, and most cells must share theirs. Name a column of samples."
        )
    if n_small := np.count_nonzero(sizes < FEWEST_CELLS):
        note(
            f"{n_small} of {len(sizes)} batches have under {FEWEST_CELLS} cells. They are "
            "corrected as one, or with the largest batch."
        )
    if (batch.labels < 0).any():
        note("Cells with no batch are corrected as a batch of their own.")


def _named_like(obs: pd.DataFrame, words: str, cells: np.ndarray) -> dict[str, Groups]:
    """The columns with one of these words in their name that divide the cells into groups."""
    found = {}
    for name, column in obs.items():
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", str(name))
        is_named = re.search(rf"\b({words})(s|es|id|name)?\b", spaced, re.IGNORECASE)
        if is_named and 1 < column.astype(str).nunique() <= len(cells) / FEWEST_CELLS:
            with collect_notes(), suppress(InputError):
                found[str(name)] = as_groups(column, cells)
    return found
