"""Each cell's doublet score, which `cells.csv` and the confounders take up."""

import numpy as np
import pandas as pd

from ....core.steps import Step
from ....core.values import Clusters, Table
from ....methods.qc.doublets import CITES, LIBRARIES, doublet_table
from ..interface import Answer, Findings, StudyPlan, StudyResults

_SECONDS_TO_LOAD, _SECONDS_PER_CELL = 3, 1.5e-3


def doublet_scores(results: StudyResults) -> pd.Series:
    """By the name of each of the input's cells; NaN where there is none."""
    step, outcomes = _step(results.plan), results.outcomes
    score = outcomes.load(step).columns["score"] if step and outcomes.record(step) else np.nan
    return pd.Series(score, index=results.plan.dataset.counts.cells)


def _step(plan: StudyPlan) -> Step | None:
    if not plan.scores_doublets:
        return None
    data = plan.dataset
    inputs = {"counts": Step.given("counts", data.counts, data.keys["counts"])}
    if data.batch:
        inputs["batch"] = Step.given("batch", Clusters(data.batch.labels, cells=data.batch.cells))
    if not data.is_gene.all():
        inputs["features"] = Step.given("features", Table({"foreign": data.features.foreign}))
    seconds = _SECONDS_TO_LOAD + _SECONDS_PER_CELL * data.counts.n_cells
    return Step.of_function("doublets", doublet_table, inputs, seconds=seconds, libraries=LIBRARIES)


def _steps(plan: StudyPlan) -> dict[str, list[Step]]:
    step = _step(plan)
    return {"answers doublets": [step]} if step else {}


def _conclude(results: StudyResults) -> Findings:
    step, outcomes = _step(results.plan), results.outcomes
    if step is None:
        return Findings()
    record = outcomes.record(step)
    facts = {
        "scored": int(results.shared(doublet_scores).count()),
        "called": int(outcomes.load(step).columns["called"].sum()) if record else 0,
        "notes": list(record.notes) if record else [f"it failed: {outcomes.failures[step.key]}"],
        "cites": CITES,
    }
    return Findings(facts={"doublets": facts})


ANSWER = Answer(steps=_steps, conclude=_conclude, early=True)
