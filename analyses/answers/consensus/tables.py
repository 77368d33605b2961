"""The consensus as tables of cells, clusters and genes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....core.trajectory import Trajectory
from ....core.values import Groups
from ...structure.verdict import GROUPS
from ..kinds import stacked
from ..replication import occurrence
from . import genes
from .clusters import stability
from .combining import Consensus

_CELL_COLUMNS = (
    "pseudotime",
    "pseudotime_confidence",
    "lineage",
    "cluster",
    "cluster_confidence",
    "group",
)


def cell_table(consensus: Consensus, doublets: pd.Series) -> pd.DataFrame:
    """A row for each cell of the input. One that every subset drops has only its doublet score."""
    columns: dict[str, Any] = {}
    if consensus.ordering:
        found = consensus.ordering[0]
        columns |= zip(
            _CELL_COLUMNS,
            (found.trajectory.pseudotime, found.confidence, found.lineage_names),
            strict=False,
        )
    if consensus.clusters:
        columns |= {
            "cluster": consensus.clusters.labels.astype(str),
            "cluster_confidence": consensus.clusters.confidence,
        }
    if consensus.structure.verdict == GROUPS:
        columns["group"] = consensus.structure.parts.astype(str)
    table = pd.DataFrame(columns, index=consensus.cells.names, columns=list(_CELL_COLUMNS))
    table = table.reindex(doublets.index.sort_values()).assign(doublet_score=doublets)
    return table.reset_index(names="cell")


def cluster_table(consensus: Consensus, audited: Mapping[str, Groups | Trajectory]) -> pd.DataFrame:
    """The size and stability of each consensus cluster, and of each of the user's own."""
    tables = {}
    if consensus.clusters:
        labels, names = consensus.clusters.labels, consensus.cells.names
        groupings = {"": Groups(labels, np.arange(labels.max() + 1), cells=names)}
        groupings |= {
            c: own for c, own in consensus.data.own_results.items() if isinstance(own, Groups)
        }
        groupings |= {
            pipeline: own.take(pd.Index(own.cells).get_indexer(names))
            for pipeline, own in audited.items()
            if isinstance(own, Groups)
        }
        for column, groups in groupings.items():
            if len(sizes := np.bincount(groups.labels[groups.labels >= 0])):
                table = {"cluster": groups.names[: len(sizes)], "cells": sizes}
                table["stability"] = stability(groups.labels, *consensus.partitions)
                if batch := consensus.data.batch:
                    table["samples"] = occurrence(groups.labels, batch)["samples"]
                tables[column] = pd.DataFrame(table)[sizes > 0]
    return stacked(tables, ("column", "cluster", "cells", "stability", "samples"))


def gene_table(consensus: Consensus) -> pd.DataFrame:
    """The steadiest genes first."""
    table = consensus.genes().reindex(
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
