"""Delivering Prefect's events and logs, without letting a lost server hold up the exit."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from prefect.events import Event
from prefect.events.clients import PrefectCloudEventsClient, PrefectEventsClient
from prefect.events.worker import EventsWorker, emit_events_to_cloud
from prefect.logging.handlers import APILogWorker

_PAUSE_SECONDS = 60


class _ServerEvents(PrefectEventsClient):
    """Prefect retries each event for seconds. After one is lost, this drops the next minute's."""

    paused_until = 0.0

    async def emit(self, event: Event) -> None:
        if time.monotonic() >= self.paused_until:
            try:
                await super().emit(event)
            except Exception:
                self.paused_until = time.monotonic() + _PAUSE_SECONDS


class _CloudEvents(_ServerEvents, PrefectCloudEventsClient):
    """The same, for Prefect Cloud."""


@contextmanager
def delivering_events() -> Iterator[None]:
    """What is queued is delivered as the block ends: at exit, a private server would be gone."""
    EventsWorker.set_client_override(_CloudEvents if emit_events_to_cloud() else _ServerEvents)
    try:
        yield
    finally:
        EventsWorker.set_client_override(None)
        # In another thread, because inside a notebook's event loop these calls would not wait.
        with ThreadPoolExecutor(1) as thread:
            for service in (EventsWorker, APILogWorker):
                thread.submit(service.drain_all, timeout=10, at_exit=False).result()
