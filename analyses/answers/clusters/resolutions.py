"""One pipeline at each resolution, laid over the consensus clusters."""

import numpy as np
import pandas as pd

from ....core.values import Clusters
from ...partitions import overlaps
from ..consensus.answer import consensus_of
from ..consensus.members import Member
from ..interface import StudyResults

COLUMNS = ("pipeline", "resolution", "label", "cluster", "cells")


def resolution_table(results: StudyResults) -> pd.DataFrame:
    """The cells that each of its clusters shares with each consensus cluster.

    It is the first trusted pipeline that the grid has at the most resolutions.
    """
    consensus, table = results.shared(consensus_of), results.plan.table
    assert consensus.clusters
    others = table.parameters.drop(columns=table.parameters.filter(regex=" resolution$").columns)
    kin = pd.concat([table.names, others], axis=1).fillna("").agg(tuple, axis=1)
    ladders: dict[tuple[str, ...], list[Member]] = {
        kin[member.pipeline]: [] for member in consensus.clusters.members
    }
    for member in consensus.members:
        if member.subset == consensus.lenient and member.resolution is not None:
            ladders.get(kin[member.pipeline], []).append(member)
    rows, longest = [], max(ladders.values(), key=len)
    for member in sorted(longest, key=lambda each: each.resolution or 0):
        assert isinstance(member.result, Clusters)
        shared = overlaps(member.result.labels, consensus.clusters.labels[member.rows])
        rows += [
            (member.pipeline, member.resolution, label, cluster, shared[label, cluster])
            for label, cluster in np.argwhere(shared)
        ]
    return pd.DataFrame(rows, columns=list(COLUMNS))
