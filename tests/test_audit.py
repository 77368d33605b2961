"""A study that opens with the user's own analysis."""

import runpy
from importlib import import_module

import numpy as np
import pytest

import scsteady
from scsteady import AnalysisNote, InputError, step
from scsteady.api.report_command import report_command
from scsteady.methods import registry
from scsteady.reports.section import cards_of
from scsteady.reports.stored_study import StoredStudy
from scsteady.reports.words.methods import methods_paragraph

from helpers import ONE_SUBSET, SMALL_GRID, TWO_SUBSETS, plan_of, tables_of

pytestmark = pytest.mark.usefixtures("own_registry")


@pytest.mark.slow
def test_an_audit_tells_steady_from_unsteady_and_leaves_the_grids_answers_alone(
    line, prefect_server, browse, tmp_path, request
):
    @step("clusters")
    def steady(adata, n=4, unused=1.0):
        return (adata.obs["truth"] * n).astype(int).clip(upper=n - 1)

    @step("clusters")
    def by_row(adata):
        """It has no seed, and owes everything to the order of the cells."""
        return np.arange(adata.n_obs) % 3

    @step("trajectory")
    def ordering(adata):
        return adata.obs["truth"]

    @step("clusters")
    def drops(adata):
        return adata.obs["time"][1:]

    options = {"grid": SMALL_GRID, "subsets": TWO_SUBSETS, "progress": False}
    with pytest.warns(AnalysisNote, match="could not be audited: drops dropped 1 of its 150"):
        study = scsteady.run(line, tmp_path, audit=[steady, by_row, ordering, drops], **options)
    trials = study.table("audit").assign(name=lambda t: t["pipeline"].str[15:]).set_index("name")
    chance = trials.query("change != 'parameter'")["score"]
    assert (chance["steady"] == 1).all()
    assert chance["ordering"].min() > 0.999
    assert chance["by_row"].max() < 0.2
    assert chance["drops"].isna().all()
    nudged = trials.query("change == 'parameter'").set_index("setting")
    assert nudged["n_clusters"].to_dict() == {"n=2": 2, "n=8": 8, "unused=0.5": 4, "unused=2": 4}
    stability = study.table("audit_clusters").groupby("pipeline")["stability"]
    assert stability.min()["none/none/none/steady"] == 1
    assert stability.max()["none/none/none/by_row"] < 0.5
    assert study.table("noise_floor").set_index("method")["seed"]["steady"] == 1
    assert study.table("compared").set_index("column")["consensus"]["none/none/none/ordering"] > 0.9

    def check(page):
        first = page.locator("#answers .card").first.inner_text()
        assert "Clusters: yes; clusters: hardly; trajectory: yes; clusters: it failed" in first
        assert "It changes most with n=2" in first
        assert "drops dropped 1" in page.locator("#audit").inner_text()
        paragraph = page.locator("#paragraph").inner_text()
        assert "steady (n 4; unused 1)" in paragraph
        assert "the authors supplied steady, by_row and ordering" in paragraph
        assert "drops" not in paragraph

    # The folder is enough once the functions are gone.
    for name in ("steady", "by_row", "ordering", "drops"):
        registry.forget(name)
    report_command(tmp_path)
    browse(tmp_path, check)
    assert study.apply("none/log/pca/leiden").obs["cluster"].notna().all()

    audited = tables_of(tmp_path)
    request.getfixturevalue("no_report")
    scsteady.run(line, tmp_path, **options)
    for name in ("cells.csv", "ranking.csv", "attribution.csv", "genes.csv"):
        assert tables_of(tmp_path)[name] == audited[name]


@pytest.mark.parametrize(
    ("stage", "takes", "expected"),
    [
        ("impute", None, "mine/log/pca/leiden"),
        ("normalize", None, "none/mine/pca/leiden"),
        ("select", None, "none/log+mine/pca/leiden"),
        ("reduce", None, "none/log/mine/leiden"),
        ("reduce", "counts", "none/none/mine/leiden"),
        ("clusters", None, "none/none/none/mine"),
        ("clusters", "expression", "none/log/none/mine"),
        ("trajectory", "embedding", "none/log/pca/mine"),
    ],
)
def test_a_step_is_audited_in_the_usual_pipeline(line, stage, takes, expected):
    mine = step(stage, name="mine", takes=takes)(lambda adata: None)
    plan = plan_of(line, audit=mine, grid=SMALL_GRID, subsets=ONE_SUBSET)
    assert plan.outsiders == {expected}
    assert plan.answer_steps[0][0] == f"audit {expected}"


@pytest.mark.parametrize(
    ("audit", "message"),
    [
        ("mad", "is a filter"),
        ("none/log/pca", "write .* as a step's name"),
        ("wot", "neither clusters nor a pseudotime"),
        ("dpt", "needs to know where cells start"),
    ],
)
def test_what_cannot_be_audited_is_refused(line, audit, message):
    with pytest.raises(InputError, match=message):
        plan_of(line, audit=audit)


def test_the_paragraph_says_what_ran(line_study):
    text, references = methods_paragraph(StoredStudy(line_study._folder))
    for words in (
        "15, 30 or 50 principal components of 2000 selected genes",
        "resolution 0.1, 0.25, 0.5, 0.8, 1 or 2",
        "computed leiden; the other steps ran as scsteady's own",
        "For palantir and dpt, the root was taken from the cells of the first time point (day 0)",
    ):
        assert words in text
    assert all(f"[{number}]" in text for number in range(1, len(references) + 1))


def test_the_paragraph_leaves_out_what_was_skipped_and_credits_an_embedding(
    line, prefect_server, no_report, tmp_path
):
    adata = line.copy()
    adata.obsm["X_mine"] = np.column_stack([line.obs["truth"], line.obs["size_factor"]])
    grid = {"preprocess": "none/log", "reduce": "pca", "method": ["leiden", "dpt"]}
    options = {"embedding": "mine", "audit": "leiden", "subsets": ONE_SUBSET, "progress": False}
    stored = StoredStudy(scsteady.run(adata, tmp_path, grid=grid, **options)._folder)
    text, references = methods_paragraph(stored)
    assert "PCA or the authors' own coordinates (mine)" in text
    assert "dpt" not in text and "diffusion pseudotime" not in text
    assert "Haghverdi" not in " ".join(references)
    assert "none/log/pca/leiden, agrees with itself" in cards_of(stored)[0].sentences[0]


def test_a_function_in_a_module_can_be_scripted(
    line, prefect_server, no_report, tmp_path, monkeypatch
):
    (tmp_path / "my_steps.py").write_text(
        "import numpy as np, scsteady\n"
        "@scsteady.step('clusters')\n"
        "def blurred(adata):\n"
        "    return adata.obs['truth'] + np.random.normal(0, 0.1, adata.n_obs) > 0.5\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    grid = {
        "preprocess": "none/log",
        "reduce": "pca",
        "method": [import_module("my_steps").blurred],
    }
    study = scsteady.run(line, tmp_path / "s", grid=grid, subsets=ONE_SUBSET, progress=False)
    study.script("none/none/none/blurred", tmp_path / "replay.py")
    found = runpy.run_path(str(tmp_path / "replay.py"))["adata"].obs["cluster"]
    assert found.equals(study.apply("none/none/none/blurred").obs["cluster"])
