"""Running rounds of batches on workers, as one Prefect flow."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from ..core.study_folder import StudyFolder
from .estimate import Estimate
from .execution import Execution
from .orchestration.connection import prefect_connection, server_is_named
from .progress import Progress
from .resources import Resources
from .schedule import Batch, Ledger
from .workers.local import LocalPool
from .workers.pool import Pool

_MOST_THREADS = 1024  # each only waits for a worker, and is started when it is needed


@dataclass(frozen=True, kw_only=True)
class Work:
    """A study or a benchmark, as far as its folder lacks it.

    Each of `later` plans a round from what is stored by then. `finish` writes the tables and the
    report. `libraries` are those whose versions every worker must share.
    """

    kind: str
    folder: StudyFolder
    ledger: Ledger
    first: Sequence[Batch]
    later: Sequence[Callable[[], Sequence[Batch]]] = ()
    finish: Callable[[], None]
    expected: Estimate
    libraries: Sequence[str]
    outline: Sequence[str] = ()


def run_work(work: Work, resources: Resources) -> None:
    """Compute and finish. With nothing to compute and no server to tell, Prefect stays out."""
    pending = work.first or any(plan_round() for plan_round in work.later)
    is_run = pending or resources.deployed or server_is_named()
    if not (is_run and _run_flow(work, resources)):
        work.folder.store.clear_scratch()
        work.finish()


def _run_flow(work: Work, resources: Resources) -> bool:
    """Returns whether the flow also finished the work. A private server need not wait for that."""
    folder = work.folder
    (folder.path / "logs").mkdir(exist_ok=True)
    with ExitStack() as stack:
        pool = _pool(work, resources, stack)
        progress = Progress(work.expected.work, work.expected.seconds, show=resources.progress)
        if not pool.size:
            progress.tell(f"Waiting for a worker to join {resources.scheduler}.")
        stack.enter_context(progress.shown())
        execution = partial(
            Execution,
            pool=pool,
            store=folder.store,
            ledger=work.ledger,
            progress=progress,
            time_limit=resources.time_limit,
        )
        opening = execution(work.first)

        def rounds() -> Iterator[Execution]:
            yield opening
            yield from (execution(plan_round()) for plan_round in work.later)

        early = stack.enter_context(ThreadPoolExecutor(_MOST_THREADS))
        stack.callback(pool.stop)
        if resources.deployed:
            from .orchestration.study_flow import conduct

            conduct(work, rounds(), pool, progress, watched=True)
            return True

        # Prefect takes seconds to start, so the workers begin without it.
        connected = threading.Event()
        head_start = early.submit(
            lambda: [early.submit(opening.run, batch) for batch in opening.ready(connected.is_set)]
        )
        try:
            watched = stack.enter_context(prefect_connection(folder.path / "logs" / "prefect.log"))
            from .orchestration.study_flow import run_flow
        finally:
            connected.set()
        with suppress(Exception):  # the flow meets the same error, and records it
            head_start.result()
        run_flow(work, rounds(), pool, progress, watched=watched)
    return watched


def _pool(work: Work, resources: Resources, stack: ExitStack) -> Pool:
    if not resources.scheduler:
        return LocalPool(work.folder.path, work.expected.workers)
    from .workers.cluster import cluster_pool

    return stack.enter_context(
        cluster_pool(
            resources.scheduler,
            work.folder.path,
            libraries=work.libraries,
            memory=work.expected.worker_memory,
            most=resources.workers,
        )
    )
