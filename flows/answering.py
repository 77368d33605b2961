"""From a study's stored results to its answers: tables, and facts for `summary.json`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..analyses.answers import attribution, ranking
from ..analyses.answers.advice import CLUSTERING, DESCENDANTS, KINDS, TRAJECTORY, Advice
from ..analyses.answers.confounders import CONFOUNDERS
from ..analyses.answers.own_results import place_own
from ..analyses.answers.tables import cell_table, cluster_table, gene_table, stacked
from ..analyses.answers.votes import subset_votes, threshold_pairs
from ..analyses.repeatability import ALL_TRAJECTORIES
from ..analyses.structure.verdict import CONTINUOUS, GROUPS, NONE, Structure
from ..core.dataset import Dataset
from ..core.store import Store
from ..core.values import Clusters
from ..methods.pipeline import Pipeline
from .comparing import Comparisons, Scores
from .evidence import Evidence
from .plan import Plan
from .schedule import Ledger

CONSENSUS = "consensus"
_SCORED_AS = {"ari": CLUSTERING, "transport": DESCENDANTS}


@dataclass(frozen=True)
class AnswerTables:
    """The tables by name, and the facts for `summary.json`."""

    tables: dict[str, pd.DataFrame]
    facts: dict[str, Any]


def answer(
    plan: Plan,
    evidence: Evidence,
    comparisons: Comparisons,
    scores: Scores,
    store: Store,
    ledger: Ledger,
) -> AnswerTables:
    """Everything that the report's first screen and `Study.annotate` rest on."""
    # One thread, so that the tables do not depend on the machine's number of cores.
    with threadpool_limits(1):
        lenient = plan.subsets[0]
        data = plan.dataset.take(lenient.cells, lenient.genes)
        structure = Structure.from_table(store.load(evidence.structure.key), data.counts.cells)
        guide = None
        if evidence.guide and ledger.record(evidence.guide):
            guide = store.load(evidence.guide.key).pseudotime
        advice = Advice(data, lenient.name, structure, guide)
        voters = subset_votes(plan.distinct_subsets, _groups_to_keep(plan, structure))
        votes = dict(zip(voters["subset"], voters["vote"], strict=True))
        _add_members(advice, plan, votes, store, ledger)

        agreed = {
            kind: advice.member(CONSENSUS, kind, r, 0) for kind, r in advice.consensus().items()
        }
        rankings = {kind: _ranking(plan, advice, kind, votes) for kind in agreed}
        sensitivity, agreement = _sensitivity(plan, comparisons, scores, votes)
        tables = {
            "votes": voters,
            "cells": cell_table(advice, plan.dataset.counts.cells),
            "clusters": cluster_table(advice),
            "genes": gene_table(advice),
            "map": _map(plan, advice, store, ledger),
            "ranking": stacked(rankings, ranking.COLUMNS),
            "confounders": pd.DataFrame(
                (
                    {"subset": m.subset, "pipeline": m.pipeline, **m.strengths, "reason": m.flaw}
                    for m in (*agreed.values(), *advice.members)
                ),
                columns=["subset", "pipeline", *CONFOUNDERS, "reason"],
            ),
            "compared": place_own(advice, plan.dataset.own_results),
            **sensitivity,
        }
        supported = {
            TRAJECTORY: structure.verdict == CONTINUOUS,
            CLUSTERING: structure.verdict != NONE,
        }
        facts: dict[str, Any] = {
            "structure": structure.facts(),
            "agreement": agreement,
            "batch_nests_in_time": plan.dataset.batch_nests_in_time,
            "recommended": {
                kind: ranking.recommend(rankings[kind])
                if kind in rankings and supported[kind]
                else None
                for kind in KINDS
            },
            "guide_failure": evidence.guide and ledger.failures.get(evidence.guide.key),
        }
        if structure.verdict == GROUPS:
            facts["structure"]["follows"] = advice.follows(
                Clusters(structure.parts, cells=data.counts.cells)
            )
        if advice.ordering:
            facts |= {"direction": advice.ordering[1], "lineages": len(advice.ordering[0].lineages)}
    return AnswerTables(tables, facts)


