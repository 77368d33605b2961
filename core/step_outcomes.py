"""What has become of each step."""

from typing import Any

from .errors import AnalysisError
from .steps import Step
from .store import Record, Store


class StepOutcomes:
    """By key: each step's record if it is stored, or why it failed in this run."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.records: dict[str, Record | None] = {}
        self.failures: dict[str, str] = {}

    def record(self, step: Step) -> Record | None:
        if step.key not in self.records:
            self.records[step.key] = self.store.record(step.key)
        return self.records[step.key]

    def is_at_hand(self, step: Step) -> bool:
        """Whether its value can be loaded. A scratch matrix can if an interrupted run left it."""
        return bool(self.record(step)) and (not step.scratch or self.store.has_scratch(step.key))

    def load(self, step: Step) -> Any:
        """The value of a step that the tables cannot do without."""
        if not self.record(step):
            raise AnalysisError(
                f"The tables could not be made ({self.failures.get(step.key, 'stopped')}). "
                "The results are kept: run the same command again."
            )
        return self.store.load(step.key)

    def notes(self, result: Step) -> str:
        """The notes of a step and of all that it depends on."""
        return " | ".join(
            f"{step.short_name or step.name}: {note}"
            for step in result.lineage()
            if step.compute and (record := self.record(step))
            for note in record.notes
        )
