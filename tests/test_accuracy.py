"""The accuracy metrics on known cases, and their invariants."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scsteady import InputError, simulate
from scsteady.analyses.accuracy.forest import grow_forest, rank_levels
from scsteady.analyses.accuracy.metrics import ERRORS, METRICS, score_prediction, true_genes
from scsteady.analyses.accuracy.milestones import Milestones
from scsteady.analyses.accuracy.paired_tests import signed_rank_p
from scsteady.analyses.accuracy.topology import topology_scores
from scsteady.core.reading.truth import read_truth
from scsteady.core.values import Table
from scsteady.methods import Trajectory

from helpers import as_counts, names, run_plugin

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def on_network(edges, lengths=None, rng=None):
    rng, edges = rng or np.random.default_rng(0), np.array(edges)
    lengths = np.ones(len(edges)) if lengths is None else np.array(lengths)
    edge = rng.integers(len(edges), size=60)
    return Trajectory.network(edges, lengths, edge, rng.random(60) * lengths[edge], cells=names(60))


@pytest.fixture(scope="module")
def score():
    adata, rng = simulate(n_cells=60, n_genes=40), np.random.default_rng(0)
    truth = Trajectory.line(adata.obs["truth"], cells=names(60))
    genes = true_genes(truth=truth, expression=run_plugin("log", as_counts(adata.X)), rng=rng)
    known = Table({"known": adata.var["informative"].to_numpy()})

    def score_of(make):
        table = score_prediction(
            truth=truth, prediction=make(truth.pseudotime), genes=genes, known=known, rng=rng
        )
        return pd.Series({name: column[0] for name, column in table.columns.items()})

    return score_of


@pytest.mark.parametrize("scale", [1, -40])
def test_the_truth_scores_perfectly_in_any_direction_and_unit(score, scale):
    scores = score(lambda t: Trajectory.line(scale * t, cells=names(60)))
    tests = ["featureimp_ks", "featureimp_wilcox"]
    assert set(scores.index) == set(METRICS)
    assert (scores[list(ERRORS)] < 0.002).all()
    assert (scores.drop([*ERRORS, *tests]) > 0.97).all()
    assert (scores[tests] > 0.5).all()


def test_a_constant_scores_nothing_and_unplaced_cells_cost(score):
    constant = score(lambda t: Trajectory.line(0 * t, cells=names(60)))
    assert constant[["cor_dist", "featureimp_wcor", "overall", "lm_rsq"]].max() < 1e-9
    partial = score(
        lambda t: Trajectory.line(np.where(np.arange(60) % 3, t, np.nan), cells=names(60))
    )
    assert 0 < partial["cor_dist"] < 0.6


def test_a_loop_has_three_milestones_and_so_important_genes(score):
    ring = np.array([(node, (node + 1) % 5) for node in range(5)])

    def around(t):
        return Trajectory.network(ring, np.ones(5), (4 * t).astype(int), 4 * t % 1, cells=names(60))

    assert Milestones.of(around(np.linspace(0, 1, 60))).shares().shape == (60, 3)
    assert score(around)["featureimp_wcor"] > 0.3


@given(generators)
def test_simplifying_keeps_every_distance(rng):
    edges = rng.permuted([(node, rng.integers(node)) for node in range(1, 9)], axis=1)
    tree = on_network(edges, rng.random(8) * (rng.random(8) < 0.8), rng)
    simple = Milestones.of(tree)
    offset = simple.position * simple.lengths[simple.edge]
    again = Trajectory.network(simple.edges, simple.lengths, simple.edge, offset, cells=tree.cells)
    pairs = np.triu_indices(60, 1)
    assert_allclose(again.geodesic(*pairs), tree.geodesic(*pairs), atol=1e-12)
    assert 2 not in np.bincount(simple.edges.ravel())
    assert_allclose(simple.shares().sum(axis=1), 1)


@pytest.mark.parametrize(
    ("edges", "edge_flip"),
    [
        ([(0, 1), (2, 1), (2, 3)], 1),
        ([(0, 1), (1, 2), (1, 3)], 2 / 3),
        ([(0, 1), (1, 2), (2, 0)], 2 / 3),
        ([(0, 1), (2, 3)], 0),
        ([(0, tip) for tip in range(1, 12)], 0),
    ],
)
def test_topology_against_a_line(edges, edge_flip):
    networks = [Milestones.of(on_network(each)) for each in ([(0, 1)], edges)]
    scores = topology_scores(*networks)
    assert scores == pytest.approx(topology_scores(*networks[::-1]))
    assert scores["edge_flip"] == pytest.approx(edge_flip)
    assert scores["isomorphic"] == (scores["him"] == 1) == (edge_flip == 1)


def test_a_forest_credits_a_step_to_its_gene_and_predicts_it():
    rng = np.random.default_rng(0)
    features = rng.random((5000, 3))  # more values than the forest has levels
    target = 1.0 * (features[:, 1] > 0.5)
    importance, predicted = grow_forest(
        rank_levels(features),
        target,
        n_trees=20,
        n_candidates=3,
        n_draws=400,
        leaf_size=5,
        features=features,
        rng=rng,
    )
    assert_allclose(importance, [0, 400 * 0.25, 0], atol=1)
    assert np.mean(np.abs(predicted - target)) < 0.01


def test_the_signed_rank_test_is_exact_without_ties():
    assert signed_rank_p(np.arange(1.0, 7)) == pytest.approx(1 / 64)
    assert signed_rank_p(np.array([0.0, 1, 1, 2, -1])) == pytest.approx(0.1724, abs=1e-3)
    assert np.isnan(signed_rank_p(np.zeros(4)))


def test_a_simulated_tree_gives_its_own_truth():
    adata = simulate("tree", n_cells=200, n_genes=20)
    truth = read_truth(adata.obs, adata.uns, "truth", names(200))
    assert np.bincount(np.bincount(truth.edges.ravel())).tolist() == [0, 4, 0, 2]
    assert_allclose(truth.pseudotime, adata.obs["truth"] - adata.obs["truth"].min(), atol=1e-12)
    adata.uns["truth_branches"]["parents"]["branch B"] = "branch C"
    with pytest.raises(InputError, match="must end later than its parent"):
        read_truth(adata.obs, adata.uns, "truth", names(200))


def test_truth_is_numbers_or_labels_in_a_known_order():
    obs = pd.DataFrame({"day": ["1", "2,5", "NA", "10"] * 5, "stage": ["b", "a", "c", "a"] * 5})
    assert_allclose(read_truth(obs, {}, "DAY", names(20)).pseudotime[:4], [1, 2.5, np.nan, 10])
    assert read_truth(obs, {}, "stage", names(20), "cab").pseudotime[:3].tolist() == [2, 1, 0]
    with pytest.raises(InputError, match="--truth-order"):
        read_truth(obs, {}, "stage", names(20))
