"""What a whole study says of its clusters."""

import re

import anndata
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady.core.study_folder import StudyFolder
from scsteady.reports.section import cards_of
from scsteady.reports.stored_study import StoredStudy

from helpers import ONE_SUBSET

pytestmark = pytest.mark.usefixtures("prefect_server")
GRID = {"preprocess": ["none/log", "none/rank"], "method": "leiden"}


def study_of(adata, folder, **options):
    options = {"grid": GRID, "subsets": ONE_SUBSET, "repeats": 1, "progress": False} | options
    study = scsteady.run(adata, folder, **options)
    return study, {card.question: card for card in cards_of(StoredStudy(StudyFolder(folder)))}


def test_types_that_pipelines_subdivide_raise_no_alarm(tmp_path, browse):
    adata = scsteady.simulate("types", n_cells=1000, n_genes=600, shares=[70, 28.5, 1.5], seed=1)
    truth = adata.obs["label"].cat.codes.to_numpy()
    halves = np.where(np.arange(1000) % 2, "<b>left</b>", "=right")
    adata.obs["mine"] = np.where(truth == 0, halves, "rest")
    study, cards = study_of(adata, tmp_path, compare=["mine"])
    study.annotate(adata)
    obs = adata.obs.dropna(subset="scsteady_cluster")
    assert adjusted_rand_score(obs["label"], obs["scsteady_cluster"]) == 1
    assert (obs["scsteady_subcluster"].str[0] == obs["scsteady_cluster"].astype(str)).all()
    assert cards["Which clusters are real?"].short == "3 clusters, all distinct"
    assert cards["Would another pipeline agree?"].short == "Clusters: yes"
    floor = study.table("noise_floor").iloc[0]
    assert floor["pipelines"] < 0.6 < 0.95 < floor["merged_pipelines"]
    assert study.table("attribution")["effect"].max() < 0.05

    best = study.summary["answers"]["recommended"]["clustering"]
    assert best["resolution"] < 1
    replay = study.apply(best["pipeline"]).obs["cluster"]
    assert adjusted_rand_score(obs["label"][replay.index], replay) == 1

    markers = study.table("markers").query("frequency >= 0.8")
    assert set(markers.query("column == ''")["cluster"]) == {"0", "1", "2"}
    assert adata.var["informative"][markers.query("column == ''")["gene"]].mean() > 0.9
    assert "rest" in set(markers.query("column == 'mine'")["cluster"])

    def check(page):
        text = page.inner_text("body")
        counts = re.findall(
            r"(?<!your )\b(\d+) (?:consensus |separate )?(?:cluster|group|part)s", text
        )
        assert set(counts) == {"3"}
        assert "Cluster rest hides two populations: consensus clusters 1 and 2." in text
        assert "Cluster <b>left</b> is part of one population with your =right." in text
        assert page.locator("#real img").count() == 2

    browse(tmp_path, check)


@pytest.mark.usefixtures("no_report")
def test_one_population_gets_one_cluster_and_no_recommendation(tmp_path):
    adata = scsteady.simulate("none", n_cells=150, n_genes=200)
    adata.obs["each"] = np.arange(150) % 40
    study, cards = study_of(adata, tmp_path, compare=["each"])
    assert set(study.table("clusters").query("column == 'each'")["finding"]) == {"too small"}
    assert set(study.table("cells")["subcluster"]) == {"0a"}
    assert cards["Which clusters are real?"].short == "One population"
    assert study.summary["recommended"]["clustering"] is None
    assert study.table("markers").query("column == ''").empty


@pytest.mark.slow
@pytest.mark.usefixtures("no_report")
def test_three_cell_lines_are_three_distinct_clusters(tmp_path, shared):
    adata = anndata.read_h5ad(shared / "data/cell_lines_3.h5ad")
    _, cards = study_of(adata, tmp_path, grid={"method": "leiden"})
    assert cards["Which clusters are real?"].short == "3 clusters, all distinct"
    assert cards["Would another pipeline agree?"].short == "Clusters: yes"
