"""What an answer declares, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from ...core.dataset import Dataset
from ...core.pipeline_table import PipelineTable
from ...core.step_outcomes import StepOutcomes
from ...core.steps import Step
from ...methods.pipeline import Pipeline
from ...methods.subset import Subset
from ..analysis import Analysis
from ..comparisons import Scores
from ..sketch.placement import Placement


class StudyPlan(Protocol):
    """A study's plan, as far as answers see it. The most lenient subset comes first.

    `outsiders` are the ids of pipelines that are there only to be audited, and so have no vote.
    `source` is the input's path, if it has one.
    """

    @property
    def dataset(self) -> Dataset: ...
    @property
    def source(self) -> str | None: ...
    @property
    def seed(self) -> int: ...
    @property
    def n_repeats(self) -> int: ...
    @property
    def subsets(self) -> list[Subset]: ...
    @property
    def distinct_subsets(self) -> list[Subset]: ...
    @property
    def same_as(self) -> dict[str, str]: ...
    @property
    def pipelines(self) -> list[Pipeline]: ...
    @property
    def table(self) -> PipelineTable: ...
    @property
    def analyses(self) -> list[Analysis]: ...
    @property
    def to_compute(self) -> list[Analysis]: ...
    @property
    def audited(self) -> tuple[Pipeline, ...]: ...
    @property
    def outsiders(self) -> frozenset[str]: ...
    @property
    def scores_doublets(self) -> bool: ...
    @property
    def placement(self) -> Placement: ...

    def counts_step(self, subset: Subset) -> Step:
        """The step that gives the counts of any subset."""

    def analysis(
        self, pipeline: Pipeline, subset: Subset, seed: int | None = None, as_written: bool = False
    ) -> Analysis:
        """The steps of any pipeline on any subset, with the study's seed or another.

        With `as_written`, a user's function keeps its own seed and gets the cells in their order.
        """


@dataclass(frozen=True)
class StudyResults:
    """A study whose steps have been tried. `early` answers may get it before it is `compared`."""

    plan: StudyPlan
    outcomes: StepOutcomes
    compared: Scores | None = None
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def scores(self) -> Scores:
        assert self.compared, "an answer that reads the scores cannot be early"
        return self.compared

    @property
    def lenient_data(self) -> Dataset:
        """The cells and genes of the most lenient subset, which all answers concern."""
        return self.shared(_lenient_data)

    def shared[Shared](self, derive: Callable[[StudyResults], Shared]) -> Shared:
        """`derive(self)`, computed once for all answers."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        return self._shared[derive]


def _lenient_data(results: StudyResults) -> Dataset:
    lenient = results.plan.subsets[0]
    return results.plan.dataset.take(lenient.cells, lenient.genes)


@dataclass(frozen=True)
class Findings:
    """Tables by name, and facts that go under `answers` in `summary.json`."""

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One question that a study answers.

    Attributes
    ----------
    steps
        What it needs beyond the grid, by the name of a task. Workers compute these, and the store
        keeps them. It may be called again, and then gives equal steps.
    tables
        The names of the tables that it gives.
    conclude
        From the results to those tables and its facts. It runs whenever the tables are written.
    early
        Whether it needs only the grid and the steps of early answers. It then concludes while the
        workers run the other steps and the comparisons.
    """

    steps: Callable[[StudyPlan], Mapping[str, Sequence[Step]]] = lambda plan: {}
    tables: tuple[str, ...] = ()
    conclude: Callable[[StudyResults], Findings]
    early: bool = False
