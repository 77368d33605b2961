"""The steps that compare results. They are planned once it is known which analyses succeeded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ...analyses.analysis import Analysis
from ...analyses.answers.kinds import KINDS
from ...analyses.comparisons import (
    COMMON_SCORES,
    Comparison,
    Scores,
    comparison_step,
    matrix_comparisons,
)
from ...core.step_outcomes import StepOutcomes
from ...core.steps import Step
from .plan import Plan
from .step_groups import StepGroup, pending_groups

_COLUMNS = ["subset", "comparison", "first", "second", "detail", "score", "cells", "pairs"]


@dataclass(frozen=True)
class Comparisons:
    """The matrices, the step that scores them `within` each subset, and each method's step `across`
    subsets. `subset_of` has the subset of each result that those are given."""

    matrices: list[Comparison]
    within: dict[str, Step]
    across: dict[str, Step]
    subset_of: dict[str, str]

    @property
    def steps(self) -> list[Step]:
        return [*self.within.values(), *self.across.values()]

    def scores(self, outcomes: StepOutcomes) -> Scores:
        """What the steps have stored."""

        def stacked(steps: Mapping[str, Step]) -> pd.DataFrame:
            tables = [
                pd.DataFrame(outcomes.load(step).columns).assign(subset=name)
                for name, step in steps.items()
            ]
            empty = pd.DataFrame(columns=_COLUMNS).astype({"score": float})
            return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else empty

        across = stacked(self.across).query("first != second and detail == ''")
        sides = {side: across[side].map(self.subset_of) for side in ("first", "second")}
        across = across.assign(**sides).drop(columns=["subset", "detail"])
        return Scores(
            self.matrices, stacked(self.within), across.rename(columns={"comparison": "pipeline"})
        )


def comparison_groups(plan: Plan, outcomes: StepOutcomes) -> list[StepGroup]:
    """The comparisons that the store lacks."""
    comparisons = plan_comparisons(plan, outcomes)
    wanted = [(f"{subset} compare", step) for subset, step in comparisons.within.items()]
    wanted += [(f"thresholds {method}", step) for method, step in comparisons.across.items()]
    return pending_groups(wanted, outcomes)


def plan_comparisons(plan: Plan, outcomes: StepOutcomes) -> Comparisons:
    """Compare pipelines within each distinct subset, and each pipeline across those subsets."""
    attempted = {analysis.pipeline.id for analysis in plan.to_compute}
    matrices = matrix_comparisons([p for p in plan.pipelines if p.id in attempted])
    done = [analysis for analysis in plan.to_compute if outcomes.record(analysis.result)]
    by_subset: dict[str, dict[str, Step]] = defaultdict(dict)
    by_pipeline = defaultdict(list)
    for analysis in done:
        by_subset[analysis.subset.name][analysis.pipeline.id] = analysis.result
        by_pipeline[analysis.pipeline.id].append(analysis)

    within = {}
    for subset, results in by_subset.items():
        present = (
            replace(m, members=tuple(p for p in m.members if p in results)) for m in matrices
        )
        if comparisons := [matrix for matrix in present if matrix.members]:
            within[subset] = comparison_step(comparisons, results)

    by_method = defaultdict(list)
    for analyses in by_pipeline.values():
        method = analyses[0].pipeline.method
        if len(analyses) > 1 and method.gives in KINDS.values():
            by_method[method.name].append(analyses)
    across = {name: _across(runs) for name, runs in by_method.items()}
    return Comparisons(matrices, within, across, {_label(a): a.subset.name for a in done})


def _across(runs: Sequence[Sequence[Analysis]]) -> Step:
    comparisons = []
    for analyses in runs:
        pipeline, labels = analyses[0].pipeline, tuple(map(_label, analyses))
        comparisons.append(Comparison(pipeline.id, COMMON_SCORES[pipeline.method.gives], labels))
    return comparison_step(
        comparisons, {_label(a): a.result for analyses in runs for a in analyses}
    )


def _label(analysis: Analysis) -> str:
    return f"{analysis.subset.name} {analysis.pipeline.id}"
