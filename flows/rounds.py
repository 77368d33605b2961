"""Running rounds of batches on workers, as one Prefect flow."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from ..core.study_folder import StudyFolder
from .estimate import Estimate
from .execution import Execution
from .pool import Pool
from .progress import progress_bar
from .schedule import Batch, Ledger
from .server import prefect_connection


def run_rounds(
    kind: str,
    folder: StudyFolder,
    ledger: Ledger,
    *,
    first: Sequence[Batch],
    later: Sequence[Callable[[], Sequence[Batch]]] = (),
    expected: Estimate,
    progress: bool,
) -> None:
    """Run the `first` batches, and then those that each of `later` plans from what is stored."""
    pool = Pool(folder.path, expected.workers)
    with ExitStack() as stack:
        stack.callback(folder.store.clear_scratch)
        advance = stack.enter_context(progress_bar(expected.work, expected.seconds, show=progress))
        opening = Execution(first, pool, folder.store, ledger, advance)

        def rounds() -> Iterator[Execution]:
            yield opening
            for plan_round in later:
                yield Execution(plan_round(), pool, folder.store, ledger, advance)

        # Prefect takes seconds to start, so the workers begin without it.
        connected = threading.Event()
        early = stack.enter_context(ThreadPoolExecutor(pool.size + 2))
        stack.callback(pool.stop)
        head_start = early.submit(
            lambda: [early.submit(opening.run, batch) for batch in opening.ready(connected.is_set)]
        )
        try:
            stack.enter_context(prefect_connection(folder.path / "logs" / "prefect.log"))
            from .study_flow import run_flow
        finally:
            connected.set()
        head_start.result()
        run_flow(kind, folder.path.name, rounds(), pool)
