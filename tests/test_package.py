"""The layout's rules, the docstrings' examples, and the built wheel."""

import ast
import doctest
import graphlib
import importlib
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.util import resolve_name

import pytest
import yaml

import scsteady

from helpers import CHECKOUT, LAYERS, copy_package

MODULES = {
    ".".join(["scsteady", *path.relative_to(CHECKOUT).with_suffix("").parts]): path
    for layer in LAYERS
    for path in sorted((CHECKOUT / layer).rglob("*.py"))
}


def imports_of(module):
    """Every module that it imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            submodules = {f"{base}.{alias.name}" for alias in node.names} & MODULES.keys()
            yield from submodules or [base]
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def within(names, *packages):
    return {name for name in names if f"{name}.".startswith(tuple(f"{p}." for p in packages))}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_before_it(layer):
    forbidden = [f"scsteady.{later}" for later in LAYERS[LAYERS.index(layer) + 1 :]]
    if layer != "flows":
        forbidden += ["prefect", "distributed"]
    if layer == "reports":
        forbidden.append("scsteady.methods")
    for module in within(MODULES, f"scsteady.{layer}"):
        assert not within(imports_of(module), *forbidden), module


@pytest.mark.parametrize("depth", [3, None], ids=["folders", "modules"])
def test_flows_has_no_import_cycle(depth):
    def node(module):
        return ".".join(module.split(".")[:depth])

    graph = {}
    for module in within(MODULES, "scsteady.flows"):
        imported = set(map(node, within(imports_of(module), "scsteady.flows")))
        graph.setdefault(node(module), set()).update(imported - {node(module)})
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 8


def test_what_is_shared_does_not_belong_to_one_stage():
    for shared in within(MODULES, "scsteady.methods.shared") - {"scsteady.methods.shared.__init__"}:
        users = {MODULES[module].parent for module in MODULES if shared in imports_of(module)}
        assert len(users) > 1 or users == {CHECKOUT / "flows/planning"}, shared


def test_flows_uses_no_private_name_of_a_library():
    for module in within(MODULES, "scsteady.flows"):
        assert not [name for name in imports_of(module) if "._" in name], module
        for node in ast.walk(ast.parse(MODULES[module].read_text())):
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
                assert ast.unparse(node.value) in ("self", "os"), f"{module}: {ast.unparse(node)}"


def test_importing_and_help_load_no_heavy_library():
    script = "import sys, scsteady.api.cli; print(*{'numpy', 'prefect', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_redrawing_loads_no_reader_and_no_prefect():
    script = "import sys, scsteady.api.report_command, scsteady.reports.page; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"anndata", "prefect"} & {*loaded}


def test_docstring_examples():
    tried = 0
    for module, path in MODULES.items():
        if ">>>" in path.read_text():
            result = doctest.testmod(importlib.import_module(module))
            tried += result.attempted
            assert not result.failed
    assert tried > 5
    assert all(hasattr(scsteady, name) for name in scsteady.__all__)


def test_the_wheel_holds_every_source_file(tmp_path):
    source = copy_package(tmp_path)
    expected = {path.relative_to(tmp_path).as_posix() for path in source.rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("scsteady/")} == expected
        assert any(name.endswith("licenses/LICENSE") for name in wheel.namelist())


def test_the_citation_has_the_packages_version_and_licence():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    citation = yaml.safe_load((CHECKOUT / "CITATION.cff").read_text())
    for key in ("version", "license", "authors", "keywords"):
        assert citation[key] == project[key]


@pytest.mark.slow
def test_mypy_follows_an_import_between_folders_of_a_plain_checkout(tmp_path):
    pytest.importorskip("mypy")
    source = copy_package(tmp_path).rename(tmp_path / "clone")
    shutil.copy(CHECKOUT / "pyproject.toml", source)
    if (cache := CHECKOUT / ".mypy_cache").exists():  # most of its time goes to the libraries
        shutil.copytree(cache, source / cache.name)
    (source / "api/planted.py").write_text("from ..core.errors import note\n\nnote(1)\n")
    arguments = [sys.executable, "-m", "mypy", "api/planted.py"]
    done = subprocess.run(arguments, cwd=source, capture_output=True, text=True)
    assert 'planted.py:3: error: Argument 1 to "note"' in done.stdout
