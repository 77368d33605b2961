"""The parts of the advice, on results whose right treatment is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady import InputError, simulate
from scsteady.analyses.answers.attribution.effects import attribute
from scsteady.analyses.answers.consensus.ranking import recommend
from scsteady.analyses.answers.noise_floor.agreement import Agreement
from scsteady.analyses.answers.noise_floor.repeats import plan_repeats
from scsteady.analyses.answers.votes import subset_votes, threshold_pairs
from scsteady.core.reading.own_results import read_embedding, read_result
from scsteady.methods import Groups, Trajectory, create
from scsteady.methods.choice import Choice
from scsteady.methods.subset import Subset

from helpers import (
    SMALL_GRID,
    advice_on,
    names,
    pearson,
    plan_of,
    ranking_of,
    spearman,
    table_of,
    with_batch_effect,
)


def test_an_ordering_and_its_reverse_give_one_consensus(line):
    t = line.obs["truth"].to_numpy()
    consensus, direction = advice_on(line, {"a": t, "b": 1 - t}).ordering
    assert direction == "arbitrary"
    assert abs(pearson(consensus.trajectory.pseudotime, t)) == pytest.approx(1)
    assert consensus.table()["pseudotime_confidence"].quantile(0.02) > 0.98
    for options, sign in (({"time": "time"}, 1), ({"time": "time", "root": "time=day 6"}, -1)):
        consensus, direction = advice_on(line, {"a": t, "b": 1 - t}, **options).ordering
        assert direction == list(options)[-1]
        assert pearson(consensus.trajectory.pseudotime, t) == pytest.approx(sign)


def test_cells_that_pipelines_move_have_low_confidence(line):
    t, shaky = line.obs["truth"].to_numpy(), np.arange(150) < 30
    noise = np.random.default_rng(0).normal(size=(12, 150)) * np.where(shaky, 0.4, 0.02)
    confidence = advice_on(line, dict(enumerate(t + noise))).ordering[0].parts[0].confidence
    assert confidence[shaky].max() < np.median(confidence[~shaky])


def test_flawed_and_guided_results_are_never_recommended_however_well_they_agree(line):
    t, depth = line.obs["truth"].to_numpy(), line.X.sum(axis=1).A1 * 1.0
    results = {f"depth{copy}": depth for copy in range(5)} | {
        "tied": np.maximum(t, 0.7),
        "partial": np.where(t < 0.5, t, np.nan),
        "told": t,
        "fair": t + np.random.default_rng(0).normal(0, 0.1, 150),
        "one": np.zeros(150, dtype=int),
        "by depth": depth > np.median(depth),
        "halves": t > 0.5,
    }
    advice = advice_on(line, results, guided=["told"], time="time")
    table = ranking_of(advice, "trajectory", broken={"all": 1}).set_index("pipeline")
    assert table["reason"][["depth0", "tied", "partial", "broken"]].tolist() == [
        "it only follows depth",
        "most of its cells are tied",
        "it leaves many cells unplaced",
        "it has no result on the most lenient subset",
    ]
    best = recommend(table.reset_index())
    assert (best["pipeline"], best["best_guided"], best["ties"]) == ("fair", "told", [])
    assert "time" not in next(m for m in advice.members if m.pipeline == "told").strengths
    assert ranking_of(advice, "clustering").query("reason == ''")["pipeline"].tolist() == ["halves"]


def test_depth_that_is_biology_is_flagged_but_not_vetoed():
    adata = simulate(n_cells=250, n_genes=400, depth=10, depth_spread=0.25)
    t = adata.obs["truth"].to_numpy()
    adata.X = np.random.default_rng(0).binomial(adata.X.toarray(), 0.2 + 0.8 * t[:, None])
    (member,) = advice_on(adata, {"true": t}).members
    assert member.strengths["depth"] == pytest.approx(abs(spearman(t, adata.X.sum(axis=1))))
    assert member.strengths["depth"] > 0.8
    assert member.flaw == ""


def test_clusters_that_are_batches_are_vetoed_unless_batches_are_time_points():
    adata = simulate("batches", n_cells=150, n_genes=300, signal=2)
    adata.obs["when"] = labels = adata.obs["label"].cat.codes.astype(int)
    assert (
        advice_on(adata, {"a": labels}, batch=["label"]).members[0].flaw == "it separates batches"
    )
    assert advice_on(adata, {"a": labels}, batch=["label"], time="when").members[0].flaw == ""


@pytest.mark.parametrize("make_up", ["even", "uneven", "private"])
def test_a_result_loses_its_vote_for_separating_like_cells_and_not_for_following_make_up(make_up):
    adata = simulate("groups", n_cells=400, n_genes=400, n_parts=4, n_batches=2, make_up=make_up)
    kind, batch = (adata.obs[name].cat.codes.to_numpy(int) for name in ("label", "batch"))
    results = {f"both {copy}": 2 * kind + batch for copy in range(9)} | {"types": kind}
    advice = advice_on(adata, results, batch=["batch"])
    assert [m.pipeline for m in advice.trusted("clustering")] == ["types"]
    assert adjusted_rand_score(advice.clusters.labels, kind) == 1
    assert recommend(ranking_of(advice, "clustering"))["pipeline"] == "types"


def test_genes_are_judged_within_batches():
    adata = simulate(n_cells=400, n_genes=400)
    adata = with_batch_effect(adata, np.random.default_rng(1).random(400) < adata.obs["truth"])
    is_informative, truth = adata.var["informative"].to_numpy(), adata.obs["truth"].to_numpy()

    pooled = scsteady.tl.gene_trends(adata, "truth")["explained"][adata.var_names]
    assert (pooled[~is_informative] >= 0.05).sum() > 10
    # Without the column, the gap between the batches makes them two parts.
    for options, least in (({"batch": ["batch"]}, 0.6), ({}, 0.5)):
        frequency = advice_on(adata, {"a": truth}, **options).genes()["trajectory_frequency"]
        assert frequency[is_informative].mean() > least
        assert frequency[~is_informative].sum() <= 2


def test_a_weak_batch_of_one_time_point_leaves_the_ordering_uncorrected():
    adata = simulate(n_cells=300, n_genes=400)
    adata.obs["run"] = (adata.obs["time"] == "day 0") & (np.arange(300) % 2 == 0)
    advice = advice_on(adata, {}, batch=["run"], time="time")
    result = Trajectory.line(adata.obs["truth"], cells=adata.obs_names)
    advice.members += [advice.member("all", "a", result, 1, corrected=c) for c in (False, True)]
    assert [member.flaw for member in advice.members] == ["", ""]
    assert [member.corrected for member in advice.trusted("trajectory")] == [False]


def test_a_failure_never_makes_a_pipeline_look_steadier(line):
    advice = advice_on(line, {"a": line.obs["truth"], "b": line.obs["truth"]})
    table = ranking_of(advice, "trajectory", a={"all": 2, "strict": 1})
    assert table.set_index("pipeline")["score"].to_dict() == pytest.approx(
        {"b": 1, "a": 2 / 3}, 1e-4
    )


def test_a_root_inside_a_line_gives_two_lineages(line):
    t = line.obs["truth"]
    consensus, _ = advice_on(line, {"a": t}, root=(t - 0.5).abs().idxmin()).ordering
    assert adjusted_rand_score(consensus.table()["lineage"], t > 0.5) > 0.7
    assert spearman(consensus.trajectory.pseudotime, (t - 0.5).abs()) > 0.85


def test_of_equally_close_clusterings_the_one_that_keeps_a_rare_type_is_recommended():
    adata = simulate("groups", n_cells=1000, n_genes=300, shares=[60, 39, 1])
    truth = adata.obs["label"].cat.codes.to_numpy(int)
    kept, also = (
        np.where(np.arange(1000) // 6 == n, 1 - np.minimum(truth, 1), truth) for n in range(2)
    )
    advice = advice_on(adata, {"lost": np.minimum(truth, 1), "kept": kept, "also": also})
    assert advice.clusters.hierarchy.n_clusters == 3
    table = ranking_of(advice, "clustering")
    assert table.set_index("pipeline")["score"].idxmax() == "lost"
    best = recommend(table)
    assert ({best["pipeline"], *best["ties"]}, best["recovered"]) == ({"kept", "also"}, 3)


def test_one_large_type_and_a_rare_one_are_not_degenerate():
    adata = simulate("groups", n_cells=1000, n_genes=300, shares=[99, 1])
    advice = advice_on(adata, {"a": adata.obs["label"].cat.codes})
    assert advice.members[0].flaw == ""
    assert np.bincount(advice.clusters.labels).tolist() == [990, 10]


def test_votes_and_thresholds_that_barely_bite():
    def subset(mads, percent, n_cells, n_genes):
        on_cells = {"cell threshold": Choice(create("mad", {"mads": mads}))}
        on_genes = {"gene threshold": Choice(create("detection", {"gene_percent": percent}))}
        name = f"{mads}mad_{percent}pct"
        return Subset(name, on_cells, on_genes, np.arange(n_cells), np.arange(n_genes), 0, "")

    subsets = [
        subset(4, 1, 1000, 500),
        subset(4, 5, 1000, 499),
        subset(2, 1, 950, 500),
        subset(1, 1, 905, 500),
    ]
    groups = {"the last stage": np.arange(1000) >= 900, "cells that all drop": np.arange(1000) < 0}
    votes = subset_votes(subsets, groups).set_index("subset")
    assert votes["vote"].tolist() == [0.5, 0.5, 1, 0]
    assert votes["reason"]["1mad_1pct"] == "it loses over half of the last stage"
    assert threshold_pairs(subsets, {}, votes["vote"].to_dict()) == {
        "cell threshold": {frozenset(["4mad_1pct", "2mad_1pct"])},
        "gene threshold": set(),
    }


def test_attribution_counts_only_what_a_new_seed_does_not_explain():
    rows = [
        ("none/log/umap/leiden", "none/rank/umap/leiden", 0.5),
        ("none/log/umap/leiden", "drimpute/log/umap/leiden", 0.8),
        ("none/rank/umap/leiden", "drimpute/log/umap/leiden", 0.0),
    ]
    pairs = pd.DataFrame(rows, columns=["first", "second", "score"])
    repeats = pd.DataFrame({"pipeline": ["none/log/umap/leiden"], "change": "seed", "score": 0.8})
    across = pd.DataFrame(columns=["pipeline", "first", "second", "score"])
    table, thresholds = table_of({*pairs["first"], *pairs["second"]}), {"gene threshold": set()}
    effects = attribute(Agreement(pairs, across, repeats), thresholds, table).set_index("axis")
    assert effects.index.tolist() == ["normalize", "impute", "gene threshold"]
    assert_allclose(effects["effect"], [0.3, 0, np.nan], atol=1e-12)


def test_repeats_reseed_what_is_random_and_keep_a_lone_root(line):
    grid = SMALL_GRID | {"preprocess": ["drimpute/log", "none/log"], "method": ["scshaper", "dpt"]}
    repeats = plan_repeats(plan_of(line, grid=grid, root="cell3", repeats=12))
    assert {r.original.pipeline.id for r in repeats} == {
        "none/log/pca/scshaper",
        "none/log/none/dpt",
    }
    assert len(repeats) == 2 * 2 * 12
    assert len({r.again.key for r in repeats}) == 3 * 12 + 1
    assert {r.again.inputs["root"].value.n_cells for r in repeats if "root" in r.again.inputs} == {
        120,
        150,
    }


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.arange(60) % 4, Groups),
        (np.arange(60) % 4 * 1.0, Groups),
        (pd.Categorical(["1.1", "1.2"] * 30), Groups),
        (np.arange(60), Trajectory),
        (["0,5", "0,25", "NA"] * 20, Trajectory),
        (np.append(np.linspace(0, 1, 59), np.inf), Trajectory),
    ],
)
def test_a_users_column_is_clusters_or_a_pseudotime(values, kind):
    assert type(read_result(pd.DataFrame({"mine": values}), "mine", names(60))) is kind


def test_a_users_result_that_cannot_be_read_is_explained():
    with pytest.raises(InputError, match="not numbers, such as 'late'"):
        read_result(pd.DataFrame({"t": [*np.linspace(0, 1, 59), "late"]}), "t", names(60))
    with pytest.raises(InputError, match="finite numbers for every cell"):
        read_embedding({"X_a": np.full((60, 2), np.nan)}, "a", names(60))
    with pytest.raises(InputError, match="It has 'X_a'"):
        read_embedding({"X_a": np.ones((60, 2))}, "b", names(60))
