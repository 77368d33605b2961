"""The consensus as tables of cells, clusters and genes."""

from typing import Any

import numpy as np
import pandas as pd

from ...core.values import Groups
from ..structure.verdict import GROUPS
from . import genes
from .advice import Advice
from .clusters import stability

_CELL_COLUMNS = (
    "pseudotime",
    "pseudotime_confidence",
    "lineage",
    "cluster",
    "cluster_confidence",
    "group",
)


def cell_table(advice: Advice, cells: np.ndarray) -> pd.DataFrame:
    """A row for each of the input's `cells`, by name. Those that every subset drops are empty."""
    columns: dict[str, Any] = {}
    if advice.ordering:
        found = advice.ordering[0]
        columns |= zip(
            _CELL_COLUMNS,
            (found.trajectory.pseudotime, found.confidence, found.lineage_names),
            strict=False,
        )
    if advice.clusters:
        columns |= {
            "cluster": advice.clusters.labels.astype(str),
            "cluster_confidence": advice.clusters.confidence,
        }
    if advice.structure.verdict == GROUPS:
        columns["group"] = advice.structure.parts.astype(str)
    table = pd.DataFrame(columns, index=advice.cells.names, columns=list(_CELL_COLUMNS))
    return table.reindex(np.sort(cells)).reset_index(names="cell")


def cluster_table(advice: Advice) -> pd.DataFrame:
    """The size and stability of each consensus cluster, and of each of the user's own."""
    tables = {}
    if advice.clusters:
        labels, names = advice.clusters.labels, advice.cells.names
        groupings = {"": Groups(labels, np.arange(labels.max() + 1), cells=names)}
        groupings |= {
            c: own for c, own in advice.data.own_results.items() if isinstance(own, Groups)
        }
        for column, groups in groupings.items():
            if len(sizes := np.bincount(groups.labels[groups.labels >= 0])):
                table = {"cluster": groups.names[: len(sizes)], "cells": sizes}
                table["stability"] = stability(groups.labels, *advice.partitions)
                tables[column] = pd.DataFrame(table)[sizes > 0]
    return stacked(tables, ("column", "cluster", "cells", "stability"))


def gene_table(advice: Advice) -> pd.DataFrame:
    """The steadiest genes first."""
    table = advice.genes().reindex(
        columns=["gene", *genes.TRAJECTORY_COLUMNS, *genes.CLUSTER_COLUMNS]
    )
    order = [
        "trajectory_frequency",
        "explained",
        "cluster_frequency",
        "cluster_correlation",
        "gene",
    ]
    return table.sort_values(order, ascending=[False] * 4 + [True])


def stacked(tables: dict[str, pd.DataFrame], columns: tuple[str, ...]) -> pd.DataFrame:
    """The tables' rows, with each table's key in the first column."""
    rows = [
        {columns[0]: key} | row for key, table in tables.items() for row in table.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=list(columns))
