"""How an audited result holds under seeds, subsamples, subsets and its own parameters."""

import numpy as np
import pandas as pd

from ....core.steps import Step
from ....core.values import Groups
from ....methods.pipeline import Pipeline
from ...clusters.matching import best_matches
from ..interface import Answer, Findings, StudyPlan, StudyResults
from ..kinds import kind_of, stacked
from .trials import (
    PARAMETER,
    SUBSET,
    as_written,
    failure_of,
    references_of,
    trial_scores,
    trials_of,
)


def _steps(plan: StudyPlan) -> dict[str, list[Step]]:
    """A task each, as a user's function may be slow. The grid has the subsets', unless sketched."""
    tasks = {}
    for pipeline in plan.audited:
        name = f"audit {pipeline.id}"
        tasks[name] = [as_written(plan, pipeline).result]
        for trial in trials_of(plan, pipeline):
            if trial.change != SUBSET or plan.subsets[0].unsketched:
                tasks[f"{name} {trial.change} {trial.setting}"] = [trial.analysis.result]
    return tasks


def _conclude(results: StudyResults) -> Findings:
    plan, references = results.plan, results.shared(references_of)
    facts = {
        pipeline.id: {
            "result": kind_of(pipeline.method.gives),
            "failure": failure_of(results, as_written(plan, pipeline).result) or None,
        }
        for pipeline in plan.audited
    }
    clusters = {
        pipeline.id: _cluster_table(results, pipeline, reference)
        for pipeline in plan.audited
        if isinstance(reference := references.get(pipeline.id), Groups)
    }
    tables = {
        "audit": results.shared(trial_scores),
        "audit_clusters": stacked(clusters, ("pipeline", "cluster", "cells", "stability")),
    }
    return Findings(tables, {"audited": facts})


def _cluster_table(results: StudyResults, pipeline: Pipeline, reference: Groups) -> pd.DataFrame:
    """Each cluster's mean Jaccard index with its best match, under seeds, subsamples and subsets.

    A run counts for a cluster if it has any of its cells.
    """
    cells, runs = pd.Index(reference.cells), []
    for trial in trials_of(results.plan, pipeline):
        step = trial.analysis.result
        if trial.change != PARAMETER and trial.counts(results) and results.outcomes.record(step):
            result = results.outcomes.load(step)
            own = reference.labels[cells.get_indexer(result.cells)]
            # The last of the other's labels holds its unclustered cells.
            other = np.where(result.labels < 0, result.labels.max() + 1, result.labels)
            jaccard = pd.Series(best_matches(own, other)[1])
            runs.append(jaccard[jaccard.index.isin(own)].rename(trial.change))
    sizes = np.bincount(reference.labels[reference.labels >= 0], minlength=len(reference.names))
    table = pd.DataFrame({"cluster": reference.names, "cells": sizes})
    # Each kind of change weighs the same, however many runs it has.
    table["stability"] = pd.DataFrame(runs).groupby(level=0).mean().mean() if runs else np.nan
    return table[sizes > 0]


ANSWER = Answer(steps=_steps, tables=("audit", "audit_clusters"), conclude=_conclude, early=True)
