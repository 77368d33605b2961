"""Running batches on the pool in dependency order, whoever's threads drive them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from ..core.store import Record, Store
from .progress import Progress
from .schedule import Batch, Ledger
from .steps import Step
from .workers.pool import Pool, Worker
from .workers.process import Job

_LEAST_TIME_LIMIT = 1800
_TIMES_EXPECTED = 50


class Execution:
    """One round of batches. `ready` hands them out, and `run` runs one from any thread."""

    def __init__(
        self,
        batches: Sequence[Batch],
        pool: Pool,
        store: Store,
        ledger: Ledger,
        progress: Progress,
        time_limit: float | None,
    ) -> None:
        self.handed_out: list[Batch] = []
        self._waiting = list(batches)
        self._pool, self._store, self._ledger, self._progress = pool, store, ledger, progress
        self._time_limit = time_limit
        self._broken: BaseException | None = None
        self._changed = threading.Condition()
        self._outcomes: dict[Batch, Future[list[str]]] = {}
        self._finished: set[Batch] = set()

        home = {step.key: batch for batch in batches for step in batch.steps}
        inputs = {
            b: [parent for step in b.steps for parent in step.inputs.values()] for b in batches
        }
        self._after = {b: {home[p.key] for p in inputs[b] if p.key in home} - {b} for b in batches}
        self._consumers = Counter(p.key for b in batches for p in inputs[b] if p.scratch)
        for parent in (parent for batch in batches for parent in inputs[batch]):
            if parent.compute is None and not ledger.record(parent):
                store.save(parent.key, parent.value, Record())
                ledger.records[parent.key] = Record()

    def ready(self, until: Callable[[], bool] = lambda: False) -> Iterator[Batch]:
        """Each batch once its inputs are done and a worker is about to be free for it."""
        while self._waiting and not until():
            self.check()
            with self._changed:
                batch = None
                if len(self.handed_out) - len(self._finished) <= self._pool.size:
                    batch = next(
                        (b for b in self._waiting if self._after[b] <= self._finished), None
                    )
                if batch is None:
                    self._changed.wait(0.2)
                    continue
            self._waiting.remove(batch)
            self.handed_out.append(batch)
            yield batch

    def run(self, batch: Batch) -> list[str]:
        """Run a batch, or wait for the thread that already does. Returns its failures."""
        own: Future[list[str]] = Future()
        outcome = self._outcomes.setdefault(batch, own)
        if outcome is own:
            try:
                with self._pool.borrow() as worker:
                    causes = [self._run_step(step, worker) for step in batch.steps]
                own.set_result(list(dict.fromkeys(filter(None, causes))))
            except BaseException as error:
                own.set_exception(error)
                self._broken = self._broken or error
                self._pool.stop()
            with self._changed:
                self._finished.add(batch)
                self._changed.notify_all()
        return outcome.result()

    def check(self) -> None:
        """Raise what has stopped the round, if anything has. A failed step stops nothing."""
        if self._broken:
            raise self._broken
        self._pool.check()

    def _run_step(self, step: Step, worker: Worker) -> str | None:
        failures, inputs = self._ledger.failures, step.inputs.values()
        cause = next((failures[parent.key] for parent in inputs if parent.key in failures), None)
        if cause is None:
            assert step.compute is not None
            keys = {role: parent.key for role, parent in step.inputs.items()}
            limit = self._time_limit or max(_LEAST_TIME_LIMIT, _TIMES_EXPECTED * step.seconds)
            outcome = worker.run(
                Job(step.name, step.identity, step.key, step.compute, keys, step.scratch, limit)
            )
            if isinstance(outcome, Record):
                self._ledger.records[step.key] = outcome
            else:
                cause = f"{step.name}: {outcome}"
                self._progress.warn(cause)
        if cause:
            failures[step.key] = cause
        with self._changed:
            for parent in (parent for parent in inputs if parent.scratch):
                self._consumers[parent.key] -= 1
                if not self._consumers[parent.key]:
                    self._store.discard(parent.key)
            self._progress.advance(step.seconds)
        return cause
