"""The worked example in docs/, installed as its own package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scsteady

from helpers import cli

EXAMPLE = Path(__file__).parents[1] / "docs/example-plugin"
CONFIG = """
[subsets]
mads = 4
gene_percents = 1
[grid]
preprocess = "none/log"
reduce = "pca"
method = ["isotime", "scshaper"]
[parameters.isotime]
n_neighbors = [10, 20]
"""


@pytest.mark.slow
def test_the_example_installs_conforms_and_joins_a_study(tmp_path, line, prefect_server):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "-t", site, source], check=True
    )
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", source / "test_isotime.py"], check=True, **where
    )

    line.write_h5ad(tmp_path / "line.h5ad")
    (tmp_path / "study.toml").write_text(CONFIG)
    assert cli("run", "line.h5ad", "--config", "study.toml", "-o", "out", **where).returncode == 0
    study = scsteady.load(tmp_path / "out")
    assert study.matrix("isotime_spearman").index[0] == "none/log/pca/isotime(n_neighbors=10)"
    assert study.matrix("trajectory_geodesic").min().min() > 0.85
