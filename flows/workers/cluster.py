"""The workers of an existing Dask cluster that shares the study's folder."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import cloudpickle
from distributed import Client

from ...core.errors import AnalysisError, InputError, StorageError
from ...core.files import partial_beside
from ...core.store import Record
from . import on_dask
from .admission import require_fit, slots_on
from .pool import Pool
from .process import Job

_CONNECT_SECONDS = 10
_PATIENCE = 3600  # a batch system's queue can be slow to give a first or a new worker
_ATTEMPTS = 3


@contextmanager
def cluster_pool(
    address: str, study: Path, *, libraries: Sequence[str], memory: float, most: int | None
) -> Iterator[ClusterPool]:
    """Connect, and check the workers. Each step needs `memory`, and `most` may run at once."""
    with ExitStack() as stack:
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Give its address, such as "
                "tcp://node1:8786, or leave out --scheduler."
            ) from None
        stack.callback(client.close, timeout=2)
        token = partial_beside(study / "store" / "token")
        token.touch()
        stack.callback(token.unlink, missing_ok=True)
        pool = ClusterPool(client, token, libraries, memory, most)
        stack.callback(pool.stop)
        pool.admit_workers()
        threading.Thread(target=pool.follow_workers, daemon=True).start()
        yield pool


class Slot:
    """Room for one step at a time on one Dask worker. Its batch stays with it."""

    def __init__(self, pool: ClusterPool, address: str) -> None:
        self.pool, self.address, self.name = pool, address, uuid.uuid4().hex

    def run(self, job: Job, attempts: int = _ATTEMPTS) -> Record | str:
        """The step's record, or why it failed. If the worker leaves, another takes over."""
        try:
            pickled = cloudpickle.dumps(job)
        except Exception as error:
            return f"it could not be sent to a worker: {error}"
        if self.address in self.pool.members:
            if (outcome := self._attempt(job.name, pickled)) is not None:
                return outcome
            attempts -= 1
        if not attempts:
            return f"{_ATTEMPTS} workers of the cluster left while they ran it"
        with self.pool.borrow() as other:
            return other.run(job, attempts)

    def _attempt(self, name: str, job: bytes) -> Record | str | None:
        future = self.pool.client.submit(
            on_dask.run_job,
            self.name,
            str(self.pool.study),
            job,
            key=f"scsteady {name}-{uuid.uuid4().hex}",
            workers=[self.address],
        )
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        try:
            while not finished.wait(0.2):
                self.pool.check()
                if self.address not in self.pool.members:
                    return None
            return future.result()
        except Exception as error:
            self.pool.check()
            if isinstance(error, StorageError):
                raise
            time.sleep(2)  # long enough to learn whether the worker, or the cluster, is gone
            self.pool.check()
            gone = self.address not in self.pool.members
            return None if gone else f"the cluster could not run it: {error}"
        finally:
            future.release()


class ClusterPool(Pool[Slot]):
    """Slots come and go with the cluster's workers. Each worker is checked as it joins."""

    def __init__(
        self, client: Client, token: Path, libraries: Sequence[str], memory: float, most: int | None
    ) -> None:
        super().__init__()
        self.client, self.study = client, token.parents[1]
        self.members: dict[str, list[Slot]] = {}
        self._token, self._libraries, self._memory, self._most = token, libraries, memory, most
        self._problem: Exception | None = None

    def admit_workers(self) -> None:
        """Bring the slots up to date with the cluster."""
        present = self.client.sync(
            self.client.scheduler.identity, n_workers=-1, callback_timeout=60
        )["workers"]
        members = {address: slots for address, slots in self.members.items() if address in present}
        added: list[Slot] = []
        for address in present.keys() - members.keys():
            room = (self._most or 10**6) - sum(map(len, members.values()))
            if room and require_fit(self.client, address, self._token, self._libraries):
                n_slots = min(room, slots_on(address, present[address], self._memory))
                members[address] = [Slot(self, address) for _ in range(n_slots)]
                added += members[address]
        self.members, self.size = members, sum(map(len, members.values()))
        for slot in added:
            self._idle.put(slot)

    def follow_workers(self) -> None:
        """Keep `admit_workers` going until the run stops."""
        last_seen = time.monotonic()
        while not (self.stopped or self._problem):
            try:
                time.sleep(1)
                self.admit_workers()
                last_seen = time.monotonic() if self.size else last_seen
                if time.monotonic() - last_seen > _PATIENCE:
                    raise TimeoutError("it has had no worker for an hour")
            except InputError as error:
                self._problem = error
            except Exception as error:
                self._problem = AnalysisError(
                    f"The Dask cluster was lost ({error}). Finished work is kept: run the same "
                    "command to resume."
                )

    def check(self) -> None:
        if self._problem:
            raise self._problem
        super().check()

    def stop(self) -> None:
        if not self.stopped:
            super().stop()
            names = [slot.name for slots in self.members.values() for slot in slots]
            with suppress(Exception):  # children that this misses end once they are idle
                self.client.run(on_dask.release, names, workers=[*self.members], callback_timeout=3)

    def _give_back(self, worker: Slot) -> None:
        if worker.address in self.members:
            super()._give_back(worker)
