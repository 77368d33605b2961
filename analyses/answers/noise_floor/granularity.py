"""Agreement at a like granularity, so that cutting a cluster in two is no disagreement."""

from collections.abc import Callable
from dataclasses import replace
from itertools import batched

import numpy as np
import pandas as pd

from ....core.values import Clusters
from ...clusters.matching import merged
from ...partitions import rand_of
from ..consensus.answer import consensus_of
from ..consensus.clusters import ClusterConsensus
from ..interface import StudyResults
from ..kinds import CLUSTERING
from ..votes import votes_of
from .agreement import Agreement, agreement_by_kind
from .repeats import repeats_of

_MOST_CELLS = 3000  # Budget.
_AT_ONCE = 500  # Budget: pairs.


def like_agreement(results: StudyResults) -> dict[str, Agreement]:
    """`agreement_by_kind`, with every clustering merged to the level of the consensus first.

    Resolutions that are too low to give that level take no part. One cluster is no such level.
    Splitting a cluster by batch is no mere subdivision, so the pairs that are set aside stay plain.
    """
    kinds, consensus = results.shared(agreement_by_kind), results.shared(consensus_of)
    clusters = consensus.clusters
    if CLUSTERING not in kinds or not (clusters and clusters.labels.any()):
        return kinds
    scores = _Scores(results, clusters)
    coarse = [m.pipeline for m in consensus.members if m.resolution in clusters.too_coarse]

    def rescored(rows: pd.DataFrame, score: Callable[[pd.DataFrame], np.ndarray]) -> pd.DataFrame:
        rows = rows[~rows.filter(["pipeline", "first", "second"]).isin(coarse).any(axis=1)]
        # A cluster that straddles a cut can fall to either side, which is no disagreement.
        return rows.assign(score=np.fmax(score(rows), rows["score"].to_numpy(float)))

    plain = kinds[CLUSTERING]
    like = replace(
        plain,
        pairs=rescored(plain.pairs, scores.pairs),
        across=rescored(plain.across, scores.across),
        repeats=rescored(plain.repeats, scores.repeats),
    )
    return kinds | {CLUSTERING: like}


class _Scores:
    """The ARI of merged clusterings. One that is left with a single cluster agrees with nothing."""

    def __init__(self, results: StudyResults, clusters: ClusterConsensus) -> None:
        self._results, self._clusters = results, clusters
        self._consensus = results.shared(consensus_of)
        self._merged = {
            (member.subset, member.pipeline): self._merge(member.result)
            for member in self._consensus.members
            if isinstance(member.result, Clusters)
        }

    def pairs(self, rows: pd.DataFrame) -> np.ndarray:
        votes = self._results.shared(votes_of)["vote"].loc[lambda vote: vote > 0]
        sides = rows["first"], rows["second"]
        scores = [
            self._score(*([self._merged.get((subset, p)) for p in side] for side in sides))
            for subset in votes.index
        ]
        weights = votes.to_numpy() @ ~np.isnan(scores)
        return votes.to_numpy() @ np.nan_to_num(scores) / np.where(weights, weights, np.nan)

    def across(self, rows: pd.DataFrame) -> np.ndarray:
        sides = (zip(rows[side], rows["pipeline"], strict=True) for side in ("first", "second"))
        return self._score(*([self._merged.get(key) for key in side] for side in sides))

    def repeats(self, rows: pd.DataFrame) -> np.ndarray:
        planned, outcomes = self._results.shared(repeats_of), self._results.outcomes
        steps = (planned[number].again for number in rows.index)
        again = [self._merge(outcomes.load(s)) if outcomes.record(s) else None for s in steps]
        originals = [self._merged.get((self._consensus.lenient, p)) for p in rows["pipeline"]]
        return self._score(originals, again)

    def _merge(self, result: Clusters) -> np.ndarray:
        labels = self._clusters.spread(result, self._consensus.rows_of(result))
        return merged(labels, self._clusters.labels)[:_MOST_CELLS].astype(np.int32) + 1

    def _score(self, first: list[np.ndarray | None], second: list[np.ndarray | None]) -> np.ndarray:
        scores, k = np.full(len(first), np.nan), self._clusters.hierarchy.n_clusters + 1
        codes = (
            (number, a * k + b)
            for number, (a, b) in enumerate(zip(first, second, strict=True))
            if a is not None and b is not None
        )
        for some in batched(codes, _AT_ONCE, strict=False):
            tables = np.array([np.bincount(own, minlength=k * k).reshape(k, k) for _, own in some])
            scores[[number for number, _ in some]] = rand_of(tables[:, 1:, 1:])
        return scores
