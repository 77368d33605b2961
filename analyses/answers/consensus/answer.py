"""The consensus, its genes, and the pipeline that comes closest to it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....core.dataset import Dataset
from ....core.pipeline_table import INTEGRATE, REDUCE
from ....core.steps import Step
from ....core.trajectory import Trajectory
from ....core.values import Clusters
from ....methods.pipeline import Pipeline
from ...clusters import space
from ...structure.trajectories import LINE, TREE
from ...structure.verdict import BATCHES
from ..confounders import CONFOUNDERS
from ..doublets.answer import doublet_scores
from ..interface import Answer, Findings, StudyPlan, StudyResults
from ..kinds import CLUSTERING, KINDS, TRAJECTORY, stacked
from ..structure.answer import confounders_of, lenient_step, structure_of
from ..votes import votes_of
from . import ranking
from .combining import Consensus
from .members import SEPARATES_BATCHES, SEPARATION
from .shape_tables import COLUMNS, part_list, shape_tables
from .tables import cell_table, gene_table

_GUIDE = "none/none/none/scshaper_plus"


def consensus_of(results: StudyResults) -> Consensus:
    """Every clustering and ordering that succeeded, ready to be combined."""
    plan, outcomes, guide = results.plan, results.outcomes, _guide_step(results.plan)
    consensus = Consensus(
        results.lenient_data,
        plan.subsets[0].name,
        results.shared(structure_of),
        results.shared(confounders_of),
        outcomes.load(guide).pseudotime if guide and outcomes.record(guide) else None,
        space.Space(**outcomes.load(step).columns) if (step := _space_step(plan)) else None,
        results.shared(doublet_scores).to_numpy()[plan.subsets[0].cells],
        plan.placement,
    )
    votes = results.shared(votes_of)["vote"]
    # A subset that ran a part of the grid keeps its whole vote, which its results share.
    sizes = Counter((each.subset.name, each.pipeline.method.gives) for each in plan.analyses)
    for analysis in plan.to_compute:
        pipeline, subset = analysis.pipeline, analysis.subset.name
        kind = pipeline.method.gives
        has_vote = kind in KINDS.values() and pipeline.id not in plan.outsiders
        if has_vote and outcomes.record(analysis.result):
            result, guided = outcomes.load(analysis.result), _guided(pipeline, plan.dataset)
            member = consensus.member(
                subset,
                pipeline.id,
                result,
                votes[subset] * (sizes[consensus.lenient, kind] / sizes[subset, kind]),
                guided,
                corrected=INTEGRATE in pipeline.choices,
                resolution=_resolution(pipeline),
            )
            consensus.members.append(member)
    return consensus


def separating_pipelines(results: StudyResults) -> set[str]:
    """Those that separate batches in over half of their votes."""
    balance: dict[str, float] = defaultdict(float)
    for member in results.shared(consensus_of).members:
        balance[member.pipeline] += member.vote * (1 if member.flaw == SEPARATES_BATCHES else -1)
    return {pipeline for pipeline, votes in balance.items() if votes > 0}


def flat_embedding(
    results: StudyResults, pipelines: Collection[str]
) -> tuple[str, np.ndarray] | None:
    """The first of these pipelines that has one on the most lenient subset, and its own."""
    plan, outcomes = results.plan, results.outcomes
    for analysis in plan.to_compute:
        step, pipeline = analysis.steps.get(REDUCE), analysis.pipeline.id
        is_wanted = analysis.subset is plan.subsets[0] and pipeline in pipelines
        if is_wanted and step and outcomes.record(step):
            values = outcomes.load(step).values
            if values.shape[1] == 2:
                return pipeline, values
    return None


def _guide_step(plan: StudyPlan) -> Step | None:
    """The ordering that weighs the pipelines' own. A grid with no trajectory needs none."""
    if any(pipeline.method.gives is Trajectory for pipeline in plan.pipelines):
        return plan.analysis(Pipeline.parse(_GUIDE, {}), plan.subsets[0]).result
    return None


def _space_step(plan: StudyPlan) -> Step | None:
    """Where the splits between clusters are tested. A grid with no clustering needs none."""
    if not any(pipeline.method.gives is Clusters for pipeline in plan.pipelines):
        return None
    seconds = 0.2 + min(len(plan.subsets[0].cells), space.MAX_CELLS) * 5e-4
    return lenient_step(plan, "cluster space", space.space_table, seconds)


