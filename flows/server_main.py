"""A private Prefect server on loopback, which lives as long as its standard input stays open."""

import os
import shutil
import socket
import sys
import threading
from pathlib import Path


def main() -> None:
    home = Path(os.environ["PREFECT_HOME"])
    threading.Thread(target=_exit_when_abandoned, args=(home,), daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.create_server(("127.0.0.1", 0))

    class AnnouncingServer(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                (home / "starting").write_text(str(listener.getsockname()[1]))
                (home / "starting").replace(home / "port")

    config = uvicorn.Config(create_app(ephemeral=True), log_level="warning", access_log=False)
    AnnouncingServer(config).run([listener])


def _exit_when_abandoned(home: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
