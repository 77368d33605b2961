"""The layout's rules, the docstrings' examples, and the built wheel."""

import ast
import doctest
import importlib
import pkgutil
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import scsteady

CHECKOUT = Path(__file__).parents[1]
LAYERS = ["core", "datasets", "shaper", "methods", "analyses", "reports", "flows", "api"]


def imports_of(path):
    depth = len(path.relative_to(CHECKOUT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level in (0, depth):
            yield (node.module or "").partition(".")[0]
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_above_it(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], "scsteady", "prefect" * (layer != "flows")} - {
        ""
    }
    for path in (CHECKOUT / layer).rglob("*.py"):
        assert not forbidden & set(imports_of(path)), path


def test_importing_and_help_load_no_heavy_library():
    script = "import sys, scsteady.api.cli; print(*{'numpy', 'prefect', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_docstring_examples():
    tried = 0
    for layer in LAYERS:
        package = "scsteady" if layer == "api" else f"scsteady.{layer}"
        for module in pkgutil.iter_modules([str(CHECKOUT / layer)], f"{package}."):
            if ">>>" in Path(importlib.util.find_spec(module.name).origin).read_text():
                result = doctest.testmod(importlib.import_module(module.name))
                tried += result.attempted
                assert not result.failed
    assert tried > 5
    assert all(hasattr(scsteady, name) for name in scsteady.__all__)


def test_the_wheel_holds_every_source_file(tmp_path):
    source = tmp_path / "source"
    for layer in LAYERS:
        shutil.copytree(
            CHECKOUT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__")
        )
    expected = {
        "scsteady/" + path.relative_to(source).as_posix().removeprefix("api/")
        for path in source.rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("scsteady/")} == expected
