"""Pipelines in order of their agreement with the consensus, and the one to recommend."""

from collections.abc import Mapping, Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np
import pandas as pd

from ....core.trajectory import Trajectory
from ....core.values import Clusters
from ...clusters.matching import best_matches
from ...scores import compare
from .members import Member

_SCORED = ("pipeline", "score", "spread", "guided", "reason")
_REPLAY = ("resolution", "n_clusters", "recovered")
COLUMNS = ("result", "pipeline", "rank", "score", "spread", "guided", "reason", *_REPLAY)
_AT_ONCE = 12  # Budget.
_LEAST_MARGIN = 0.02  # Convention: scores this close are tied, however steady they are.
_RECOVERED = 0.6  # Convention: a Jaccard index.
_MOST_FLAWED = 0.5  # Convention: the share of the votes in which a flaw rules a pipeline out.


def agreement_with(
    reference: Clusters | Trajectory, members: Sequence[Member], score: str = ""
) -> np.ndarray:
    """Each member's `score` against a result: by default its ARI or geodesic one.

    Members come by subset.
    """
    score = score or ("ari" if isinstance(reference, Clusters) else "geodesic")
    found = []
    for _, group in groupby(members, lambda member: member.subset):
        results = [member.result for member in group]
        for start in range(0, len(results), _AT_ONCE):
            found += list(
                compare(score, [reference, *results[start : start + _AT_ONCE]])[0].score[0, 1:]
            )
    return np.array(found)


def rank_pipelines(
    consensus: Clusters | Trajectory,
    members: Sequence[Member],
    attempted: Mapping[str, Mapping[str, float]],
    lenient: str,
) -> pd.DataFrame:
    """A row per pipeline. Those told a root or the time rank apart, and flawed ones not at all.

    `attempted` has each pipeline's subsets and their votes. A failure scores 0 there.
    """
    scores = np.nan_to_num(agreement_with(consensus, members))
    branches = isinstance(consensus, Trajectory) and consensus.lineages is not None
    # A distance from the root claims no shape, so on a tree it is judged as a pseudotime.
    rooted = np.array([bool(branches and m.guided and _is_one_line(m.result)) for m in members])
    if rooted.any():
        scores[rooted] = np.nan_to_num(
            agreement_with(consensus, list(compress(members, rooted)), "pseudotime")
        )
    done = {(m.pipeline, m.subset): (m, score) for m, score in zip(members, scores, strict=True)}
    rows = []
    for pipeline, votes in attempted.items():
        runs = [done.get((pipeline, subset)) for subset in votes]
        weights, values = list(votes.values()), np.array([run[1] if run else 0.0 for run in runs])
        mean = np.average(values, weights=weights)
        spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        flaws = [run[0].flaw if run else "it fails" for run in runs]
        replayed = done.get((pipeline, lenient))
        reason = replayed[0].flaw if replayed else "it has no result on the most lenient subset"
        if not reason and np.average(list(map(bool, flaws)), weights=weights) >= _MOST_FLAWED:
            reason = next(filter(None, flaws))
        guided = next((run[0].guided for run in runs if run), "")
        if not (reason or guided) and branches and replayed and _is_one_line(replayed[0].result):
            reason = "it forces the branches onto one line"
        replay = _replay(consensus, replayed[0]) if replayed else {}
        rows.append(
            {**dict(zip(_SCORED, (pipeline, mean, spread, guided, reason), strict=True)), **replay}
        )
    table = pd.DataFrame(rows, columns=[*_SCORED, *_REPLAY]).astype(dict.fromkeys(_REPLAY, float))
    table = table.assign(out=table["reason"] != "", apart=table["guided"] != "")
    # A rare cluster hardly moves the ARI, so among the best, those that keep it come first.
    best = table.groupby(["out", "apart"])["score"].transform("max")
    table["kept"] = table["recovered"].where(table["score"] >= best - _LEAST_MARGIN)
    table = table.sort_values(
        ["out", "apart", "kept", "score"], ascending=[True, True, False, False], kind="stable"
    )
    rank = table.groupby(["out", "apart"]).cumcount() + 1
    return table.assign(rank=rank.mask(table["out"]).astype("Int64"))[list(COLUMNS[1:])]


def recommend(ranking: pd.DataFrame) -> dict[str, Any] | None:
    """The best pipeline, those that it cannot be told from, and the best of the guided ones."""
    ranked = ranking[ranking["reason"] == ""]
    if ranked.empty:
        return None
    best, is_guided = ranked.iloc[0], ranked["guided"] != ""
    peers = ranked[is_guided == is_guided.iloc[0]]
    tied = peers["score"] >= best["score"] - max(_LEAST_MARGIN, best["spread"])
    tied &= ~(peers["recovered"] < best["recovered"])
    return {
        "pipeline": best["pipeline"],
        "score": float(best["score"]),
        "spread": float(best["spread"]),
        "median": float(ranking["score"].median()),
        "guided": best["guided"],
        "ties": peers["pipeline"][tied].tolist()[1:],
        "best_guided": None if best["guided"] else next(iter(ranked["pipeline"][is_guided]), None),
        **best[list(_REPLAY)].dropna().astype(float).to_dict(),
    }


def _replay(consensus: Clusters | Trajectory, member: Member) -> dict[str, float | None]:
    """What a clustering gives on the most lenient subset."""
    if not (isinstance(consensus, Clusters) and isinstance(member.result, Clusters)):
        return {}
    labels = member.result.labels
    jaccard = best_matches(consensus.labels[member.rows], labels)[1]
    values = member.resolution, len(np.unique(labels[labels >= 0])), int(sum(jaccard >= _RECOVERED))
    return dict(zip(_REPLAY, values, strict=True))


def _is_one_line(result: Clusters | Trajectory) -> bool:
    if not isinstance(result, Trajectory):
        return False
    if result.lineages is not None:
        return result.lineages.shape[1] == 1
    return len(result.edges) == 1
