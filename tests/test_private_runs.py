"""Where a run is recorded, what is sent there, and that it never depends on its private server."""

import http.server
import io
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import redirect_stderr
from dataclasses import dataclass
from types import SimpleNamespace

import httpx
import pytest
import tomlkit

import scsteady
from scsteady import AnalysisNote, InputError
from scsteady.flows.prefect.connection import prefect_connection
from scsteady.flows.prefect.environment import quiet_environment
from scsteady.flows.prefect.redaction import for_server, hiding, without_quotations
from scsteady.flows.prefect.users_server import has_settings, named_server
from scsteady.methods import register

import faulty_plugins  # noqa: F401 - registers them
from helpers import (
    ONE_SUBSET,
    TWO_SUBSETS,
    command,
    processes_of,
    tables_of,
    wait_until,
    waiting_workers,
)

PROXIES = ("ALL_PROXY", "all_proxy", "HTTP_PROXY", "http_proxy", "Https_Proxy", "ws_proxy")


@pytest.fixture
def bystander():
    """The address of a port of ours, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def mock_server():
    """It tells its `version`, and notes what the user had been `told` at each request."""
    seen = SimpleNamespace(version="3.10.0", told=[], terminal=io.StringIO())

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.told.append(seen.terminal.getvalue())
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(404 if "csrf" in self.path else 200)
            self.end_headers()
            self.wfile.write(json.dumps(seen.version if "version" in self.path else []).encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        seen.url = f"http://127.0.0.1:{server.server_port}/api"
        yield seen
        server.shutdown()


@pytest.fixture
def fresh_settings(tmp_path, monkeypatch):
    """Gives Prefect's settings as a new process in an empty folder would read them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    with quiet_environment():
        from prefect.context import root_settings_context

    def read():
        with root_settings_context():  # which says where the profiles are
            return root_settings_context()

    return read


@pytest.mark.parametrize(
    ("file", "text", "origin"),
    [
        (".env", "PREFECT_API_URL={}", ".env"),
        ("prefect.toml", "api.url = '{}'", "prefect.toml"),
        ("pyproject.toml", "tool.prefect.api.url = '{}'", "pyproject.toml"),
        ("profiles.toml", "active = 'lab'\nprofiles.lab.PREFECT_API_URL = '{}'", "profile 'lab'"),
    ],
)
def test_the_setting_that_names_a_server_is_found(file, text, origin, fresh_settings, tmp_path):
    (tmp_path / file).write_text(text.format("http://me:secret@127.0.0.1:0/api"))
    with fresh_settings():
        said = str(named_server())
    assert said.startswith("Prefect server at http://127.0.0.1:0/api (named by ")
    assert said.endswith(f"{origin})")


