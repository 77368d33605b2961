"""The verdict on the data's structure, which rests on no pipeline."""

from collections.abc import Callable
from typing import Any

from ....core.batches import harmony
from ....core.steps import Step
from ....core.values import Table
from ...structure.verdict import GROUPS, MAX_CELLS, Structure, structure_table
from ..confounders import Confounders, Variable
from ..doublets.answer import doublet_scores
from ..interface import Answer, Findings, StudyPlan, StudyResults


def structure_of(results: StudyResults) -> Structure:
    """The stored verdict, with where it places each cell of the most lenient subset."""
    structure = Structure.from_table(results.outcomes.load(_step(results.plan)))
    return structure.by_size(results.plan.placement.everyone(structure.parts))


def confounders_of(results: StudyResults) -> Confounders:
    doublet = results.shared(doublet_scores).to_numpy()[results.plan.subsets[0].cells]
    return Confounders.of(results.lenient_data, results.shared(structure_of).components, doublet)


def lenient_step(
    plan: StudyPlan, name: str, compute: Callable[..., Any], seconds: float, **more: Step
) -> Step:
    """A step on the counts and the batches of the most lenient subset."""
    lenient, dataset = plan.subsets[0], plan.dataset
    inputs = {"counts": plan.counts_step(lenient), **more}
    if dataset.batches:
        inputs["batch"] = Step.given("batch", dataset.batches.take(lenient.cells))
    return Step.of_function(
        name,
        compute,
        inputs,
        seconds=seconds,
        settings=plan.seed,
        libraries=(*harmony.LIBRARIES, "igraph"),
    )


def _step(plan: StudyPlan) -> Step:
    cells, data = plan.subsets[0].cells, plan.dataset
    phase = data.features.phase[plan.subsets[0].genes]
    known = Table(
        {"mito": data.mito_percent[cells], "time": data.time_ranks[cells], "phase": phase}
    )
    seconds = 1 + min(len(cells), MAX_CELLS) * 3e-3
    return lenient_step(
        plan, "structure", structure_table, seconds, known=Step.given("known", known)
    )


def _conclude(results: StudyResults) -> Findings:
    structure = results.shared(structure_of)
    facts = structure.facts()
    if structure.verdict == GROUPS:
        groups = Variable.labels(structure.parts)
        facts["follows"] = results.shared(confounders_of).strengths(groups)
    if doubt := results.plan.dataset.merge_doubt:
        facts["merge_doubt"] = doubt
    nests = results.plan.dataset.batch_columns.within is not None
    return Findings(facts={"structure": facts, "batch_nests_in_time": nests})


ANSWER = Answer(
    steps=lambda plan: {"answers structure": [_step(plan)]}, conclude=_conclude, early=True
)
