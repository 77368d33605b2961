"""The steps that compare results. They are planned once it is known which analyses succeeded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from ..analyses.comparisons import VERSION, Comparison, ScoreTable, matrix_comparisons
from ..core.hashing import digest
from ..core.trajectory import Trajectory
from ..core.values import Clusters
from .plan import Analysis, Plan
from .schedule import Batch, Ledger, pending_batches
from .steps import Step, versioned_key

_SECONDS_PER_RESULT = 0.006
_ACROSS_SUBSETS = {Clusters: "ari", Trajectory: "geodesic"}


@dataclass(frozen=True)
class Comparisons:
    """The matrices, the step that scores them in each subset, and those across subsets."""

    matrices: list[Comparison]
    within: dict[str, Step]
    across: dict[str, Step]

    def batches(self, ledger: Ledger) -> list[Batch]:
        wanted = [(f"{subset} compare", step) for subset, step in self.within.items()]
        wanted += [(f"thresholds {label}", step) for label, step in self.across.items()]
        return pending_batches(wanted, ledger)


def plan_comparisons(plan: Plan, ledger: Ledger) -> Comparisons:
    """Compare pipelines within each distinct subset, and each pipeline across those subsets."""
    attempted = {analysis.pipeline.id: analysis.pipeline for analysis in plan.to_compute}
    matrices = matrix_comparisons([p for p in plan.pipelines if p.id in attempted])
    by_subset, by_pipeline = defaultdict(list), defaultdict(list)
    for analysis in plan.to_compute:
        if ledger.record(analysis.result):
            by_subset[analysis.subset.name].append(analysis)
            by_pipeline[analysis.pipeline.id].append(analysis)

    within = {}
    for subset, analyses in by_subset.items():
        results = {analysis.pipeline.id: analysis.result for analysis in analyses}
        present = (
            replace(m, members=tuple(p for p in m.members if p in results)) for m in matrices
        )
        if comparisons := [matrix for matrix in present if matrix.members]:
            within[subset] = _step(comparisons, results)

    by_method: dict[str, list[list[Analysis]]] = defaultdict(list)
    for analyses in by_pipeline.values():
        spec = analyses[0].pipeline.plugins[-1].spec
        if len(analyses) > 1 and spec.gives in _ACROSS_SUBSETS:
            by_method[spec.name].append(analyses)
    return Comparisons(matrices, within, {name: _across(runs) for name, runs in by_method.items()})


def _across(runs: Sequence[Sequence[Analysis]]) -> Step:
    comparisons = []
    results: dict[str, Step] = {}
    for analyses in runs:
        pipeline = analyses[0].pipeline
        own = {f"{analysis.subset.name} {pipeline.id}": analysis.result for analysis in analyses}
        score = _ACROSS_SUBSETS[pipeline.plugins[-1].spec.gives]
        comparisons.append(Comparison(pipeline.id, score, tuple(own)))
        results |= own
    return _step(comparisons, results)


def _step(comparisons: Sequence[Comparison], results: dict[str, Step]) -> Step:
    identity = digest([astuple(comparison) for comparison in comparisons])
    return Step(
        "comparison",
        identity,
        versioned_key(identity, results, VERSION),
        ScoreTable(tuple(comparisons)),
        results,
        seconds=_SECONDS_PER_RESULT * len(results),
    )
