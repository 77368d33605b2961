"""Study folders of format 1, as releases stored them. Every later release must open them whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import scsteady
from scsteady import InputError, simulate
from scsteady.api.report_command import report_command
from scsteady.core.earlier_folders import table_from_ids
from scsteady.core.pipeline_table import PipelineTable
from scsteady.core.study_folder import StudyFolder
from scsteady.methods import Clusters, Trajectory
from scsteady.reports.section import sections_of
from scsteady.reports.stored_study import StoredStudy

from helpers import table_of, tables_of

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("archive", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_every_stored_result_and_table_reads_back(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    study = scsteady.load(tmp_path)
    assert study.summary["format_version"] == 1
    for name in tables_of(tmp_path):
        assert len(study.table(name.removesuffix(".csv")).columns)
    done = study.analyses.query("status == 'done' and same_as == ''")
    assert len(done) > 3
    for subset, pipeline in zip(done["subset"], done["pipeline"], strict=True):
        result = study.result(pipeline, subset=subset)
        if isinstance(result, Clusters | Trajectory):
            written = study.table(f"results/{subset}").set_index("cell")[pipeline][result.cells]
            own = result.labels if isinstance(result, Clusters) else result.pseudotime
            assert_allclose(own, written, rtol=1e-6)
        else:
            assert_allclose(np.nansum(np.exp(result.log_probability), axis=1), 1, rtol=1e-4)


def test_the_ids_of_an_earlier_folder_give_the_table_that_is_stored_today():
    ids = [
        "none/log(n_hvg=all,n_pcs=5)/umap(min_dist=0.1,n_neighbors=10)/leiden(resolution=1e+20)",
        "drimpute(k_max=12)/rank/none/dpt",
    ]
    today, earlier = table_of(ids), table_from_ids(ids)
    assert (earlier.rows, earlier.stages) == (today.rows, today.stages)
    assert PipelineTable.from_json(today.to_json()) == today


def test_clusters_that_were_stored_without_evidence_are_shown_as_untested(tmp_path):
    shutil.unpack_archive(STORED / "0.5.0.zip", tmp_path)
    stored = StoredStudy(StudyFolder(tmp_path))
    section, card = sections_of(stored)["clusters"]
    assert (card.short, card.sentences) == (
        "Not tested",
        ["4 of 4 clusters recur in most pipelines."],
    )
    assert section.content(stored)["markers"][""]["3"] == ["gene33", "gene2"]


def test_a_study_with_answers_is_redrawn_replayed_and_annotates(tmp_path):
    shutil.unpack_archive(STORED / "0.3.0.zip", tmp_path)
    study, before = scsteady.load(tmp_path), tables_of(tmp_path)
    adata = study.apply("none")
    assert (adata.n_obs, adata.n_vars, adata.X.sum()) == (60, 80, 51_107)
    assert study.apply("none/log/pca/leiden").obsm["X_pca"].shape == (adata.n_obs, 12)
    study.annotate(adata)
    assert adata.obs["scsteady_pseudotime"].corr(adata.obs["time"].cat.codes) > 0.7
    report_command(tmp_path)
    assert "Is there a trajectory" in (tmp_path / "report.html").read_text()
    assert tables_of(tmp_path) == before


@pytest.mark.usefixtures("prefect_server")
def test_a_study_without_answers_opens_whole_and_gains_them(tmp_path, request):
    shutil.unpack_archive(STORED / "0.1.0.zip", tmp_path)
    study, before = scsteady.load(tmp_path), tables_of(tmp_path)
    assert all(study.matrix(name).notna().any(axis=None) for name in study.summary["matrices"])
    stored = study.table("results/4mad_1pct").set_index("cell")["none/log/umap/scshaper"]
    assert abs(study.apply(stored.name).obs["pseudotime"].corr(stored)) == pytest.approx(1)
    report_command(tmp_path)
    assert "stored without a verdict" in (tmp_path / "report.html").read_text()
    assert tables_of(tmp_path) == before
    adata = study.apply("none")
    with pytest.raises(InputError, match="Repeat its"):
        study.annotate(adata)

    request.getfixturevalue("no_report")
    counts = simulate(n_cells=40, n_genes=60, n_times=2, seed=7)
    (mine := tmp_path / "clusters.csv").write_text("mine")
    with pytest.raises(InputError, match=r"your own 'clusters\.csv'"):
        scsteady.run(counts, tmp_path, config=tmp_path / "study.toml", progress=False)
    assert tables_of(tmp_path) == before | {mine.name: "mine"}
    mine.unlink()
    scsteady.run(counts, tmp_path, config=tmp_path / "study.toml", progress=False).annotate(
        adata, pseudotime=True
    )
    assert adata.obs["scsteady_pseudotime"].notna().all()
