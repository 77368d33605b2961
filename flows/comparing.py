"""The steps that compare results. They are planned once it is known which analyses succeeded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from ..analyses.comparisons import VERSION, Comparison, ScoreTable, matrix_comparisons
from ..core.hashing import digest
from ..core.store import Store
from ..core.trajectory import Trajectory
from ..core.values import Clusters
from .evidence import Evidence, Repeat
from .plan import Analysis, Plan
from .schedule import Batch, Ledger, pending_batches
from .steps import Step, versioned_key

_COLUMNS = ["subset", "comparison", "first", "second", "detail", "score", "cells", "pairs"]
_SECONDS_PER_RESULT = 0.006
_ACROSS_SUBSETS = {Clusters: "ari", Trajectory: "geodesic"}


@dataclass(frozen=True)
class Comparisons:
    """The matrices, the step that scores them in each subset, those across subsets, and those
    of the repeats."""

    matrices: list[Comparison]
    within: dict[str, Step]
    across: dict[str, Step]
    repeats: Step | None

    @property
    def steps(self) -> list[Step]:
        return [*self.within.values(), *self.across.values(), *filter(None, [self.repeats])]

    def batches(self, ledger: Ledger) -> list[Batch]:
        wanted = [(f"{subset} compare", step) for subset, step in self.within.items()]
        wanted += [(f"thresholds {label}", step) for label, step in self.across.items()]
        wanted += [("repeats compare", self.repeats)] if self.repeats else []
        return pending_batches(wanted, ledger)


@dataclass(frozen=True)
class Scores:
    """The stored scores: of pairs of pipelines, of pairs of subsets, and of the repeats."""

    within: pd.DataFrame
    across: pd.DataFrame
    repeats: pd.DataFrame

    @classmethod
    def load(
        cls, comparisons: Comparisons, evidence: Evidence, store: Store, ledger: Ledger
    ) -> "Scores":
        def stacked(steps: Mapping[str, Step | None]) -> pd.DataFrame:
            tables = [
                pd.DataFrame(store.load(s.key).columns).assign(subset=name)
                for name, s in steps.items()
                if s
            ]
            empty = pd.DataFrame(columns=_COLUMNS).astype({"score": float})
            return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else empty

        across, repeats = (
            table[(table["first"] != table["second"]) & (table["detail"] == "")]
            for table in (stacked(comparisons.across), stacked({"": comparisons.repeats}))
        )
        sides = {
            side: across[side].str.replace(r" .*", "", regex=True) for side in ("first", "second")
        }
        across = across.assign(**sides).drop(columns=["subset", "detail"])
        scored = dict(zip(repeats["comparison"], repeats["score"], strict=True))
        rows = [
            (
                r.analysis.pipeline.id,
                r.change,
                r.number,
                scored.get(_label(r), np.nan),
                ledger.failures.get(r.result.key, ""),
            )
            for r in evidence.repeats
        ]
        return cls(
            stacked(comparisons.within),
            across.rename(columns={"comparison": "pipeline"}),
            pd.DataFrame(rows, columns=["pipeline", "change", "repeat", "score", "reason"]),
        )


def plan_comparisons(plan: Plan, evidence: Evidence, ledger: Ledger) -> Comparisons:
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
    across = {name: _across(runs) for name, runs in by_method.items()}
    return Comparisons(matrices, within, across, _of_repeats(evidence.repeats, ledger))


def _of_repeats(repeats: Sequence[Repeat], ledger: Ledger) -> Step | None:
    comparisons = []
    results: dict[str, Step] = {}
    for repeat in repeats:
        pipeline = repeat.analysis.pipeline
        own = {pipeline.id: repeat.analysis.result, _label(repeat): repeat.result}
        if all(map(ledger.record, own.values())):
            score = _ACROSS_SUBSETS.get(pipeline.plugins[-1].spec.gives, "transport")
            comparisons.append(Comparison(_label(repeat), score, tuple(own)))
            results |= own
    return _step(comparisons, results) if comparisons else None


def _label(repeat: Repeat) -> str:
    return f"{repeat.change}{repeat.number} {repeat.analysis.pipeline.id}"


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
