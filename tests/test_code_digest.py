"""Nothing that was computed or compiled may outlive a change to its code."""

import os
import subprocess
import sys

import pytest

import scsteady
from scsteady.core.code_digest import code_digest

from helpers import ONE_SUBSET, copy_package

CELL = """
from dataclasses import dataclass
import numpy as np
from scsteady.methods import Trajectory, register

AXIS, WEIGHTS, UNUSED = 0, np.array([1.0, 2.0]), {"a", "b", "c"}

def sign():
    return +1

class Base:
    @staticmethod
    def shift():
        return 0.0

@register("trajectory", name="edited", version=1, random=False)
@dataclass(frozen=True)
class Edited(Base):
    power: int = 1

    def run(self, embedding, *, rng):
        column = [sign() * WEIGHTS[0] * row[AXIS] + self.shift() for row in embedding.values]
        return Trajectory.line(np.array(column) ** self.power, cells=embedding.cells)
"""


pytestmark = pytest.mark.usefixtures("own_registry")


def run_cell(text, name="<cell>"):
    exec(compile(text, name, "exec"), namespace := {"__name__": "__main__"})
    return namespace["Edited"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("** self.power", "* self.power"),
        ("row[AXIS]", "row[AXIS + 1]"),
        ("UNUSED = 0", "UNUSED = 1"),
        ("[1.0, 2.0]", "[3.0, 2.0]"),
        ("return +1", "return -1"),
        ("return 0.0", "return 0.5"),
    ],
)
def test_a_digest_follows_all_that_a_notebooks_class_uses(old, new):
    assert code_digest(run_cell(CELL)) != code_digest(run_cell(CELL.replace(old, new)))


def test_a_digest_ignores_cells_comments_sessions_and_what_is_not_used():
    moved = "\n\n# a remark\n" + CELL.replace('"c"}', '"d"}')
    expected = code_digest(run_cell(CELL))
    assert code_digest(run_cell(moved, "<another cell>")) == expected
    script = f"{CELL}\nfrom scsteady.core.code_digest import *\nprint(code_digest(Edited))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected


def test_a_digest_follows_the_users_files_and_what_they_import(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_method.py").write_text("def run():\n    import my_helper\n")
    (helper := tmp_path / "my_helper.py").write_text("FACTOR = 1\n")
    in_a_file = __import__("my_method").run

    def in_a_notebook():
        import my_method

        return my_method.run()

    before = code_digest(in_a_file), code_digest(in_a_notebook)
    helper.write_text("FACTOR = 2\n")
    assert not {code_digest(in_a_file), code_digest(in_a_notebook)} & set(before)


def test_a_class_that_is_edited_in_a_notebook_is_computed_again(
    line, prefect_server, no_report, tmp_path
):
    def study_with(text):
        run_cell(text)
        grid = {"preprocess": "none/log", "reduce": "pca", "method": ["edited", "leiden"]}
        return scsteady.run(
            line, tmp_path, subsets=ONE_SUBSET, grid=grid, workers=1, progress=False
        )

    first = study_with(CELL)
    before = first.result("none/log/pca/edited").pseudotime
    second = study_with(CELL.replace("return +1", "return -1"))
    assert (second.result("none/log/pca/edited").pseudotime == -before).all()
    assert (second.analyses["result"] == first.analyses["result"]).tolist() == [False, True]


def run_python(script, folder, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "OMP_NUM_THREADS": "1"} | variables
    arguments = [sys.executable, "-W", "ignore", "-c", script]
    return subprocess.check_output(arguments, cwd=folder, env=environment, text=True).strip()


def test_kernels_are_kept_outside_the_package_and_never_go_stale(tmp_path):
    package, cache = copy_package(tmp_path), tmp_path / "cache"
    (constants := package / "core/factor.py").write_text("FACTOR = 2\n")
    (package / "core/scaled.py").write_text(
        "from .factor import FACTOR\nfrom .numerics.compiling import compiled\n\n"
        "@compiled()\ndef scaled(x):\n    return FACTOR * x\n"
    )
    script = (
        "from scsteady.core.scaled import scaled; print(scaled(1), len(scaled.stats.cache_hits))"
    )
    assert run_python(script, tmp_path, XDG_CACHE_HOME=str(cache)) == "2 0"
    assert run_python(script, tmp_path, XDG_CACHE_HOME=str(cache)) == "2 1"
    constants.write_text("FACTOR = 30\n")
    assert run_python(script, tmp_path, XDG_CACHE_HOME=str(cache)) == "30 0"
    # With nowhere to keep them, they are compiled each time.
    assert run_python(script, tmp_path, XDG_CACHE_HOME=str(constants)) == "30 0"
    assert not [*package.rglob("*.nb?")]


FINGERPRINTS = """
import numpy as np
from scsteady.core.archives import fingerprint
from scsteady.methods import Components, call, create

points = np.random.default_rng(0).normal(size=(3200, 30)).cumsum(axis=1)
for name, parameters in {"tsne": {"n_iter": 300}, "scshaper": {}}.items():
    data = Components(points, cells=np.arange(3200))
    print(fingerprint(call(create(name, parameters), data, rng=np.random.default_rng(0))))
"""


@pytest.mark.slow
def test_a_run_that_compiles_gives_the_numbers_of_a_cached_one(tmp_path):
    first, second = (run_python(FINGERPRINTS, tmp_path, XDG_CACHE_HOME=str(tmp_path)) for _ in "12")
    assert first == second
