"""New stages, answers, filters and gene selections, through their tables and the registry."""

import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import tomlkit

import scsteady
from scsteady import AnalysisError, InputError
from scsteady.api.report_command import report_command
from scsteady.methods import Counts, GeneRanking, KeptCells, KeptGenes, register
from scsteady.methods.pipeline import Pipeline

from helpers import CHECKOUT, ONE_SUBSET, SMALL_GRID, cli, copy_package, plan_of, steps_of


def add_row(file, before, row):
    text = file.read_text()
    assert text.count(before) == 1
    file.write_text(text.replace(before, f"{row},\n    {before}"))


@pytest.mark.slow
def test_a_toy_stage_and_a_toy_answer_are_new_files_and_a_row_each(workspace, line, browse):
    package = copy_package(workspace)
    shutil.copytree(CHECKOUT / "tests/toy", package, dirs_exist_ok=True)
    stage = 'Stage("blur", "blurring", NORMALIZE, (Components,), (Components,), optional=True)'
    add_row(package / "methods/stages.py", 'Stage("reduce"', stage)
    add_row(package / "analyses/answers/table.py", '"own_results"', '"spread"')
    settings = {
        "subsets": ONE_SUBSET,
        "grid": SMALL_GRID | {"blur": ["none", "fog"]},
        "parameters": {"fog": {"strength": [3, 6]}},
    }
    (workspace / "s.toml").write_text(tomlkit.dumps(settings))
    done = cli("run", "line.h5ad", "--config", "s.toml", "--time", "time", "-o", "study")
    assert done.returncode == 0, done.stderr

    study = scsteady.load("study")
    lenient = plan_of(line, time="time", subsets=ONE_SUBSET).subsets[0]
    deepest = f"Up to {line.X[lenient.cells][:, lenient.genes].sum(axis=1).max():.0f} counts"
    assert f"How deep are the cells? {deepest}." in done.stdout
    assert "none/rank+fog(strength=6)/pca/leiden" in study.matrix("leiden_ari")
    effects = study.table("attribution").query("result == 'clustering'").set_index("axis")["effect"]
    assert effects["blur"] > max(0.7, effects["normalize"])
    assert "fog strength" in effects

    def check(page):
        assert deepest in page.locator("#answers").inner_text()
        assert "cells are in depths.csv" in page.locator("#spread").inner_text()
        assert page.locator("nav a[href='#spread']").inner_text() == "Depth"
        shows_stage(page)

    def shows_stage(page):
        assert "blurring" in page.locator("#choices").inner_text()
        assert "Blurring was by fog (strength 3 or 6)" in page.locator("#paragraph").inner_text()

    browse(study.path, check)
    # This process has neither the stage nor its plug-in, and the folder is enough to show them.
    report_command(study.path)
    browse(study.path, shows_stage)


@pytest.fixture
def extras(own_registry):
    @register("select", name="dullest", version=1, takes=Counts, random=False)
    @dataclass(frozen=True)
    class Dullest:
        """The genes with the fewest counts."""

        def run(self, counts, *, rng):
            order = np.argsort(counts.values.sum(axis=0), kind="stable")[:40]
            return GeneRanking(order, cells=counts.cells, genes=counts.genes)

    @register("cell_filter", name="lottery", version=1)
    @dataclass(frozen=True)
    class Lottery:
        """Keep a random share of the cells."""

        share: float = 0.7

        def run(self, counts, *, rng):
            return KeptCells(rng.random(counts.n_cells) < self.share, cells=counts.cells)

    @register("gene_filter", name="without", version=1, random=False)
    @dataclass(frozen=True)
    class Without:
        """Drop the genes with a prefix."""

        prefix: str = "gene1"

        def run(self, counts, *, rng):
            keep = ~np.char.startswith(counts.genes, self.prefix or 0)
            return KeptGenes(keep, cells=counts.cells, genes=counts.genes)


def test_a_selection_and_filters_join_a_study_and_its_attribution(
    extras, line, prefect_server, no_report, tmp_path
):
    grid = SMALL_GRID | {"preprocess": "none/log", "select": ["dispersion", "dullest"]}
    subsets = ONE_SUBSET | {"filters": ["lottery", "without"]}
    study = scsteady.run(line, tmp_path, grid=grid, subsets=subsets, progress=False)
    assert study.summary["analyses"] == {"planned": 16, "done": 16, "failed": 0, "skipped": 0}
    effects = study.table("attribution").query("result == 'trajectory'").set_index("axis")
    assert effects.index[0] == "select"
    assert effects["pairs"].to_dict() == {"select": 1, "lottery filter": 4, "without filter": 4}
    replayed = study.apply("none/log+dullest/pca/leiden", subset="4mad_1pct_lottery_without")
    assert 85 < replayed.n_obs < 125
    assert not replayed.var_names.str.startswith("gene1").any()
    assert "n_hvg capped at 40" in study.analyses["notes"].iloc[-1]


def test_a_random_filter_ignores_the_files_order(extras, line):
    def kept(adata, **options):
        plan = plan_of(
            adata, subsets=ONE_SUBSET | {"filters": "lottery"}, grid=SMALL_GRID, **options
        )
        return plan.subsets[1].content

    assert kept(line) == kept(line[::-1]) != kept(line, seed=1)


def test_a_filter_that_fails_is_named(extras, line):
    with pytest.raises(AnalysisError, match=r"The filter without\(prefix=\) failed"):
        plan_of(line, subsets={"filters": "without(prefix=)"})


def test_a_joined_stage_applies_where_it_fits_and_reseeds_nothing_else(extras, line):
    def ids(**grid):
        methods = {"preprocess": "none/log", "reduce": "pca", "method": ["leiden", "toomanycells"]}
        return [pipeline.id for pipeline in plan_of(line, grid=methods | grid).pipelines]

    selected = ["none/log+dullest/pca/leiden", "none/log/none/toomanycells"]
    assert ids(select="dullest") == selected
    assert ids(select=["none", "dullest"], exclude="*/*+dull*") == ids()
    assert ids(preprocess=["none/log", "none/log+dullest"], exclude="*/*/none")[1] == selected[0]
    assert Pipeline.parse("none/log+dispersion/pca", {}).id == "none/log/pca"
    plain, varied = (
        steps_of(plan_of(line, subsets=ONE_SUBSET, grid=SMALL_GRID | {"select": select}))
        for select in ([], ["dispersion", "dullest"])
    )
    assert plain.keys() < varied.keys()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"selection": "dullest"}}, "no setting 'grid.selection'. Choose from .*'select'"),
        ({"grid": {"select": "umap"}}, "not a known select plug-in"),
        ({"grid": {"select": "dullest", "method": "toomanycells"}}, "nothing in the grid gives"),
        ({"grid": {"preprocess": "none/log+dullest+variance"}}, "are of one stage"),
        ({"grid": {"reduce": "pca+dullest"}}, "no stage joins reduce"),
        ({"subsets": {"filters": "log"}}, "not a known cell_filter or gene_filter"),
    ],
)
def test_wrong_uses_name_the_remedy(extras, line, options, message):
    with pytest.raises(InputError, match=message):
        plan_of(line, **options)
