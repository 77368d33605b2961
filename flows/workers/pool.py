"""What a run needs from its workers, wherever they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, LifoQueue
from typing import Generic, Protocol, TypeVar

from ...core.store import Record
from .process import Job


class StoppedError(Exception):
    """The run was stopped while a step was under way."""


class Worker(Protocol):
    def run(self, job: Job) -> Record | str:
        """The step's record, or why it failed."""


AnyWorker = TypeVar("AnyWorker", bound=Worker)


class Pool(Generic[AnyWorker]):
    """`size` workers, lent out one at a time."""

    def __init__(self) -> None:
        self.size = 0
        self.stopped = False
        # Last in, first out: a small job keeps to the workers that are already warm.
        self._idle: LifoQueue[AnyWorker] = LifoQueue()

    @contextmanager
    def borrow(self) -> Iterator[AnyWorker]:
        borrowed = None
        while borrowed is None:
            self.check()
            try:
                borrowed = self._idle.get(timeout=0.2)
            except Empty:
                continue
        try:
            yield borrowed
        finally:
            self._give_back(borrowed)

    def check(self) -> None:
        """Raise if the run cannot go on."""
        if self.stopped:
            raise StoppedError

    def stop(self) -> None:
        """End the steps that are under way, and start no more."""
        self.stopped = True

    def _give_back(self, worker: AnyWorker) -> None:
        self._idle.put(worker)
