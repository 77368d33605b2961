"""How well results of one kind agree: between pipelines, between subsets, and when repeated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...repeatability import ALL_TRAJECTORIES
from ..consensus.answer import separating_pipelines
from ..interface import StudyResults
from ..kinds import CLUSTERING, DESCENDANTS, TRAJECTORY
from ..votes import votes_of
from .repeats import repeat_scores

_KIND_OF_SCORE = {"ari": CLUSTERING, "transport": DESCENDANTS}


@dataclass(frozen=True)
class Agreement:
    """Tables with a `score`, among the subsets that vote.

    `pairs` compares the pipelines `first` and `second`. `across` has each `pipeline` against
    itself in the subsets `first` and `second`, and `repeats` after a `change`. Pipelines that
    separate batches are left out, unless all do. Their pairs across corrections are `set_aside`.
    """

    pairs: pd.DataFrame
    across: pd.DataFrame
    repeats: pd.DataFrame
    set_aside: pd.DataFrame = field(default_factory=pd.DataFrame)


def agreement_by_kind(results: StudyResults) -> dict[str, Agreement]:
    scores, votes = results.scores, results.shared(votes_of)["vote"]
    outsiders = results.plan.outsiders
    within = scores.within[~scores.within[["first", "second"]].isin(outsiders).any(axis=1)]
    matrices: dict[str, list[str]] = {}
    pipelines: dict[str, set[str]] = {}
    for matrix in scores.matrices:
        kind = TRAJECTORY if matrix.name == ALL_TRAJECTORIES else _KIND_OF_SCORE.get(matrix.score)
        if kind and (members := set(matrix.members) - outsiders):
            matrices.setdefault(kind, []).append(matrix.name)
            pipelines.setdefault(kind, set()).update(members)
    voting, repeats = votes.index[votes > 0], results.shared(repeat_scores)
    across = scores.across[
        scores.across["first"].isin(voting) & scores.across["second"].isin(voting)
    ]
    found, corrections = {}, results.plan.table.corrections
    for kind, names in matrices.items():
        sound = pipelines[kind] - results.shared(separating_pipelines) or pipelines[kind]
        pairs = voted_pairs(within[within["comparison"].isin(names)], votes.to_dict())
        are_sound = pairs["first"].isin(sound) & pairs["second"].isin(sound)
        differ = pairs["first"].map(corrections) != pairs["second"].map(corrections)
        found[kind] = Agreement(
            pairs[are_sound],
            across[across["pipeline"].isin(sound)],
            repeats[repeats["pipeline"].isin(pipelines[kind])],
            pairs[~are_sound & differ],
        )
    return found


def voted_pairs(scores: pd.DataFrame, votes: Mapping[str, float]) -> pd.DataFrame:
    """`first`, `second` and `score` of different pipelines, averaged by the subsets' votes."""
    scores = scores[(scores["detail"] == "") & (scores["first"] != scores["second"])]
    weights = scores["subset"].map(votes).astype(float).where(scores["score"].notna())
    sums = scores.assign(score=scores["score"] * weights, weight=weights)
    sums = sums.groupby(["first", "second"], sort=False)[["score", "weight"]].sum()
    return (sums["score"] / sums["weight"]).dropna().rename("score").reset_index()
