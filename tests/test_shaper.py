"""scshaper_plus, `tl.shaper` and the `shaper` command."""

import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import scsteady
from scsteady import AnalysisError, AnalysisNote, InputError, ScShaper, simulate
from scsteady.api.cli import app
from scsteady.datasets import FAMILIES, trigonometric

from helpers import as_counts, pearson, run_plugin, spearman

KEY = "scshaper_pseudotime"


def shaper(*arguments):
    return CliRunner().invoke(app, ["shaper", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def ordered(line):
    return scsteady.tl.shaper(line, time="time", copy=True)


def test_a_line_is_ordered_from_its_start_and_the_input_is_left_alone(line, ordered):
    assert pearson(ordered.obs[KEY], line.obs["truth"]) > 0.97
    assert ordered.obs[KEY].agg(["min", "max"]).tolist() == [0, 1]
    assert ordered.obs[f"{KEY}_uncertainty"].between(0, 0.15, "right").all()
    assert ordered.uns[KEY]["one_line"]
    assert KEY not in line.obs


def test_root_and_time_set_the_direction_and_nothing_else(line, ordered):
    backwards = line.obs["time"].cat.categories[::-1].tolist()
    for options in ({"root": "time=day 6"}, {"time": "time", "time_order": backwards}):
        turned = scsteady.tl.shaper(line, copy=True, **options)
        assert_allclose(turned.obs[KEY], 1 - ordered.obs[KEY], atol=1e-12)
    assert scsteady.tl.shaper(line, copy=True).uns[KEY]["direction"] == "arbitrary"
    with pytest.warns(AnalysisNote, match="root lies in the middle"):
        scsteady.tl.shaper(line, root=(line.obs["truth"] - 0.5).abs().idxmin(), copy=True)


@pytest.mark.parametrize("published", [False, True])
def test_file_order_has_no_effect_and_an_empty_cell_has_no_pseudotime(line, published):
    adata = line.copy()
    adata.X = adata.X.toarray() * (np.arange(150) != 7)[:, None]
    shuffled = adata[np.argsort(adata.obs["truth"].to_numpy()), ::-1].copy()
    for each in (adata, shuffled):
        with pytest.warns(AnalysisNote, match="1 cells have no counts"):
            scsteady.tl.shaper(each, published=published, time="truth")
    assert_array_equal(shuffled.obs[KEY][adata.obs_names], adata.obs[KEY])
    assert adata.obs_names[adata.obs[KEY].isna()].tolist() == ["cell7"]
    assert adata.obs[KEY].corr(adata.obs["truth"]) > 0.95


@pytest.mark.parametrize(
    ("structure", "words"),
    [("fork", "branches into 2"), ("groups", "3 separate groups"), ("none", "only by noise")],
)
def test_it_says_when_the_data_is_not_one_line(structure, words):
    adata = simulate(structure, n_cells=250, n_genes=500)
    with pytest.warns(AnalysisNote, match=f"does not look like one line.*{words}"):
        scsteady.tl.shaper(adata)
    assert not adata.uns[KEY]["one_line"]


def test_a_weak_line_is_found_under_a_wide_spread_of_depths():
    adata = simulate(n_cells=400, signal=0.4, depth=0.5, depth_spread=0.8, seed=5)
    pseudotime = run_plugin("scshaper_plus", as_counts(adata.X)).pseudotime
    assert abs(spearman(pseudotime, adata.obs["truth"])) > 0.8
    assert abs(spearman(pseudotime, adata.obs["size_factor"])) < 0.15


def test_cells_beyond_the_sample_are_placed_as_well_as_those_in_it():
    adata = simulate(n_cells=600, n_genes=300)
    with pytest.warns(AnalysisNote, match="the rest are placed"):
        result = run_plugin("scshaper_plus", as_counts(adata.X), {"max_cells": 150})
    assert abs(pearson(result.pseudotime, adata.obs["truth"])) > 0.97


def test_identical_cells_cannot_be_ordered():
    adata = anndata.AnnData(np.tile(np.arange(1, 41), (30, 1)))
    with pytest.raises(AnalysisError, match="do not differ"):
        scsteady.tl.shaper(adata)


def test_gene_trends_find_the_planted_genes_and_their_courses(ordered):
    adata, t = ordered.copy(), ordered.obs["truth"].to_numpy()
    pulse = np.exp(-(((t - 0.5) / 0.2) ** 2))
    adata.X = adata.X.toarray()
    for gene, course in enumerate((t, 1 - t, pulse, 1 - pulse, 0 * t)):
        adata.X[:, gene] = 30 * course * adata.obs["size_factor"]
    table = scsteady.tl.gene_trends(adata)
    planted = table.loc[adata.var_names[:5]]
    assert planted["direction"].tolist() == ["up", "down", "peak", "dip", ""]
    assert planted["highest_at"].iloc[2] == pytest.approx(0.5, abs=0.1)
    assert adata.var["informative"][table.index.drop(planted.index)[:40]].mean() > 0.95


def test_the_path_runs_through_the_embedding(ordered):
    adata, t = ordered.copy(), ordered.obs["truth"].to_numpy()
    adata.obsm["X_arc"] = np.column_stack([np.cos(3 * t), np.sin(3 * t)])
    (path,) = scsteady.pl.path(adata, basis="arc").axes[0].lines
    assert_allclose(np.hypot(*path.get_data()), 1, atol=0.05)
    assert path.get_xdata()[0] > 0.9 > -0.9 > path.get_xdata()[-1]
    with pytest.raises(InputError, match=r"Choose a basis from .*'X_arc'"):
        scsteady.pl.path(adata, basis="tsne")


def test_the_command_writes_what_python_gives_and_starts_no_prefect(
    line, ordered, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "prefect", None)
    monkeypatch.chdir(tmp_path)
    line.write_h5ad("in.h5ad")
    extras = ("--genes", "genes.csv", "--plot", "path.PNG")
    done = shaper("in.h5ad", "-o", "new/out.csv", "--time", "time", *extras)
    assert "one line" in done.stdout
    table = pd.read_csv("new/out.csv")
    assert table.columns.tolist() == ["cell", "pseudotime", "uncertainty"]
    assert table["cell"].tolist() == line.obs_names.tolist()
    assert_allclose(table["pseudotime"], ordered.obs[KEY], atol=1e-6)
    assert pd.read_csv("genes.csv")["gene"][0] == scsteady.tl.gene_trends(ordered).index[0]
    assert (tmp_path / "path.PNG").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "obs.csv").write_text(
        "cell;note\n" + "".join(f"cell{i};{i % 3 or ''}\n" for i in range(150))
    )
    shaper("in.h5ad", "-o", "out.h5ad", "--published", "--obs", "obs.csv", "--root", "time=day 0")
    out = anndata.read_h5ad("out.h5ad")
    assert (out.X != line.X).nnz == 0
    assert out.obs["note"].isna().sum() == 50
    assert out.obs[KEY].corr(out.obs["truth"]) > 0.95
    assert out.uns[KEY]["method"] == "scshaper"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-o", "in.h5ad"), "is an input"),
        (("-o", "a.csv", "--genes", "./a.csv"), "another output"),
        (("-o", "a.txt"), "ends in '.csv', '.h5ad'"),
        (("-o", "in.h5ad/a.csv"), "is not a folder"),
        (("-o", "a.csv", "--plot", "a.png", "--basis", "umap"), "no embedding 'umap'"),
        (("-o", "a.csv", "--seed", "-1"), "seed cannot be"),
    ],
)
def test_the_command_refuses_before_any_work(line, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    line.write_h5ad("in.h5ad")
    with pytest.raises(InputError, match=message):
        shaper("in.h5ad", *arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5ad"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"combine": "pc1"}, {"n_starts": 3}])
def test_scshaper_follows_every_trigonometric_family(family, options):
    points, t = trigonometric(family, noise=0.25)
    assert len(t) == (1157 if family == "sine" else 1785)
    assert abs(pearson(ScShaper(random_state=0, **options).fit_predict(points), t)) > 0.98
