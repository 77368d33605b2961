"""The commands as processes, with their own Prefect server."""

import json
import subprocess
import sys

import pytest

from helpers import cli


def test_inspect(workspace, line):
    facts = json.loads(cli("inspect", "line.h5ad", "--json").stdout)
    assert facts.items() >= {"cells": 150, "genes": 300, "total_counts": line.X.sum()}.items()
    assert (facts["first_cell"], facts["first_gene"]) == ("cell0", "gene0")
    assert facts["columns"] == line.obs.columns.tolist()


def test_plan_explains_what_is_skipped_and_writes_nothing(workspace):
    done = cli("plan", "line.h5ad", "--batch", "time", "-o", "study")
    assert "125 pipelines = 1,500 analyses" in done.stdout
    assert "Skipped (72 analyses): wot needs each cell's time point" in done.stdout
    assert "day 6" in done.stdout
    assert "Expected: about" in done.stdout
    assert not (workspace / "study").exists()


def test_bad_input_is_one_line_and_exit_code_2(workspace):
    done = cli("run", "line.h5ad", "--time", "age", "-o", "study")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "no column 'age'" in done.stderr
    assert not (workspace / "study").exists()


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
    subsets = {"mads": [1, 4], "gene_percents": 1}
    return scsteady.run("line.h5ad", "study", subsets=subsets, grid=grid, progress=False)

print(asyncio.run(cell()).summary["analyses"]["done"], logging.root.handlers)
"""


@pytest.mark.slow
def test_python_runs_quietly_in_an_event_loop_with_a_plugin_of_its_own(workspace):
    done = subprocess.run([sys.executable, "-c", NOTEBOOK], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2 []\n", "")
