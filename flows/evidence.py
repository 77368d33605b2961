"""The steps that a study runs beyond its grid: the structure, a guide, and repeats."""

from dataclasses import dataclass, replace

import numpy as np

from ..analyses.answers.attribution import SEED, SUBSAMPLE
from ..analyses.structure.verdict import VERSION, structure_table
from ..core.hashing import digest, scrambled_order
from ..core.trajectory import Trajectory
from ..core.values import Clusters
from ..methods.pipeline import NONE, Pipeline
from ..methods.shared.subsets import Subset
from .plan import Analysis, Plan
from .steps import Step
from .wiring import Wiring

GUIDE = "none/none/none/scshaper_plus"
SUBSAMPLE_SHARE = 0.8
_MOST_REPEATS = 3
_REPEAT_BUDGET = 0.1  # of the grid's expected time


@dataclass(frozen=True)
class Repeat:
    """An analysis run again, after a `change` of seed or of cells."""

    analysis: Analysis
    change: str
    number: int
    result: Step


@dataclass(frozen=True)
class Evidence:
    """All on the most lenient subset. A grid with no trajectory needs no guide."""

    structure: Step
    guide: Step | None
    repeats: list[Repeat]
    subsamples: list[Subset]

    def wanted(self) -> list[tuple[str, Step]]:
        """Its steps, with the names of their batches."""
        found = [("answers structure", self.structure)]
        found += [("answers guide", self.guide)] if self.guide else []
        return found + [(f"{r.change}{r.number} repeat", r.result) for r in self.repeats]


def plan_evidence(plan: Plan) -> Evidence:
    """Repeat one preprocessing's pipelines, as often as a tenth of the grid's time allows."""
    lenient, dataset, settings = plan.subsets[0], plan.dataset, plan.settings
    wiring = Wiring.of_subset(dataset, settings, lenient)
    inputs = {"counts": wiring.counts}
    if dataset.batch and not dataset.batch_nests_in_time:
        batch = Clusters(
            dataset.batch.labels[lenient.cells], cells=dataset.counts.cells[lenient.cells]
        )
        inputs["batch"] = Step.given("batch", batch)
    seconds = 0.3 + min(len(lenient.cells), 2000) * 6e-4
    structure = Step.of_function(
        "structure", structure_table, inputs, VERSION, seconds=seconds, settings=settings.seed
    )
    guide = None
    if any(plugin.spec.gives is Trajectory for plugin in plan.plugins.values()):
        guide = wiring.steps(Pipeline.parse(GUIDE, {}))["trajectory"]

    repeated, repeats, subsamples = _repeated(plan), [], []
    affordable = _REPEAT_BUDGET * _seconds(plan.to_compute) / max(2 * _seconds(repeated), 1e-9)
    for number in range(1, (settings.repeats or int(np.clip(affordable, 1, _MOST_REPEATS))) + 1):
        subsamples.append(_subsample(plan, number))
        wirings = {
            SEED: wiring.with_seed(int(digest(settings.seed, number)[:8], 16)),
            SUBSAMPLE: Wiring.of_subset(dataset, settings, subsamples[-1]),
        }
        repeats += [
            Repeat(analysis, change, number, list(again.steps(analysis.pipeline).values())[-1])
            for change, again in wirings.items()
            for analysis in repeated
            if not again.unmet_need(analysis.pipeline)
        ]
    return Evidence(structure, guide, repeats, subsamples)


def _repeated(plan: Plan) -> list[Analysis]:
    """For each embedding and method, its analysis with the plainest preprocessing.

    That has no random step if possible, so a random one's noise counts as its stage's effect.
    """

    def complexity(analysis: Analysis) -> tuple[bool, bool]:
        impute, normalize = analysis.pipeline.choices[:2]
        is_random = any(c.plugin.spec.random for c in (impute, normalize) if c.plugin)
        return is_random, impute.label != NONE

    chosen: dict[tuple[str, ...], Analysis] = {}
    for analysis in sorted(
        (a for a in plan.to_compute if a.subset is plan.subsets[0]), key=complexity
    ):
        chosen.setdefault(tuple(c.label for c in analysis.pipeline.choices[2:]), analysis)
    return list(chosen.values())


def _subsample(plan: Plan, number: int) -> Subset:
    lenient, names = plan.subsets[0], plan.dataset.counts.cells
    order = scrambled_order(
        f"{plan.settings.seed}:{number}:{name}" for name in names[lenient.cells]
    )
    kept = np.argsort(order) < SUBSAMPLE_SHARE * len(order)
    if len(starts := order[plan.dataset.starts[lenient.cells][order]]):
        kept[starts[0]] = True  # rooted methods cannot do without one
    cells = lenient.cells[kept]
    return replace(lenient, cells=cells, content=digest(lenient.content, names[cells]))


def _seconds(analyses: list[Analysis]) -> float:
    return sum({step.key: step.seconds for a in analyses for step in a.result.lineage()}.values())
