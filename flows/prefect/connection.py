"""Connecting to Prefect: the user's server if there is one, else a private one. No telemetry."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import printable
from .environment import quiet_environment, temporary_home, without_proxies
from .own_server import LOG_NAME, new_password, own_server
from .users_server import has_settings, named_server

# Given no address, Prefect would start a server itself. Nothing is sent to this one.
NO_SERVER = "http://127.0.0.1:0"


class _PrivateServer(NamedTuple):
    home: Path
    password: str
    address: Callable[[], str]  # waits until it is up


_started_ahead: ContextVar[_PrivateServer | None] = ContextVar("started_ahead", default=None)


@contextmanager
def server_starting_ahead(output: Path) -> Iterator[None]:
    """Let a command's private server start while its input is read, since both take seconds."""
    is_unneeded = (
        os.environ.get("PREFECT_API_URL") or (output.expanduser() / "summary.json").exists()
    )
    with ExitStack() as stack:
        if not is_unneeded:
            server = _start(stack.enter_context(temporary_home()), stack)
            stack.callback(_started_ahead.reset, _started_ahead.set(server))
        yield


@contextmanager
def prefect_connection(log: Path, *, private: bool = False) -> Iterator[bool]:
    """Within the block, flows run quietly against a server. Yields whether it is the user's.

    With `private`, it never is.
    """
    with ExitStack() as stack:
        ahead = _started_ahead.get()
        home = stack.enter_context(quiet_environment(ahead.home if ahead else None))
        if users := None if private else named_server():
            announcement = f"This run goes to the {users}. To keep a run off it, use --private."
            print(printable(announcement), file=sys.stderr, flush=True)
            stack.enter_context(_quiet_console())
            stack.enter_context(_with_few_retries())
            stack.enter_context(users.connected())
        else:
            stack.enter_context(_connected_to(ahead or _start(home, stack), log))
            stack.enter_context(_quiet_console())
        from .events import delivering_events, without_events

        stack.enter_context(delivering_events() if users else without_events())
        yield bool(users)


def server_is_named() -> bool:
    """Whether any of the user's Prefect settings names a server."""
    if not has_settings():  # loading Prefect would be a fifth of a run that has nothing to do
        return False
    with quiet_environment():
        return bool(named_server())


def _start(home: Path, stack: ExitStack) -> _PrivateServer:
    password = new_password()
    return _PrivateServer(home, password, stack.enter_context(own_server(home, password)))


@contextmanager
def _connected_to(server: _PrivateServer, log: Path) -> Iterator[None]:
    import prefect.flow_engine  # noqa: F401 - loads while the server starts
    from prefect import settings

    try:
        address = NO_SERVER
        with suppress(ChildProcessError):  # the run goes on without it, and says so
            address = server.address()
        private: dict[Any, Any] = {
            settings.PREFECT_HOME: server.home,
            settings.PREFECT_API_URL: f"{address}/api",
            settings.PREFECT_API_AUTH_STRING: server.password,
            settings.PREFECT_API_KEY: None,
            settings.PREFECT_LOGGING_TO_API_ENABLED: False,
        }
        with without_proxies(), settings.temporary_settings(private):
            yield
    finally:
        with suppress(OSError):  # a full disk has been reported already
            shutil.copyfile(server.home / LOG_NAME, log)


@contextmanager
def _with_few_retries() -> Iterator[None]:
    """With Prefect's five, a lost server holds a finished run up for minutes."""
    from prefect import settings

    with settings.temporary_settings(set_defaults={settings.PREFECT_CLIENT_MAX_RETRIES: 2}):
        yield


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
