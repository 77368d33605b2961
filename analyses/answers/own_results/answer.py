"""Where a user's own clusters or pseudotime stand among the pipelines."""

import numpy as np
import pandas as pd

from ..audit.trials import references_of
from ..confounders import CONFOUNDERS
from ..consensus.answer import consensus_of
from ..consensus.ranking import agreement_with
from ..interface import Answer, Findings, StudyResults
from ..kinds import kind_of

_COLUMNS = (
    *("column", "result", "consensus", "better_than", "pipelines", "closest", "closest_score"),
    *("reason", *CONFOUNDERS),
)


def _conclude(results: StudyResults) -> Findings:
    """A row per column or audited pipeline: its agreement with the consensus and the grid."""
    consensus = results.shared(consensus_of)
    rows, agreed = [], consensus.by_kind()
    own = {**results.plan.dataset.own_results, **results.shared(references_of)}
    for column, result in own.items():
        kind = kind_of(type(result))
        member = consensus.member("", column, result, 0)
        row = {"column": column, "result": kind, "reason": member.flaw, **member.strengths}
        peers = [peer for peer in consensus.voting(kind) if peer.subset == consensus.lenient]
        scores = agreement_with(result, peers)
        if kind in agreed and not np.isnan(scores).all():
            (ours,), theirs = (agreement_with(agreed[kind], each) for each in ([member], peers))
            row |= {
                "consensus": ours,
                "better_than": np.nan if np.isnan(ours) else np.mean(ours > np.nan_to_num(theirs)),
                "pipelines": np.nanmedian(scores),
                "closest": peers[np.nanargmax(scores)].pipeline,
                "closest_score": np.nanmax(scores),
            }
        rows.append(row)
    return Findings({"compared": pd.DataFrame(rows, columns=list(_COLUMNS))})


ANSWER = Answer(tables=("compared",), conclude=_conclude, early=True)
