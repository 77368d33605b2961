"""The commands as processes, with their own Prefect server."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from helpers import cli, command, stored_files, tables_of

CONFIG = "[subsets]\nmads = [1, 4]\ngene_percents = [1]\n"


@pytest.fixture
def workspace(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        monkeypatch.delenv(name)
    line.write_h5ad("line.h5ad")
    (tmp_path / "two.toml").write_text(CONFIG)
    return tmp_path


def processes_of(marker):
    found = []
    for process in psutil.process_iter(["environ", "status"]):
        if (process.info["environ"] or {}).get("STUDY_MARKER") == marker:
            found.append(process)
    return found


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_inspect(workspace, line):
    facts = json.loads(cli("inspect", "line.h5ad", "--json").stdout)
    assert facts.items() >= {"cells": 150, "genes": 300, "total_counts": line.X.sum()}.items()
    assert (facts["first_cell"], facts["first_gene"]) == ("cell0", "gene0")
    assert facts["columns"] == line.obs.columns.tolist()


def test_plan_explains_what_is_skipped_and_writes_nothing(workspace):
    done = cli("plan", "line.h5ad", "--batch", "time", "-o", "study")
    assert "96 pipelines = 1,152 analyses" in done.stdout
    assert "Skipped (72 analyses): wot needs each cell's time point" in done.stdout
    assert "day 6" in done.stdout
    assert "Expected: about" in done.stdout
    assert not (workspace / "study").exists()


def test_bad_input_is_one_line_and_exit_code_2(workspace):
    done = cli("run", "line.h5ad", "--time", "age", "-o", "study")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no column 'age'" in done.stderr
    assert not (workspace / "study").exists()


@pytest.mark.slow
def test_a_run_survives_ctrl_c_and_kill_and_ends_quietly_with_the_same_tables(
    workspace, line_study
):
    arguments = ("run", "line.h5ad", "--time", "time", "--config", "two.toml", "-o", "study")
    study, marker = workspace / "study", str(workspace)
    environment = os.environ | {"STUDY_MARKER": marker, "PREFECT_HOME": str(workspace / "home")}

    def stop_midway(how):
        n_before = len(stored_files(study))
        process = subprocess.Popen(
            command(*arguments),
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        wait_until(lambda: len(stored_files(study)) > n_before + 40)
        process.send_signal(how)
        errors = process.communicate(timeout=30)[1]
        wait_until(lambda: not processes_of(marker), 20)
        return process.returncode, errors

    code, errors = stop_midway(signal.SIGINT)
    assert code == 130
    assert "run the same command to resume" in errors
    assert "Traceback" not in errors
    assert stop_midway(signal.SIGKILL)[0] == -signal.SIGKILL
    assert "unfinished" in cli("report", "study").stderr

    done = cli(*arguments, env=environment)
    assert done.returncode == 0
    assert "192 done, 0 failed" in done.stdout
    assert "Is there a trajectory? Yes: one line." in done.stdout
    assert "reused 0 " not in done.stdout
    assert [text for text in done.stderr.splitlines() if not text.endswith(" left")] == []
    assert tables_of(study) == tables_of(line_study.path)
    wait_until(lambda: not processes_of(marker), 5)
    assert not (workspace / "home").exists()


def test_failures_show_in_the_closing_lines_and_the_exit_code(workspace):
    (workspace / "extra-1.dist-info").mkdir()
    (workspace / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (workspace / "extra-1.dist-info/entry_points.txt").write_text(
        "[scsteady.methods]\na = faulty_plugins"
    )
    grid = '[grid]\npreprocess = ["none/log"]\nreduce = ["pca"]\nmethod = ["flaky"]\n'
    (workspace / "flaky.toml").write_text(CONFIG + grid)
    path = os.pathsep.join([str(workspace), os.path.dirname(__file__)])  # noqa: PTH120
    done = cli(
        "run",
        "line.h5ad",
        "--config",
        "flaky.toml",
        "-o",
        "s",
        env=os.environ | {"PYTHONPATH": path},
    )
    assert done.returncode == 3
    assert "Failed (2 analyses): none/log/pca/flaky: ValueError: <b>no luck</b>" in done.stdout
    (workspace / "s/report.html").unlink()
    assert cli("report", "s").returncode == 0
    assert "2 analyses failed" in (workspace / "s/report.html").read_text()


NOTEBOOK = """
import asyncio, logging, scsteady
from dataclasses import dataclass
from scsteady.methods import Trajectory, register

@register("trajectory", name="mine", version=1)
@dataclass(frozen=True)
class Mine:
    def run(self, embedding, *, rng):
        print("noise")
        return Trajectory.line(embedding.values[:, 0], cells=embedding.cells)

async def cell():
    grid = {"preprocess": "none/log", "reduce": "pca", "method": "mine"}
    return scsteady.run("line.h5ad", "study", config="two.toml", grid=grid, progress=False)

print(asyncio.run(cell()).summary["analyses"]["done"], logging.root.handlers)
"""


@pytest.mark.slow
def test_python_runs_quietly_in_an_event_loop_with_a_plugin_of_its_own(workspace):
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2 []\n", "")