@pytest.mark.parametrize(
    "file", [".env", "prefect.toml", "pyproject.toml", ".prefect/profiles.toml", None]
)
def test_prefect_is_asked_for_a_server_wherever_it_has_settings(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    monkeypatch.delitem(sys.modules, "prefect", raising=False)
    assert not has_settings()
    if file:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    else:
        os.environ["PREFECT_HOME"] = "elsewhere"
    assert has_settings()


def test_a_server_is_announced_first_reached_past_proxies_and_refused_if_old(
    mock_server, bystander, fresh_settings, tmp_path, monkeypatch
):
    for name in PROXIES:
        monkeypatch.setenv(name, f"socks5://{bystander}")
    (tmp_path / "prefect.toml").write_text(f"api.url = '{mock_server.url}'")
    mock_server.version, before = "3.4.8", dict(os.environ)
    with (
        fresh_settings(),
        redirect_stderr(mock_server.terminal),
        pytest.raises(InputError, match=r"prefect\.toml\) has version 3\.4\.8.* needs 3\.6\.14"),
        prefect_connection(tmp_path / "log"),
    ):
        pass
    assert f"{mock_server.url} (named by {tmp_path / 'prefect.toml'})" in mock_server.told[0]
    assert dict(os.environ) == before
    mock_server.version = "3.6.14"
    with fresh_settings(), named_server().connected():
        assert os.environ["no_proxy"] == "*"


def test_asking_for_a_server_leaves_a_notebooks_prefect_settings_alone(tmp_path):
    script = (
        "from scsteady.flows.prefect.connection import server_is_named\n"
        "assert not server_is_named()\n"
        "from prefect.settings import Settings, get_current_settings\n"
        "assert get_current_settings() == Settings()\n"
        "print(get_current_settings().home)"
    )
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    variables["HOME"] = str(tmp_path)
    home = subprocess.check_output([sys.executable, "-c", script], env=variables, cwd=tmp_path)
    assert home.decode().strip() == str(tmp_path / ".prefect")


def test_names_are_hidden_however_they_are_written_and_figures_stay():
    with hiding(["AAAC-1", "AAAC-10", "well 3", "a\rb", "150", "8812345"]):
        text = "AAAC-10, s1_AAAC-1 and well 3: 150 cells, ['150' 'a\\rb'], a\rb, 8812345, AAAC-12"
        assert for_server(text) == "…, s1_… and …: 150 cells, ['…' '…'], …, …, AAAC-12"
    said = """The file's cells are 'a', "it's" and 'b\\'"'. It has no column 'age'."""
    expected = "The file's cells are …, … and …. It has no column 'age'."
    assert without_quotations(said, ["age"]) == expected


def test_tasks_run_though_the_private_server_never_starts(fresh_settings, tmp_path, monkeypatch):
    from prefect import flow, task

    from scsteady.flows.prefect.private_run import run_privately

    @flow(validate_parameters=False)
    def job(run):
        run.results.append(task(lambda: 42, name="answer")())
        run.has_ended = True

    monkeypatch.setattr(sys, "executable", "false")
    run = SimpleNamespace(has_ended=False, results=[])
    with (
        fresh_settings(),
        pytest.warns(AnalysisNote, match="went on without it"),
        prefect_connection(tmp_path / "log"),
    ):
        run_privately(job, run)
    assert run.results == [42]


@pytest.fixture
def sent(prefect_server, monkeypatch):
    """The body of every request and every event that leaves this process, logs included."""
    from prefect import settings
    from prefect.events.clients import PrefectEventsClient

    bodies = []

    def record(owner, method, body_of):
        def recording(self, item, *arguments, **options):
            bodies.append(body_of(item))
            return original(self, item, *arguments, **options)

        original = getattr(owner, method)
        monkeypatch.setattr(owner, method, recording)

    for client in (httpx.Client, httpx.AsyncClient):
        record(client, "send", lambda request: f"{request.url} {request.read().decode()}")
    record(PrefectEventsClient, "emit", lambda event: event.model_dump_json())
    with settings.temporary_settings({settings.PREFECT_LOGGING_TO_API_ENABLED: True}):
        yield bodies


@pytest.mark.slow
def test_no_cells_name_reaches_a_server(line, sent, own_registry, no_report, tmp_path, monkeypatch):
    from scsteady.flows.orchestration import deployments

    @register("trajectory", name="telltale", version=1, random=False)
    @dataclass(frozen=True, kw_only=True)
    class Telltale:
        def run(self, embedding, *, rng):
            raise ValueError(f"no place for {embedding.cells[0]} or {embedding.cells[:3]}")

    def give_away(*arguments):
        raise KeyError(f"no row for {adata.obs_names[5]}")

    adata = line.copy()
    adata.obs_names = [f"PATIENT{index}-1" for index in range(adata.n_obs)]
    root = adata.obs_names[adata.X.getnnz(axis=1).argmin()]  # the stricter subset loses it
    adata.write_h5ad(file := tmp_path / "cells.h5ad")
    grid = {"preprocess": ["none/log"], "reduce": ["pca"], "method": ["dpt", "telltale"]}
    options = {"root": root, "subsets": TWO_SUBSETS, "grid": grid, "repeats": 1, "workers": 1}
    study = scsteady.run(adata, tmp_path / "study", progress=False, **options)
    reasons = " ".join(study.analyses["reason"])
    assert f"removes the root {root!r}" in reasons and "no place for PATIENT" in reasons

    monkeypatch.setattr("scsteady.flows.study.write_tables_and_report", give_away)
    with pytest.raises(KeyError, match="PATIENT5-1"):
        scsteady.run(adata, study.path, progress=False, **options)
    with prefect_connection(tmp_path / "log"):  # which delivers the logs as it ends
        refused = deployments.study(str(file), str(tmp_path / "b"), root="x", return_state=True)
    assert "there is no cell 'x'" in refused.message

    everything = "\n".join(sent)
    assert "PATIENT" not in everything
    for kept in ("removes the root", "no place for", "no row for", "Is there a", "no cell 'x'"):
        assert kept in everything


@pytest.mark.slow
def test_a_private_run_tells_no_server_ignores_proxies_and_outlives_its_own(
    workspace, launch, bystander, prefect_server, no_report
):
    (gate := workspace / "gate").touch()
    methods = ["leiden", "flaky(fault=wait)"]
    settings = {
        "subsets": ONE_SUBSET,
        "grid": {"preprocess": ["none/log"], "reduce": ["pca"], "method": methods},
        "parameters": {"flaky": {"while_exists": str(gate)}},
        "doublets": False,
    }
    (workspace / "s.toml").write_text(tomlkit.dumps(settings))
    (workspace / "home").mkdir()
    (workspace / "home/profiles.toml").write_text(
        f"active = 'lab'\nprofiles.lab.PREFECT_API_URL = 'http://{bystander}/api'"
    )
    arguments = command("run", "line.h5ad", "--config", "s.toml", "-o", "study", "--private")
    proxies = dict.fromkeys(PROXIES, f"socks5://{bystander}") | {"no_proxy": "lab"}
    run = launch("run", [*arguments, "--workers", "1"], **proxies)
    (worker,) = wait_until(lambda: waiting_workers(gate))
    assert worker.environ()["no_proxy"] == "lab"
    (server,) = (p for p in processes_of(workspace) if p.cmdline()[-1].endswith("server_main"))
    assert server.net_connections()
    server.kill()
    gate.unlink()
    assert run.wait(120) == 0
    said = (workspace / "run.log").read_text()
    assert "went on without it" in said
    assert not any(word in said for word in ("Traceback", "ERROR", bystander))

    scsteady.run("line.h5ad", "usual", config="s.toml", workers=1, progress=False)
    assert tables_of(workspace / "study") == tables_of(workspace / "usual")
    assert launch("again", arguments, **proxies).wait(120) == 0  # finished, and still private