def _steps(plan: StudyPlan) -> dict[str, list[Step]]:
    steps = {"answers guide": _guide_step(plan), "answers clusters": _space_step(plan)}
    return {name: [step] for name, step in steps.items() if step}


def _conclude(results: StudyResults) -> Findings:
    plan, consensus, votes = results.plan, results.shared(consensus_of), results.shared(votes_of)
    agreed = {
        kind: consensus.member("consensus", kind, result, 0)
        for kind, result in consensus.by_kind().items()
    }
    rankings = {kind: _ranking(plan, consensus, kind, votes["vote"]) for kind in agreed}
    confounders = (
        {"subset": m.subset, "pipeline": m.pipeline, **m.strengths, "reason": m.flaw}
        for m in (*agreed.values(), *consensus.members)
    )
    mapped_by, places = _map(results, consensus)
    tables = {
        **shape_tables(consensus),
        "votes": votes.reset_index(),
        "cells": cell_table(consensus, results.shared(doublet_scores), results.plan.dataset),
        "genes": gene_table(consensus),
        "map": places,
        "ranking": stacked(rankings, ranking.COLUMNS),
        "confounders": pd.DataFrame(
            confounders, columns=["subset", "pipeline", *CONFOUNDERS, SEPARATION, "reason"]
        ),
    }
    guide = _guide_step(plan)
    is_divided = bool(consensus.clusters and consensus.clusters.labels.any())
    has_clusters = is_divided and consensus.structure.because != BATCHES
    parts = part_list(consensus)
    has_path = any(part["shape"] in (LINE, TREE) for part in parts)
    supported = {TRAJECTORY: has_path, CLUSTERING: has_clusters}
    facts: dict[str, Any] = {
        "recommended": {
            kind: ranking.recommend(rankings[kind])
            if kind in rankings and supported[kind]
            else None
            for kind in KINDS
        },
        "parts": parts,
        "mapped_by": mapped_by,
        "one_pipeline": [k for k in agreed if len({m.pipeline for m in consensus.trusted(k)}) == 1],
        "guide_failure": results.outcomes.failures.get(guide.key) if guide else None,
    }
    if consensus.ordering:
        ordering, direction = consensus.ordering
        topology = next(iter(ordering.parts.values())).topology
        facts |= {"direction": direction, "lineages": len(ordering.lineages)}
        facts["starts_inside"] = bool(topology and topology.starts_inside)
    return Findings(tables, facts)


def _resolution(pipeline: Pipeline) -> float | None:
    value = getattr(pipeline.plugins[-1], "resolution", None)
    return float(value) if isinstance(value, int | float) else None


def _guided(pipeline: Pipeline, dataset: Dataset) -> str:
    """Whether the pipeline was told the `time`, or the `root`."""
    specs, has_root = [plugin.spec for plugin in pipeline.plugins], dataset.root is not None
    if any(spec.uses("time", given=dataset.time is not None) for spec in specs):
        return "time"
    if any(spec.uses("root", given=has_root) for spec in specs):
        return "root" if has_root else "time"
    return ""


def _ranking(
    plan: StudyPlan, consensus: Consensus, kind: str, votes: Mapping[str, float]
) -> pd.DataFrame:
    attempted: dict[str, dict[str, float]] = {}
    for analysis in plan.to_compute:
        name, pipeline = analysis.subset.name, analysis.pipeline
        if (
            votes[name]
            and pipeline.method.gives is KINDS[kind]
            and pipeline.id not in plan.outsiders
        ):
            attempted.setdefault(pipeline.id, {})[name] = votes[name]
    return ranking.rank_pipelines(
        consensus.by_kind()[kind], consensus.voting(kind), attempted, consensus.lenient
    )


def _map(results: StudyResults, consensus: Consensus) -> tuple[str, pd.DataFrame]:
    """Coordinates to draw on, and their pipeline. With no flat embedding, the structure's axes."""
    sound = results.plan.table.rows.keys() - results.shared(separating_pipelines)
    pipeline, points = flat_embedding(results, sound) or ("", consensus.structure.points)
    x, y = np.pad(points, ((0, 0), (0, 2))).T[:2]
    return pipeline, pd.DataFrame({"cell": consensus.cells.names, "x": x, "y": y})


ANSWER = Answer(
    steps=_steps,
    tables=("votes", "cells", "genes", "map", "ranking", "confounders", *COLUMNS),
    conclude=_conclude,
    early=True,
)
