"""Connecting to Prefect: the user's server if there is one, else a private one. No telemetry."""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import InputError

_START_TIMEOUT = 300
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


@contextmanager
def prefect_connection(log: Path) -> Iterator[None]:
    """Within the block, flows run quietly against a server that is up."""
    with ExitStack() as stack:
        home = Path(
            stack.enter_context(
                tempfile.TemporaryDirectory(prefix="scsteady-", ignore_cleanup_errors=True)
            )
        )
        bypass = ",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
        )
        variables = _NO_TELEMETRY | {"no_proxy": bypass}
        # Prefect creates its home on import. An existing one is read, as it may name a server.
        if not Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().exists():
            variables["PREFECT_HOME"] = str(home)
        stack.enter_context(_environment(variables))
        # Importing Prefect also gives the caller's root logger a handler.
        stack.callback(setattr, logging.root, "handlers", list(logging.root.handlers))

        from prefect import settings

        url = os.environ.get("PREFECT_API_URL") or settings.get_current_settings().api.url
        if url:
            stack.enter_context(settings.temporary_settings({settings.PREFECT_API_URL: url}))
        else:
            stack.enter_context(_private_server(home, log))
        stack.enter_context(_quiet_console())
        _require_reachable()
        stack.callback(_flush)
        yield


@contextmanager
def _private_server(home: Path, log: Path) -> Iterator[None]:
    # The password keeps other users of a shared machine out of the loopback port.
    password = f"scsteady:{secrets.token_hex(16)}"
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")
    }
    variables |= _NO_TELEMETRY | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    log.parent.mkdir(exist_ok=True)
    with log.open("wb") as output:
        server = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("server_main.py"))],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=home,
            env=variables,
            start_new_session=True,
        )
    try:
        import prefect.flow_engine  # noqa: F401 - loads while the server starts
        from prefect import settings

        deadline = time.monotonic() + _START_TIMEOUT
        while not (home / "port").exists():
            if server.poll() is not None or time.monotonic() > deadline:
                raise ChildProcessError(f"Prefect's server did not start. Its output is in {log}.")
            time.sleep(0.05)
        private: dict[Any, Any] = {
            settings.PREFECT_HOME: home,
            settings.PREFECT_API_URL: f"http://127.0.0.1:{(home / 'port').read_text()}/api",
            settings.PREFECT_API_AUTH_STRING: password,
            settings.PREFECT_API_KEY: None,
            settings.PREFECT_LOGGING_TO_API_ENABLED: False,
        }
        with settings.temporary_settings(private):
            yield
    finally:
        server.kill()
        server.communicate()


def _require_reachable() -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if problem := client.api_healthcheck():
            raise InputError(
                f"The Prefect server at {client.api_url} cannot be reached ({problem}). Start it, "
                "or unset PREFECT_API_URL and scsteady runs a private one."
            )


def _flush() -> None:
    """Deliver queued events and logs now: at exit, a private server would be gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In another thread, because inside a notebook's event loop these calls would not wait.
    with ThreadPoolExecutor(1) as thread:
        for service in (EventsWorker, APILogWorker):
            thread.submit(service.drain_all, timeout=10, at_exit=False).result()


@contextmanager
def _quiet_console() -> Iterator[None]:
    import prefect.main  # noqa: F401 - sets up its logging
    from prefect.logging.handlers import PrefectConsoleHandler

    logger = logging.getLogger("prefect")
    propagate, handlers = logger.propagate, logger.handlers
    others = [handler for handler in handlers if not isinstance(handler, PrefectConsoleHandler)]
    logger.propagate, logger.handlers = False, [*others, logging.NullHandler()]
    try:
        yield
    finally:
        logger.propagate, logger.handlers = propagate, handlers


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
