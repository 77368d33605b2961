"""A row for each batch correction of a study."""

import numpy as np
import pandas as pd

from ....core.pipeline_table import INTEGRATE, NONE, OWN_EMBEDDING, REDUCE
from ....core.steps import Step
from ....core.values import Components
from ...analysis import Analysis
from ..consensus.answer import consensus_of, separating_pipelines
from ..consensus.members import SEPARATION
from ..interface import StudyResults
from .effects import mixing, structure_kept

COLUMNS = ("correction", "mixing", "removed", "kept", SEPARATION, "pipelines", "separating")
_MAX_CELLS = 2000  # Budget.
_START = "before correction"


def corrections_of(results: StudyResults) -> pd.Series:
    """Each pipeline's correction. The user's embedding counts as one."""
    table = results.plan.table
    return table.corrections.mask(table.names[REDUCE] == OWN_EMBEDDING, OWN_EMBEDDING)


def correction_table(results: StudyResults) -> pd.DataFrame:
    """`mixing` and `kept` are those of its first pipeline on the most lenient subset."""
    plan, batches = results.plan, results.lenient_data.batches
    if batches is None or not plan.dataset.can_be_corrected:
        return pd.DataFrame(columns=list(COLUMNS))
    table, points = _verdicts(results), _coordinates(results)
    # Genes that are selected within batches change neighbours too, which is no loss.
    start = points.pop(_START, points.get(NONE))
    batches = batches.take(np.arange(batches.n_cells)[:_MAX_CELLS])
    table["mixing"] = pd.Series({name: mixing(own, batches) for name, own in points.items()})
    if start is not None:
        others = {name: own for name, own in points.items() if name != NONE}
        table["kept"] = pd.Series(
            {n: structure_kept(start, own, batches) for n, own in others.items()}
        )
        if (before := mixing(points.get(NONE, start), batches)) < 1:
            table["removed"] = ((table["mixing"] - before) / (1 - before)).clip(lower=0)
    table = table.sort_index(key=lambda names: names != NONE, kind="stable")
    return table.reset_index(names="correction").reindex(columns=list(COLUMNS))


def _verdicts(results: StudyResults) -> pd.DataFrame:
    """By correction: its results' median separation, and how many pipelines lose their vote."""
    corrections, separating = corrections_of(results), results.shared(separating_pipelines)
    members = pd.DataFrame(
        [
            (corrections[m.pipeline], m.pipeline, m.strengths[SEPARATION])
            for m in results.shared(consensus_of).members
            if m.vote
        ],
        columns=["correction", "pipeline", SEPARATION],
    ).groupby("correction", sort=False)
    columns = {
        SEPARATION: members[SEPARATION].median(),
        "pipelines": members["pipeline"].nunique(),
        "separating": members["pipeline"].agg(lambda own: len(separating & set(own))),
    }
    return pd.DataFrame(columns)


def _coordinates(results: StudyResults) -> dict[str, np.ndarray]:
    plan, corrections, points = results.plan, corrections_of(results), {}
    for analysis in (each for each in plan.to_compute if each.subset is plan.subsets[0]):
        steps = {corrections[analysis.pipeline.id]: _corrected_step(analysis)}
        if (correction := analysis.steps.get(INTEGRATE)) and not correction.plugin.spec.centres:
            steps[_START] = correction.inputs["data"]
        for name, step in steps.items():
            if name not in points and step and not step.scratch and results.outcomes.record(step):
                points[name] = results.outcomes.load(step).values[:_MAX_CELLS]
    return points


def _corrected_step(analysis: Analysis) -> Step | None:
    """The coordinates that its later stages start from."""
    if INTEGRATE in analysis.steps:
        return analysis.steps[INTEGRATE]
    for step in (step for step in analysis.result.lineage() if step.plugin):
        if step.plugin.spec.gives is Components or step.plugin.spec.name == OWN_EMBEDDING:
            return step
    return None
