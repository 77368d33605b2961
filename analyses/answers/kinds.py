"""The kinds of result that answers are given for."""

from collections.abc import Mapping

import pandas as pd

from ...core.trajectory import Trajectory
from ...core.values import Clusters

TRAJECTORY, CLUSTERING, DESCENDANTS = "trajectory", "clustering", "descendants"
# Those that have a consensus. Transport maps, which give descendants, do not.
KINDS: dict[str, type[Trajectory] | type[Clusters]] = {TRAJECTORY: Trajectory, CLUSTERING: Clusters}


def kind_of(result_type: type) -> str:
    """Of an ordering or a clustering."""
    return TRAJECTORY if result_type is Trajectory else CLUSTERING


def stacked(tables: Mapping[str, pd.DataFrame], columns: tuple[str, ...]) -> pd.DataFrame:
    """The tables' rows, with each table's key in the first column."""
    rows = [
        {columns[0]: key} | row for key, table in tables.items() for row in table.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=list(columns))
