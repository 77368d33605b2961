"""Which steps still have to run, grouped into batches that are worth a task each."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from ..core.store import Record, Store
from .evidence import Evidence
from .plan import Analysis, Plan
from .steps import Step


@dataclass(eq=False)
class Batch:
    """Steps that one worker runs in order."""

    name: str
    steps: list[Step] = field(default_factory=list)


class Ledger:
    """What is known of each step: its record if it is stored, or why it failed in this run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.records: dict[str, Record | None] = {}
        self.failures: dict[str, str] = {}

    def record(self, step: Step) -> Record | None:
        if step.key not in self.records:
            self.records[step.key] = self._store.record(step.key)
        return self.records[step.key]

    def is_at_hand(self, step: Step) -> bool:
        """Whether its value can be loaded. A scratch matrix can if an interrupted run left it."""
        return bool(self.record(step)) and (not step.scratch or self._store.has_scratch(step.key))

    def notes(self, result: Step) -> str:
        """The notes of a step and of all that it depends on."""
        return " | ".join(
            f"{step.name.rpartition('/')[2]}: {note}"
            for step in result.lineage()
            if step.compute and (record := self.record(step))
            for note in record.notes
        )


def pending_batches(wanted: Iterable[tuple[str, Step]], ledger: Ledger) -> list[Batch]:
    """The missing steps behind each (batch name, step), inputs first.

    A scratch matrix is made again if a missing step takes it. It goes into a batch of its own
    where it feeds more than one preprocessing.
    """
    batches: list[Batch] = []
    seen: set[str] = set()

    def visit(step: Step, batch: str) -> None:
        if step.compute is None or step.key in seen:
            return
        seen.add(step.key)
        if ledger.is_at_hand(step):
            return
        for parent in step.inputs.values():
            visit(parent, batch)
        if step.scratch and "/" not in step.name:
            batch = f"{batch.partition(' ')[0]} {step.name}"
        if not batches or batches[-1].name != batch:
            batches.append(Batch(batch))
        batches[-1].steps.append(step)

    for batch, step in wanted:
        visit(step, batch)
    return batches


def study_batches(plan: Plan, evidence: Evidence, ledger: Ledger) -> list[Batch]:
    """A batch per subset and preprocessing, depth first so that few matrices exist at a time."""
    wanted: list[tuple[str, Step]] = []
    for subset, analyses in groupby(plan.to_compute, lambda analysis: analysis.subset):
        wanted += [
            (f"{subset.name} {'/'.join(c.label for c in analysis.pipeline.choices[:2])}", step)
            for analysis in sorted(analyses, key=_preprocessing_seconds, reverse=True)
            for step in analysis.steps.values()
            if not step.scratch
        ]
        wanted += evidence.wanted() if subset is plan.subsets[0] else []
    return pending_batches([*wanted, *evidence.wanted()], ledger)


def _preprocessing_seconds(analysis: Analysis) -> float:
    """Slow preprocessings go first, so that quick ones fill the other workers at the end."""
    return sum(analysis.steps[s].seconds for s in ("impute", "normalize") if s in analysis.steps)