def _add_members(
    advice: Advice, plan: Plan, votes: dict[str, float], store: Store, ledger: Ledger
) -> None:
    for analysis in plan.to_compute:
        pipeline, subset = analysis.pipeline, analysis.subset.name
        if pipeline.plugins[-1].spec.gives in KINDS.values() and ledger.record(analysis.result):
            result, guided = store.load(analysis.result.key), _guided(pipeline, plan.dataset)
            advice.members.append(advice.member(subset, pipeline.id, result, votes[subset], guided))


def _guided(pipeline: Pipeline, dataset: Dataset) -> str:
    specs, has_root = [plugin.spec for plugin in pipeline.plugins], dataset.root is not None
    if any(spec.uses("time", given=dataset.time is not None) for spec in specs):
        return "time"
    if any(spec.uses("root", given=has_root) for spec in specs):
        return "root" if has_root else "time"
    return ""


def _groups_to_keep(plan: Plan, structure: Structure) -> dict[str, np.ndarray]:
    groups = {
        f"{str(name)!r} ({column})": annotation.labels == label
        for column in ("time", "batch", "clusters", "root")
        if (annotation := getattr(plan.dataset, column))
        for label, name in enumerate(annotation.names)
    }
    labels = np.full(plan.dataset.counts.n_cells, -1)
    labels[plan.subsets[0].cells] = structure.preliminary
    return groups | {f"preliminary cluster {n}": labels == n for n in range(labels.max() + 1)}


def _ranking(plan: Plan, advice: Advice, kind: str, votes: dict[str, float]) -> pd.DataFrame:
    attempted: dict[str, dict[str, float]] = {}
    for analysis in plan.to_compute:
        name = analysis.subset.name
        if votes[name] and analysis.pipeline.plugins[-1].spec.gives is KINDS[kind]:
            attempted.setdefault(analysis.pipeline.id, {})[name] = votes[name]
    return ranking.rank_pipelines(
        advice.consensus()[kind], advice.voting(kind), attempted, advice.lenient
    )


def _map(plan: Plan, advice: Advice, store: Store, ledger: Ledger) -> pd.DataFrame:
    """Coordinates to draw on: the grid's first flat embedding, else the structure's axes."""
    steps = (
        a.steps["reduce"]
        for a in plan.to_compute
        if a.subset is plan.subsets[0] and "reduce" in a.steps
    )
    embeddings = (store.load(step.key).values for step in steps if ledger.record(step))
    points = next(
        (values for values in embeddings if values.shape[1] == 2), advice.structure.points
    )
    x, y = np.pad(points, ((0, 0), (0, 2))).T[:2]
    return pd.DataFrame({"cell": advice.cells.names, "x": x, "y": y})


def _sensitivity(
    plan: Plan, comparisons: Comparisons, scores: Scores, votes: dict[str, float]
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """The noise floor and the attribution, and the mean agreement of each kind of result."""
    names: dict[str, list[str]] = {}
    members: dict[str, set[str]] = {}
    for matrix in comparisons.matrices:
        if kind := TRAJECTORY if matrix.name == ALL_TRAJECTORIES else _SCORED_AS.get(matrix.score):
            names.setdefault(kind, []).append(matrix.name)
            members.setdefault(kind, set()).update(matrix.members)
    thresholds = threshold_pairs(plan.subsets, plan.same_as, votes)
    voting = [name for name, vote in votes.items() if vote]
    floors, effects = {}, {}
    agreement: dict[str, float] = {}
    for kind in names:
        pairs = attribution.voted_pairs(
            scores.within[scores.within["comparison"].isin(names[kind])], votes
        )
        across, repeats = (
            t[t["pipeline"].isin(members[kind])] for t in (scores.across, scores.repeats)
        )
        across = across[across["first"].isin(voting) & across["second"].isin(voting)]
        agreement |= {kind: float(pairs["score"].mean())} if len(pairs) else {}
        floors[kind] = attribution.noise_floor(pairs, across, repeats)
        effects[kind] = attribution.attribute(
            pairs, across, thresholds if kind in KINDS else {}, repeats
        )
    return {
        "noise_floor": stacked(floors, ("result", *attribution.FLOOR_COLUMNS)),
        "attribution": stacked(effects, attribution.ATTRIBUTION_COLUMNS),
    }, agreement
