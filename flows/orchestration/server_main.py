"""A Prefect server on loopback, which lives as long as its standard input stays open.

Given a port, it has a UI and its services. Without one it is private to a run, and leaves nothing.
"""

import os
import shutil
import socket
import sys
import threading
from pathlib import Path


def main(port: int | None) -> None:
    home, private = Path(os.environ["PREFECT_HOME"]), port is None
    threading.Thread(target=_exit_when_abandoned, args=(home, private), daemon=True).start()
    listener = socket.create_server(("127.0.0.1", port or 0))

    import uvicorn
    from prefect.server.api.server import create_app

    class AnnouncingServer(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                (home / "starting").write_text(str(listener.getsockname()[1]))
                (home / "starting").replace(home / "port")

    config = uvicorn.Config(create_app(ephemeral=private), log_level="warning", access_log=False)
    AnnouncingServer(config).run([listener])


def _exit_when_abandoned(home: Path, private: bool) -> None:
    os.read(sys.stdin.fileno(), 1)
    if private:
        shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)
