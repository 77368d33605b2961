"""Where a user's own clusters or pseudotime stand among the pipelines."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...core.trajectory import Trajectory
from ...core.values import Groups
from .advice import CLUSTERING, TRAJECTORY, Advice
from .confounders import CONFOUNDERS
from .ranking import agreement_with

COLUMNS = (
    *("column", "result", "consensus", "better_than", "pipelines", "closest", "closest_score"),
    *("reason", *CONFOUNDERS),
)


def place_own(advice: Advice, own: Mapping[str, Groups | Trajectory]) -> pd.DataFrame:
    """A row per column: its agreement with the consensus, and with the pipelines."""
    rows, consensus = [], advice.consensus()
    for column, result in own.items():
        kind = TRAJECTORY if isinstance(result, Trajectory) else CLUSTERING
        member = advice.member("", column, result, 0)
        row = {"column": column, "result": kind, "reason": member.flaw, **member.strengths}
        peers = [peer for peer in advice.voting(kind) if peer.subset == advice.lenient]
        scores = agreement_with(result, peers)
        if kind in consensus and not np.isnan(scores).all():
            (ours,), theirs = (agreement_with(consensus[kind], each) for each in ([member], peers))
            row |= {
                "consensus": ours,
                "better_than": np.nan if np.isnan(ours) else np.mean(ours > np.nan_to_num(theirs)),
                "pipelines": np.nanmedian(scores),
                "closest": peers[np.nanargmax(scores)].pipeline,
                "closest_score": np.nanmax(scores),
            }
        rows.append(row)
    return pd.DataFrame(rows, columns=list(COLUMNS))
