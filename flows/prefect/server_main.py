"""A Prefect server on loopback, which lives as long as its standard input stays open.

Given a port, it has a UI and its services. Without one it is private to a run, and leaves nothing.
"""

import gc
import os
import shutil
import socket
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from ...core.files import replacing
from ...core.host import cache_folder


def main(port: int | None) -> None:
    home, private = Path(os.environ["PREFECT_HOME"]), port is None
    threading.Thread(target=_exit_when_abandoned, args=(home, private), daemon=True).start()
    listener = socket.create_server(("127.0.0.1", port or 0))

    template = cache_folder() / f"prefect-{version('prefect')}.db"
    with suppress(OSError):
        if private:  # migrating a database is half of the start-up, so an empty one is kept
            shutil.copyfile(template, home / "prefect.db")
            os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    gc.disable()  # what is loaded at the start stays, so looking for garbage only costs time
    import uvicorn
    from prefect.server.api.server import create_app

    class AnnouncingServer(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if private and not template.exists():
                _keep_as(template, home / "prefect.db")
            gc.freeze()
            gc.enable()
            if self.started:
                (home / "starting").write_text(str(listener.getsockname()[1]))
                (home / "starting").replace(home / "port")

    config = uvicorn.Config(create_app(ephemeral=private), log_level="warning", access_log=False)
    AnnouncingServer(config).run([listener])


def _keep_as(template: Path, database: Path) -> None:
    with suppress(OSError, sqlite3.Error), replacing(template) as temporary:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM INTO ?", [str(temporary)])
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())


def _exit_when_abandoned(home: Path, private: bool) -> None:
    os.read(sys.stdin.fileno(), 1)
    if private:
        shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)
