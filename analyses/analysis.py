"""The unit of a study: one pipeline on one subset."""

from dataclasses import dataclass

from ..core.steps import Step
from ..methods.pipeline import Pipeline
from ..methods.subset import Subset


@dataclass(frozen=True)
class Analysis:
    """Its steps by stage, or why it is `skipped`. `same_as` names an identical, earlier subset."""

    subset: Subset
    pipeline: Pipeline
    steps: dict[str, Step]
    skipped: str | None = None
    same_as: str | None = None

    @property
    def result(self) -> Step:
        return next(reversed(self.steps.values()))
