"""The effect of each stage, filter and parameter on each kind of result."""

from ..interface import Answer, Findings, StudyResults
from ..kinds import KINDS, stacked
from ..noise_floor.granularity import like_agreement
from ..votes import threshold_pairs, votes_of
from .effects import COLUMNS, attribute


def _conclude(results: StudyResults) -> Findings:
    plan, votes = results.plan, results.shared(votes_of)["vote"].to_dict()
    thresholds = threshold_pairs(plan.subsets, plan.same_as, votes)
    effects = {
        # Transport maps are not compared across subsets.
        kind: attribute(agreement, thresholds if kind in KINDS else {}, plan.table)
        for kind, agreement in results.shared(like_agreement).items()
    }
    return Findings({"attribution": stacked(effects, ("result", *COLUMNS))})


ANSWER = Answer(tables=("attribution",), conclude=_conclude)
