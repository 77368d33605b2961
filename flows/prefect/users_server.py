"""The user's Prefect server: which setting names it, and whether it can be used.

Call those that load Prefect inside `quiet_environment`.
"""

import ipaddress
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...core.errors import InputError
from .environment import without_proxies

# Earlier ones drop the connection that carries the task runs, and so show none.
OLDEST_SERVER = "3.6.14"
_WITHOUT_IT = "Or run a study without it: --private, or private=True in Python."


@dataclass(frozen=True)
class UsersServer:
    url: str
    named_by: str

    def __str__(self) -> str:
        return f"Prefect server at {_without_password(self.url)} (named by {self.named_by})"

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Within the block, Prefect uses this server. One that cannot serve is refused."""
        from prefect import settings

        with (
            without_proxies() if self._is_direct() else nullcontext(),
            settings.temporary_settings({settings.PREFECT_API_URL: self.url}),
        ):
            if problem := _problem():
                raise InputError(_without_password(f"The {self} {problem} {_WITHOUT_IT}"))
            yield

    def _is_direct(self) -> bool:
        from urllib.request import proxy_bypass

        host = urlsplit(self.url).hostname or ""
        try:
            is_here = ipaddress.ip_address(host).is_loopback
        except ValueError:
            is_here = host == "localhost"
        return is_here or bool(proxy_bypass(host))


def has_settings() -> bool:
    """Whether any place exists from which Prefect would take a setting. It is not loaded."""
    files = (".env", "prefect.toml", "pyproject.toml", "~/.prefect/profiles.toml")
    return (
        "prefect" in sys.modules
        or any(name.upper().startswith("PREFECT_") for name in os.environ)
        or any(os.path.lexists(Path(name).expanduser()) for name in files)
    )


def named_server() -> UsersServer | None:
    """The server that Prefect's settings name, if any."""
    from prefect import settings

    # Prefect reads the variable only once, and a notebook may set it later.
    url = os.environ.get("PREFECT_API_URL") or settings.get_current_settings().api.url
    if not url:
        return None
    try:
        urlsplit(url)
    except ValueError as error:
        raise InputError(
            f"The Prefect server named by {_origin(url)} has no valid address ({error}). "
            f"Correct it. {_WITHOUT_IT}"
        ) from None
    return UsersServer(url, _origin(url))


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _origin(url: str) -> str:
    from prefect import context, settings
    from prefect.settings import sources

    current = context.get_settings_context()
    places: dict[type, str] = {
        sources.EnvFilterSettingsSource: "the variable PREFECT_API_URL",
        sources.FilteredDotEnvSettingsSource: str(Path(".env").absolute()),
        sources.PrefectTomlConfigSettingsSource: str(Path("prefect.toml").absolute()),
        sources.PyprojectTomlConfigSettingsSource: str(Path("pyproject.toml").absolute()),
        sources.ProfileSettingsTomlLoader: f"your Prefect profile {current.profile.name!r}",
    }
    api: Any = type(settings.get_current_settings().api)
    for source in filter(None, api.settings_customise_sources(api, None, None, None, None)):
        if url in source().values() and type(source) in places:
            return places[type(source)]
    return "Prefect's settings in this process"


def _problem() -> str | None:
    import httpx
    from packaging.version import Version
    from prefect.client.base import ServerType
    from prefect.client.orchestration import get_client

    try:
        client = get_client(sync_client=True)
    except (ImportError, ValueError, httpx.InvalidURL) as error:  # such as a SOCKS proxy
        return f"cannot be reached ({error}). If it needs no proxy, add its host to NO_PROXY."
    with client:
        if problem := client.api_healthcheck():
            return f"cannot be reached ({problem}). Start it."
        try:
            client.read_flows(limit=1)
            if client.server_type == ServerType.CLOUD:
                return None
            version = Version(client.api_version())
        except httpx.HTTPStatusError as error:
            return (
                f"answers {error.response.status_code} {error.response.reason_phrase}. Check that "
                "its address ends in /api, and set PREFECT_API_AUTH_STRING or PREFECT_API_KEY if "
                "it needs one."
            )
        except httpx.HTTPError as error:
            return f"cannot be reached ({error}). Start it."
        except ValueError, TypeError:
            return "does not answer as Prefect does. Check its address."
    if version < (oldest := Version(OLDEST_SERVER)) or version.major != oldest.major:
        return (
            f"has version {version}, and scsteady needs {oldest} or a later {oldest.major}.x. "
            "Install one of those there."
        )
    return None
