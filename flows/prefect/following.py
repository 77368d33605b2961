"""Keeping a server up to date with a run's progress, and noticing when it is cancelled there."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.context import get_run_context

from ..execution.progress import Progress

_INTERVAL = 2.0
_LOG_STEP = 0.1


@contextmanager
def followed(progress: Progress, *, on_cancel: Callable[[], None]) -> Iterator[None]:
    """Follow the block from another thread, so that a slow or lost server holds nothing up."""
    context: Any = get_run_context()
    ended, final_share = threading.Event(), None

    def follow() -> None:
        artifact: Any = None
        shown, logged, is_last = 0.0, 0.0, False
        while not is_last:
            is_last = ended.is_set()
            share = final_share or min(progress.share, 0.99)
            with suppress(Exception):
                artifact = artifact or create_progress_artifact(0, "progress")
                if share != shown:
                    update_progress_artifact(artifact, round(100 * (shown := share), 1))
                if logged + _LOG_STEP <= share < 1:
                    get_run_logger().info("%s", str(progress))
                    logged = share
                # Prefect itself stops a deployed run, and no other.
                run = context.flow_run
                state = None if run.deployment_id else context.client.read_flow_run(run.id).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    on_cancel()
            ended.wait(_INTERVAL)

    thread = threading.Thread(target=copy_context().run, args=(follow,), daemon=True)
    thread.start()
    try:
        yield
        final_share = 1.0
    finally:
        ended.set()
        thread.join(_INTERVAL)
