"""Analyses that are run again with only chance changed: a new seed, or other cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....core.hashing import digest, scrambled_order
from ....core.pipeline_table import INTEGRATE, METHOD, PREPROCESSING, REDUCE, PipelineTable
from ....core.steps import Step
from ....methods.stages import stages_by_name
from ....methods.subset import Subset
from ...analysis import Analysis
from ...comparisons import COMMON_SCORES, Comparison, comparison_step
from ..interface import StudyPlan, StudyResults

SEED, SUBSAMPLE, SAMPLE_OUT = "seed", "subsample", "sample_out"
SUBSAMPLE_SHARE = 0.8  # Convention.
_LEFT_OUT_PER_REPEAT = 2  # Budget: samples.
_FEWEST_LEFT = 20  # Convention: cells.


@dataclass(frozen=True)
class Repeat:
    """An analysis run `again` after a `change`, and the step that scores one against the other."""

    original: Analysis
    change: str
    number: int
    again: Step
    score: Step


def families(table: PipelineTable) -> pd.Series:
    """Each pipeline's embedding and method, which is where most of its randomness lies."""
    return table.parts[REDUCE] + "/" + table.parts[METHOD]


def plan_repeats(plan: StudyPlan) -> list[Repeat]:
    """One pipeline of each family, on the most lenient subset."""
    repeats, originals = [], _plainest(plan)
    for change, number, subset, seed in _changes(plan):
        has_interval = pd.Series(plan.dataset.time_ranks[subset.cells]).nunique() > 1
        for original in originals:
            again = plan.analysis(original.pipeline, subset, seed)
            if not again.skipped and (has_interval or "time" not in original.pipeline.method.needs):
                score = _score_step(original, again)
                repeats.append(Repeat(original, change, number, again.result, score))
    return repeats


def _changes(plan: StudyPlan) -> Iterator[tuple[str, int, Subset, int]]:
    lenient = plan.subsets[0]
    for number in range(1, plan.n_repeats + 1):
        yield SEED, number, lenient, new_seed(plan, number)
        yield SUBSAMPLE, number, subsample(plan, lenient, number), plan.seed
    for number, subset in enumerate(without_each_sample(plan, lenient).values(), 1):
        yield SAMPLE_OUT, number, subset, plan.seed


def without_each_sample(plan: StudyPlan, whole: Subset) -> dict[str, Subset]:
    """By the sample that is left out. The largest of the first `--batch` column come first."""
    found: dict[str, Subset] = {}
    if samples := next(iter(plan.dataset.batch_columns.given.values()), None):
        labels = samples.labels[whole.cells]
        largest = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
        for label in largest[: _LEFT_OUT_PER_REPEAT * plan.n_repeats]:
            if _FEWEST_LEFT <= (kept := labels != label).sum() < len(labels):
                name = f"{SAMPLE_OUT}{len(found) + 1}"
                found[str(samples.names[label])] = _part_of(plan, whole, kept, name)
    return found


def repeats_of(results: StudyResults) -> list[Repeat]:
    """In the order of `repeat_scores`."""
    return plan_repeats(results.plan)


def repeat_scores(results: StudyResults) -> pd.DataFrame:
    """A row per repeat: its score, or the reason that it failed."""
    outcomes, rows = results.outcomes, []
    for repeat in results.shared(repeats_of):
        score, reason = np.nan, outcomes.failures.get(repeat.again.key, "")
        if outcomes.record(repeat.original.result) and outcomes.record(repeat.again):
            pairs = pd.DataFrame(outcomes.load(repeat.score).columns)
            score = pairs.query("first != second and detail == ''")["score"].item()
        rows.append((repeat.original.pipeline.id, repeat.change, repeat.number, score, reason))
    return pd.DataFrame(rows, columns=["pipeline", "change", "repeat", "score", "reason"])


def _score_step(original: Analysis, again: Analysis) -> Step:
    pair = {"original": original.result, "again": again.result}
    score = COMMON_SCORES[original.pipeline.method.gives]
    return comparison_step([Comparison("repeat", score, tuple(pair))], pair)


def _plainest(plan: StudyPlan) -> list[Analysis]:
    """For each family, its analysis with the plainest preprocessing.

    That has no random step if possible, so a random one's noise counts as its stage's effect.
    It has the batch correction that most pipelines have.
    """
    stages, family = stages_by_name(), families(plan.table)

    corrections = plan.table.corrections
    usual = corrections.value_counts(sort=False).idxmax()  # the first of equals

    def complexity(analysis: Analysis) -> tuple[bool, bool, int]:
        specs = [plugin.spec for plugin in analysis.pipeline.plugins]
        specs = [spec for spec in specs if stages[spec.stage].part in PREPROCESSING]
        specs = [spec for spec in specs if spec.stage != INTEGRATE]
        is_unusual = corrections[analysis.pipeline.id] != usual
        return (
            is_unusual,
            any(s.random for s in specs),
            sum(stages[s.stage].optional for s in specs),
        )

    chosen: dict[str, Analysis] = {}
    lenient = (analysis for analysis in plan.to_compute if analysis.subset is plan.subsets[0])
    for analysis in sorted(lenient, key=complexity):
        if analysis.pipeline.id not in plan.outsiders:
            chosen.setdefault(family[analysis.pipeline.id], analysis)
    return list(chosen.values())


def new_seed(plan: StudyPlan, number: int) -> int:
    return int(digest(plan.seed, number)[:8], 16)


def subsample(plan: StudyPlan, whole: Subset, number: int) -> Subset:
    names = plan.dataset.counts.cells
    order = scrambled_order(f"{plan.seed}:{number}:{name}" for name in names[whole.cells])
    kept = np.argsort(order) < SUBSAMPLE_SHARE * len(order)
    if len(starts := order[plan.dataset.starts[whole.cells][order]]):
        kept[starts[0]] = True  # rooted methods cannot do without one
    return _part_of(plan, whole, kept, f"{SUBSAMPLE}{number}")


def _part_of(plan: StudyPlan, whole: Subset, kept: np.ndarray, name: str) -> Subset:
    cells = whole.cells[kept]
    content = digest(whole.content, plan.dataset.counts.cells[cells])
    return replace(whole, name=name, cells=cells, content=content)
