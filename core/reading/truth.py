"""A known trajectory, from a column of true positions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing, note
from ..trajectory import Trajectory
from .annotations import as_groups, find_column, label_text
from .milestones import NETWORK, on_milestones
from .time_order import as_positions

_MIN_KNOWN = 10


def read_truth(
    obs: pd.DataFrame,
    uns: Mapping[str, Any],
    column: str,
    cells: np.ndarray,
    order: Sequence[str] | None = None,
) -> Trajectory:
    """A line, or the tree that `uns["<column>_branches"]` describes. NaN where it is unknown.

    A column that names milestones of `uns["milestone_network"]` gives that network, unless it has
    an `order`.
    """
    values = find_column(obs, column, "--truth")
    if NETWORK in uns and not order and (found := on_milestones(obs, values, uns[NETWORK], cells)):
        return found
    position = as_positions(values, order, cells, "--truth")
    known = position[~np.isnan(position)]
    if len(known) < _MIN_KNOWN or not np.ptp(known):
        raise InputError(
            f"--truth: {column!r} must give at least {_MIN_KNOWN} cells a position, and not all "
            "the same one. Choose another column."
        )
    if (tree := uns.get(f"{values.name}_branches")) is None:
        return Trajectory.line(position, cells=cells)
    return _tree(position, obs, tree, f'uns["{values.name}_branches"]', cells)


def _tree(
    position: np.ndarray, obs: pd.DataFrame, tree: Any, where: str, cells: np.ndarray
) -> Trajectory:
    if not (isinstance(tree, Mapping) and isinstance(tree.get("parents"), Mapping)):
        raise InputError(f'{where} must be {{"column": COLUMN, "parents": {{BRANCH: PARENT, …}}}}.')
    groups = as_groups(find_column(obs, str(tree.get("column")), where), cells)
    position = np.where(groups.labels < 0, np.nan, position)
    parents = {label_text(branch): label_text(parent) for branch, parent in tree["parents"].items()}
    names = groups.names.tolist()
    ends = pd.Series(position).groupby(groups.labels).max().reindex(range(len(names))).to_numpy()
    trunks = [name for name in names if name not in parents]
    if len(trunks) != 1 or not set(parents.values()) <= set(names) or np.isnan(ends).any():
        raise InputError(
            f"{where} must give all branches but one a parent, and each needs cells with a "
            f"position. The branches are {listing(names)}."
        )
    # Node 0 is the root, and node b + 1 is the end of branch b.
    above = np.array([names.index(parents[name]) + 1 if name in parents else 0 for name in names])
    starts = np.append(np.nanmin(position), ends)[above]
    if early := [name for name, wrong in zip(names, ends <= starts, strict=True) if wrong]:
        raise InputError(f"{where}: {listing(early)} must end later than its parent does.")
    offset = position - starts[groups.labels]
    if n_early := np.count_nonzero(offset < 0):
        note(f"{n_early} cells lie before the fork that their branch leaves, and are put on it.")
    edges = np.column_stack([above, np.arange(len(names)) + 1])
    edge = np.maximum(groups.labels, 0)
    return Trajectory.network(
        edges, ends - starts, edge, np.maximum(offset, 0), cells=cells, root=0
    )
