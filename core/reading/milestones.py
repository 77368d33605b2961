"""A known trajectory, from a network of milestones and each cell's place on it."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing, note
from ..trajectory import Trajectory
from .annotations import label_text

NETWORK = "milestone_network"
_WHERE = f'uns["{NETWORK}"]'


def on_milestones(
    obs: pd.DataFrame, column: pd.Series, network: Any, cells: np.ndarray
) -> Trajectory | None:
    """None unless most of the column's values are milestones.

    A cell sits on its milestone, or with `<column>_to` and `<column>_progress` on the way to
    another. Pseudotime runs from the first milestone that is listed.
    """
    ends, names, lengths = _edges(network)
    text = pd.Series([label_text(value) for value in column], dtype=object)
    first = names.get_indexer(text)
    if (first >= 0).sum() <= text.notna().sum() / 2:
        return None
    if (strange := text.notna() & (first < 0)).any():
        note(f"{_WHERE} lacks {listing(text[strange].unique(), 3)}, so those cells have no truth.")
    second, progress = first, np.zeros(len(first))
    if {f"{column.name}_to", f"{column.name}_progress"} <= set(obs):
        second = names.get_indexer(pd.Index(map(label_text, obs[f"{column.name}_to"])))
        progress = pd.to_numeric(obs[f"{column.name}_progress"], errors="coerce").to_numpy(float)

    # Edges × 2 slots, by the milestones that they run between. A milestone alone is on any of its.
    slots = {(a, a): slot for slot, a in enumerate(ends.ravel().tolist())}
    slots |= {(a, b): 2 * n + 1 for n, (b, a) in enumerate(ends.tolist())}
    slots |= {(a, b): 2 * n for n, (a, b) in enumerate(ends.tolist())}
    slot = np.array(
        [slots.get(pair, -1) for pair in zip(first.tolist(), second.tolist(), strict=True)]
    )
    if (wrong := (first >= 0) & ((slot < 0) | ~((progress >= 0) & (progress <= 1)))).any():
        raise InputError(
            f"{wrong.sum()} cells, such as {listing(cells[wrong], 2)}, are on no edge of {_WHERE}. "
            f"Check {column.name}_to, and that {column.name}_progress runs from 0 to 1."
        )
    edge, is_reversed = np.divmod(np.maximum(slot, 0), 2)
    along = np.abs(is_reversed - progress * (first != second))
    offset = np.where(first < 0, np.nan, along * lengths[edge])
    return Trajectory.network(ends, lengths, edge, offset, cells=cells, root=0)


def _edges(network: Any) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Pairs of numbers, the milestones' names and the lengths, which are 1 unless given."""
    try:
        table = pd.DataFrame(network)
        pairs = table[["from", "to"]].map(label_text).to_numpy()
        lengths = table["length"].to_numpy(float) if "length" in table else np.ones(len(table))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{_WHERE} must be a table of `from`, `to` and `length`.") from error
    if not (
        len(table) and pd.notna(pairs).all() and np.isfinite(lengths).all() and lengths.min() >= 0
    ):
        raise InputError(
            f"{_WHERE} must have edges, each with two names and a length of 0 or more."
        )
    codes, names = pd.factorize(pairs.ravel())
    return codes.reshape(-1, 2), pd.Index(names), lengths
