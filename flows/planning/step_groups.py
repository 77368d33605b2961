"""Which steps still have to run, in groups that are worth a Prefect task each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from ...analyses.analysis import Analysis
from ...core.pipeline_table import PREPROCESSING
from ...core.step_outcomes import StepOutcomes
from ...core.steps import Step
from ...core.values import GeneRanking
from .fraction import preprocessing_of
from .plan import Plan


@dataclass(eq=False)
class StepGroup:
    """Steps that one worker runs in order."""

    name: str
    steps: list[Step] = field(default_factory=list)


def pending_groups(wanted: Iterable[tuple[str, Step]], outcomes: StepOutcomes) -> list[StepGroup]:
    """The missing steps behind each (group's name, step). Every group follows those that it needs.

    A scratch matrix is made again if a missing step takes it.
    """
    groups: list[StepGroup] = []
    seen: set[str] = set()

    def visit(step: Step, name: str) -> None:
        if step.compute is None or step.key in seen:
            return
        seen.add(step.key)
        if outcomes.is_at_hand(step):
            return
        name = step.own_task or name
        for parent in step.inputs.values():
            visit(parent, name)
        if not groups or groups[-1].name != name:
            groups.append(StepGroup(name))
        groups[-1].steps.append(step)

    for name, step in wanted:
        visit(step, name)
    return groups


def study_groups(plan: Plan, outcomes: StepOutcomes) -> list[StepGroup]:
    """A group per subset and preprocessing, depth first so that few matrices exist at a time."""
    wanted: list[tuple[str, Step]] = []
    for subset, group in groupby(plan.to_compute, lambda analysis: analysis.subset):
        analyses = sorted(group, key=_preprocessing_order)
        counts = plan.counts_step(subset)
        wanted += [(counts.own_task, step) for step in _shared_selections(analyses, counts)]
        for analysis in analyses:
            name = f"{subset.name} {preprocessing_of(analysis.pipeline)}"
            wanted += [(name, step) for step in analysis.steps.values() if not step.scratch]
        if subset is plan.subsets[0]:
            wanted += plan.early_steps
    return pending_groups([*wanted, *plan.answer_steps], outcomes)


def _shared_selections(analyses: Iterable[Analysis], counts: Step) -> list[Step]:
    """Genes chosen from the counts come first, so that no normalisation waits for another."""
    steps = (step for analysis in analyses for step in analysis.result.lineage())
    on_counts = (step for step in steps if step.plugin and step.inputs["data"].key == counts.key)
    return [step for step in on_counts if step.plugin.spec.gives is GeneRanking]


def _preprocessing_order(analysis: Analysis) -> tuple[float, str]:
    """Slow preprocessings go first, so that quick ones fill the other workers at the end."""
    seconds = sum(analysis.steps[name].seconds for name in PREPROCESSING if name in analysis.steps)
    return -seconds, preprocessing_of(analysis.pipeline)
