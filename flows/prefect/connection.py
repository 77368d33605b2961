"""Connecting to Prefect: the user's server if there is one, else a private one. No telemetry."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InputError
from .own_server import LOG_NAME, NO_TELEMETRY, new_password, own_server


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
            server = _start(stack.enter_context(_temporary_home()), stack)
            stack.callback(_started_ahead.reset, _started_ahead.set(server))
        yield


@contextmanager
def prefect_connection(log: Path) -> Iterator[bool]:
    """Within the block, flows run quietly against a server. Yields whether it is the user's."""
    with ExitStack() as stack:
        ahead = _started_ahead.get()
        home = stack.enter_context(quiet_environment(ahead.home if ahead else None))
        from prefect import settings

        if url := named_server():
            # With Prefect's five retries, a lost server holds a finished run up for minutes.
            retries: dict[Any, Any] = {settings.PREFECT_CLIENT_MAX_RETRIES: 2}
            stack.enter_context(
                settings.temporary_settings({settings.PREFECT_API_URL: url}, retries)
            )
        else:
            stack.enter_context(_connected_to(ahead or _start(home, stack), log))
        stack.enter_context(_quiet_console())
        require_reachable()
        from .events import delivering_events

        stack.enter_context(delivering_events())
        yield bool(url)


def server_is_named() -> bool:
    """Whether the user's environment or Prefect profile names a server."""
    with quiet_environment():
        return bool(named_server())


def named_server() -> str | None:
    """The address of the user's server. Call it inside `quiet_environment`."""
    from prefect import settings

    return os.environ.get("PREFECT_API_URL") or settings.get_current_settings().api.url


@contextmanager
def quiet_environment(temporary: Path | None = None) -> Iterator[Path]:
    """A block in which importing Prefect reports and leaves nothing. Yields a temporary folder."""
    with nullcontext(temporary) if temporary else _temporary_home() as home:
        bypass = [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]
        variables = NO_TELEMETRY | {"no_proxy": ",".join(filter(None, bypass))}
        # Prefect creates its home on import. An existing one is read, as it may name a server.
        if not Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().exists():
            variables["PREFECT_HOME"] = str(home)
        handlers = list(logging.root.handlers)  # importing Prefect adds one
        try:
            with _environment(variables):
                yield home
        finally:
            logging.root.handlers = handlers


@contextmanager
def _temporary_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="scsteady-", ignore_cleanup_errors=True) as home:
        yield Path(home)


def _start(home: Path, stack: ExitStack) -> _PrivateServer:
    password = new_password()
    return _PrivateServer(home, password, stack.enter_context(own_server(home, password)))


@contextmanager
def _connected_to(server: _PrivateServer, log: Path) -> Iterator[None]:
    import prefect.flow_engine  # noqa: F401 - loads while the server starts
    from prefect import settings

    try:
        private: dict[Any, Any] = {
            settings.PREFECT_HOME: server.home,
            settings.PREFECT_API_URL: f"{server.address()}/api",
            settings.PREFECT_API_AUTH_STRING: server.password,
            settings.PREFECT_API_KEY: None,
            settings.PREFECT_LOGGING_TO_API_ENABLED: False,
        }
        with settings.temporary_settings(private):
            yield
    finally:
        with suppress(OSError):  # a full disk has been reported already
            shutil.copyfile(server.home / LOG_NAME, log)


def require_reachable() -> None:
    """Refuse a server that does not answer, or does not let us in."""
    import httpx
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if problem := client.api_healthcheck():
            raise InputError(
                f"The Prefect server at {client.api_url} cannot be reached ({problem}). Start it, "
                "or unset PREFECT_API_URL and scsteady runs a private one."
            )
        try:
            client.read_flows(limit=1)
        except httpx.HTTPStatusError as error:
            raise InputError(
                f"The Prefect server at {client.api_url} answers {error.response.status_code} "
                f"{error.response.reason_phrase}. Check that PREFECT_API_URL ends in /api, and set "
                "PREFECT_API_AUTH_STRING or PREFECT_API_KEY if it needs one."
            ) from None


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
