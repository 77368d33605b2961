"""The interface, the registry and the conformance checks."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from scsteady import AnalysisError, InputError
from scsteady.methods import Embedding, Trajectory, create, plugins, register, registry
from scsteady.methods.conformance import check_plugin, conformance_cases
from scsteady.methods.pipeline import Pipeline

from helpers import cli

# The checks are about conduct, which a few epochs of training show as well as hundreds.
BUILT_IN = [
    plugin(max_epochs=4) if hasattr(plugin, "max_epochs") else plugin
    for plugin in plugins().values()
    if plugin.__module__.startswith("scsteady.")
]


@pytest.mark.parametrize(
    ("plugin", "check"),
    conformance_cases(BUILT_IN),
    ids=lambda value: value.spec.name if hasattr(value, "spec") else value.__name__,
)
def test_built_in_plugins_conform(plugin, check):
    check(plugin)


@dataclass(frozen=True)
class Rogue:
    """Breaks one rule."""

    rule: str = ""

    def run(self, embedding, *, rng):
        order, cells = embedding.values[:, 0], embedding.cells
        if self.rule == "seed":
            order = rng.random(len(order))
        elif self.rule == "global":
            np.random.random()  # noqa: NPY002
        elif self.rule == "cells":
            cells = cells[::-1]
        elif self.rule == "input":
            order += 1
        elif self.rule == "type":
            return Embedding(embedding.values, cells=cells)
        return Trajectory.line(order, cells=cells)


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", plugins())


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        ("seed", AssertionError, "declare random=True"),
        ("global", AssertionError, "global generator"),
        ("cells", AnalysisError, "cells it was given"),
        ("input", ValueError, "read-only"),
        ("type", AnalysisError, "declares Trajectory"),
    ],
)
def test_conformance_catches_broken_rules(own_registry, rule, error, message):
    register("trajectory", name="rogue", version=1, random=False)(Rogue)
    check_plugin(Rogue)
    with pytest.raises(error, match=message):
        check_plugin(Rogue(rule))


def test_a_name_cannot_be_taken_twice(own_registry):
    with pytest.raises(ValueError, match="is taken by"):
        register("trajectory", name="dpt", version=1)(Rogue)


def test_entry_points_add_plugins_and_a_broken_one_stops_nothing(tmp_path):
    info = tmp_path / "extra-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[scsteady.methods]\na = faulty_plugins\nb = absent\n")
    path = os.pathsep.join([str(tmp_path), str(Path(__file__).parent)])
    done = cli("methods", env=os.environ | {"PYTHONPATH": path})
    assert "first_axis" in done.stdout
    assert "slingshot" in done.stdout
    assert "Plug-in b failed to load" in done.stderr


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("none/lg", "Choose from .*'log'"),
        ("none/umap", "not a known normalize"),
        ("none/log/umap(neighbours=3)", "It has 'n_neighbors'"),
        ("none/log/umap(n_neighbors=1)", "greater than or equal to 3"),
        ("none/log/umap(n_neighbors)", "name\\(parameter=value"),
        ("none/log/pca/scshaper(k_min=9,k_max=3)", "k_min must not exceed"),
        ("none/log/none/leiden", "takes a reduction"),
        ("none/log/umap/dpt", "reduce must be none"),
        ("none/none/umap", "needs a normalisation"),
        ("none/log/pca/leiden/more", "too many parts"),
    ],
)
def test_wrong_ids_name_the_remedy(pipeline, message):
    with pytest.raises(InputError, match=message):
        Pipeline.parse(pipeline, {})


def test_brackets_override_the_studys_parameters():
    settings = {"umap": {"n_neighbors": 20, "min_dist": 0.1}}
    pipeline = Pipeline.parse("none/log/UMAP( n_neighbors = 10 )/leiden", settings)
    assert pipeline.id == "none/log/umap(n_neighbors=10)/leiden"
    assert pipeline.plugins[1] == create("umap", {"n_neighbors": 10, "min_dist": 0.1})
