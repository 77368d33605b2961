"""Doublet scores, as a column, a confounder and a filter."""

import anndata
import numpy as np
import pytest
import scipy
from sklearn.metrics import roc_auc_score

import scsteady
from scsteady import AnalysisNote, simulate
from scsteady.methods import Clusters
from scsteady.methods.qc import doublets

from helpers import ONE_SUBSET, as_counts, names


@pytest.fixture(scope="module")
def mixed():
    """Four types, with a tenth more cells that are the sum of two types."""
    single = simulate("groups", n_cells=400, n_genes=1000, n_parts=4, depth=0.3, seed=2)
    labels, pairs = (
        single.obs["label"].to_numpy(),
        np.random.default_rng(0).integers(400, size=(2, 55)),
    )
    first, second = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
    adata = anndata.AnnData(
        scipy.sparse.vstack([single.X, single.X[first] + single.X[second]]).tocsr()
    )
    adata.obs["doublet"] = np.arange(adata.n_obs) >= 400
    adata.obs["kind"] = np.append(labels, ["two"] * len(first))
    adata.obs["plate"] = np.where(np.arange(adata.n_obs) < 5, "tiny", np.arange(adata.n_obs) % 2)
    return adata


@pytest.mark.slow
def test_a_study_scores_doublets_in_each_batch_and_can_drop_them(mixed, prefect_server, tmp_path):
    study = scsteady.run(
        mixed,
        tmp_path,
        batch="plate",
        compare="kind",
        doublets=True,
        grid={"preprocess": "none/log", "reduce": "pca", "method": "leiden"},
        subsets=ONE_SUBSET | {"filters": "doublets(threshold=0.15)"},
        progress=False,
    )
    score = study.table("cells").set_index("cell")["doublet_score"][mixed.obs_names]
    assert score.isna().tolist() == (mixed.obs["plate"] == "tiny").tolist()
    assert roc_auc_score(mixed.obs["doublet"][5:], score[5:]) > 0.8
    kept = study.table("results/4mad_1pct_doublets-threshold-0.15")["cell"]
    assert set(study.table("results/4mad_1pct")["cell"]) - set(kept) == set(
        score.index[score > 0.15]
    )
    assert "doublets filter" in set(study.table("attribution")["axis"])
    assert study.table("compared")["doublet"].item() > 0.4
    page = (tmp_path / "report.html").read_text()
    assert "in a batch of under 50 have no doublet score" in page
    assert "Doublets were scored in each batch with Scrublet" in page


def test_runs_stay_within_a_batch_and_ignore_the_files_order(monkeypatch):
    monkeypatch.setattr(doublets, "MOST_CELLS", 100)
    cells, labels = names(400), np.repeat([0, 1, -1, 2], [250, 80, 60, 10])

    def runs(order):
        found = doublets.scrublet_runs(cells[order], Clusters(labels[order], cells=cells[order]))
        assert all(len(set(labels[order][run])) == 1 for run in found)
        return [cells[order][run].tolist() for run in found]

    assert runs(np.arange(400)) == runs(np.arange(400)[::-1])
    assert sorted(map(len, runs(np.arange(400)))) == [60, 80, 83, 83, 84]


def test_where_scrublet_fails_no_cell_has_a_score():
    counts = as_counts(simulate(n_cells=60, n_genes=25).X)
    with pytest.warns(AnalysisNote, match="Scrublet failed"):
        found = doublets.doublet_table(counts=counts, rng=None).columns
    assert np.isnan(found["score"]).all()
    assert not found["called"].any()


def test_a_threshold_that_would_call_most_cells_calls_none():
    counts = as_counts(simulate("none", n_cells=100, seed=100).X)
    with pytest.warns(AnalysisNote, match="no credible threshold"):
        found = doublets.doublet_table(counts=counts, rng=None).columns
    assert np.isfinite(found["score"]).all()
    assert not found["called"].any()
