"""Trajectory methods against the outputs of scShaper, princurve, Slingshot and DDRTree."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from scsteady import ScShaper
from scsteady.core.numerics.kmeans import hartigan_wong
from scsteady.core.numerics.linalg import principal_components
from scsteady.datasets import trigonometric
from scsteady.methods import Components, Trajectory
from scsteady.methods.trajectory._cluster_tree import (
    cluster_distances,
    cluster_members,
    lineage_paths,
)
from scsteady.methods.trajectory._curves import principal_curve, project, smoothing_spline
from scsteady.methods.trajectory._lineage_curves import fit_lineage_curves
from scsteady.methods.trajectory.ddrtree import DDRTree
from scsteady.shaper.ensemble import average_concordant, smooth_over_ranks
from scsteady.shaper.paths import path_positions

from helpers import names, pearson, run_plugin, spearman


@pytest.fixture
def reference(shared):
    return lambda name: dict(np.load(shared / f"reference/trajectories/{name}.npz"))


def test_scshaper_stage_by_stage(reference):
    r = reference("scshaper_stages")
    points, discrete = r["X"].astype(np.float32), r["discrete"].T - 1
    for k, rows, theirs, expected in zip(
        r["k"], r["init_rows"], r["labels"].T, discrete, strict=True
    ):
        centres = points[rows[:k]]
        labels, _ = hartigan_wong(points, centres, 1000)
        assert_array_equal(labels, theirs)
        positions = path_positions(centres)[labels]
        assert (positions == expected).all() or (positions == k - 1 - expected).all()
    mean, selected = average_concordant(discrete)
    assert_array_equal(selected, r["selected"])
    assert_allclose(
        mean if pearson(mean, r["ensemble"]) > 0 else 1 - mean, r["ensemble"], atol=1e-10
    )
    assert_allclose(smooth_over_ranks(r["ensemble"], r["rank"], 0.1), r["pseudotime"], atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_scshaper_with_our_kmeans(reference, seed):
    r = reference("scshaper_stages")
    assert abs(pearson(ScShaper(random_state=seed).fit_predict(r["X"]), r["pseudotime"])) >= 0.995


def test_scshaper_on_trigonometric_curves(reference, shared):
    inputs = reference("trigonometric_inputs")
    table = pd.read_csv(shared / "reference/trajectories/trigonometric_accuracy.csv")
    theirs = table[table.method == "scshaper"].groupby(["family", "noise_sd"]).abs_pearson.mean()
    assert len(theirs) == 15
    for (family, noise), accuracy in theirs.items():
        data = inputs[f"{family}_{noise}"]
        runs = [ScShaper(random_state=seed).fit_predict(data[:, 1:]) for seed in (1, 2, 3)]
        ours = np.mean([abs(pearson(run, data[:, 0])) for run in runs])
        assert ours >= accuracy - 0.01, (family, noise)


def test_projection_and_spline(reference):
    r = reference("princurve_linear")
    points, x = r["X"].astype(float), r["start_lambda"]
    landed = project(points, r["polyline"].astype(float), 2)
    assert_allclose(landed.length, r["polyline_lambda"], atol=1e-10)
    assert_allclose(landed.squared_distance, r["polyline_sqdist"], atol=1e-10)
    for weights, fit in ((np.ones(len(x)), "spline_fit"), (r["spline_w"], "spline_w_fit")):
        assert_allclose(smoothing_spline(x, points, weights)[:, 1], r[fit], atol=1e-3)


@pytest.mark.parametrize("name", ["linear", "branching", "branching3"])
@pytest.mark.parametrize(
    ("run", "max_iter"), [("free", 15), ("rooted", 15), ("free_maxit0", 0), ("free_maxit1", 1)]
)
def test_slingshot(reference, name, run, max_iter):
    r = reference(f"slingshot_{name}")
    points, members = r["X"].astype(float), cluster_members(r["labels"])
    label_of = [r["labels"][cells[0]] for cells in members]
    distances = cluster_distances(points, members)
    tree = minimum_spanning_tree(distances)
    assert_allclose(np.sort(tree.data), np.sort(r["mst_weights"]), rtol=1e-10)

    paths = lineage_paths(distances, label_of.index(1) if run == "rooted" else None)
    ours = [[label_of[cluster] for cluster in path] for path in paths]
    theirs = [row[row >= 0].tolist() for row in r[f"{run.split('_')[0]}_lineages"]]
    assert ours == theirs

    pseudotime, weights = fit_lineage_curves(points, members, paths, max_iter)
    expected = r[f"{run}_weights"]
    assert np.abs(weights - expected).mean() <= 0.01
    assert np.mean((weights > 0) != (expected > 0)) <= 0.01
    for lineage, both in enumerate(((weights > 0) & (expected > 0)).T):
        assert pearson(pseudotime[both, lineage], r[f"{run}_pseudotime"][both, lineage]) >= 0.9999


@pytest.mark.parametrize("name", ["branching", "rnamix"])
@pytest.mark.parametrize(("prefix", "max_iter"), [("", 20), ("iter1_", 1)])
def test_ddrtree_fit(reference, name, prefix, max_iter):
    r = reference(f"ddrtree_{name}")
    fit = DDRTree(max_iter=max_iter).fit(r["X"].astype(float))
    signs = np.sign((fit.cells * r[f"{prefix}Z"]).sum(axis=0))
    for ours, theirs in ((fit.cells, r[f"{prefix}Z"]), (fit.centres, r[f"{prefix}Y"])):
        assert_allclose(ours * signs, theirs, atol=1e-6 * np.ptp(theirs), rtol=0)
    assert_allclose(fit.objective, r[f"{prefix}objective"], rtol=1e-6)


@pytest.mark.parametrize("name", ["branching", "rnamix"])
@pytest.mark.parametrize(("prefix", "parameters"), [("", {}), ("k50_", {"max_centers": 50})])
def test_ddrtree_geodesics(reference, name, prefix, parameters):
    r = reference(f"ddrtree_{name}")
    n, centres = len(r["X"]), r[f"{prefix}Y"]
    tree = run_plugin("ddrtree", Components(r["X"], cells=names(n)), parameters)
    between = shortest_path(
        minimum_spanning_tree(csr_array(cdist(centres, centres))), directed=False
    )
    node = cdist(r[f"{prefix}Z"], centres).argmin(axis=1)
    first, second = np.triu_indices(n, 1)
    assert spearman(tree.geodesic(first, second), between[node[first], node[second]]) >= 0.999


def test_geodesics_match_dynwrap(reference):
    r = reference("metrics")
    network, edge = r["fork_network"], r["fork_edge"]
    offset = r["fork_position"] * network[edge, 2]
    fork = Trajectory(offset, network[:, :2], network[:, 2], edge, offset, cells=names(200))
    first, second = np.divmod(np.arange(2000), 200)
    assert_allclose(fork.geodesic(first, second), r["fork_geodesic_first10"].ravel(), atol=1e-6)


@pytest.mark.slow
def test_scshapers_published_pipeline_on_real_data(shared):
    table = pd.read_csv(shared / "reference/trajectories/scshaper_real_accuracy.csv")
    theirs = table[table["input"] == "log2_normalised"].groupby("dataset")["abs_spearman"]
    ours = {}
    for dataset in theirs.groups:
        adata = anndata.read_h5ad(shared / f"data/{dataset}.h5ad")
        counts = adata.X.toarray().astype(np.float32)
        counts *= counts.sum(axis=1).mean() / counts.sum(axis=1, keepdims=True)
        scores = Components(principal_components(np.log2(counts + 1), 50), cells=adata.obs_names)
        maps = [
            run_plugin("tsne", scores, {"n_components": 3, "init": "random"}, s) for s in (1, 2, 3)
        ]
        orders = [run_plugin("scshaper", embedding, seed=s) for s, embedding in enumerate(maps)]
        ours[dataset] = np.mean([abs(spearman(o.pseudotime, adata.obs["truth"])) for o in orders])
    assert np.mean(list(ours.values())) >= theirs.mean().mean() - 0.05


@pytest.mark.parametrize("name", ["linear", "branching"])
def test_princurve(reference, name):
    r = reference(f"princurve_{name}")
    for expected, options in (
        (r["lambda"], {}),
        (r["maxit1_lambda"], {"max_iter": 1}),
        (r["approx100_lambda"], {"n_vertices": 100}),
    ):
        length = principal_curve(r["X"], **options)
        length = length if pearson(length, expected) > 0 else length.max() - length
        assert_allclose(length, expected, atol=1e-3 * np.ptp(expected))


def test_princurve_on_trigonometric_curves(reference, shared):
    inputs = reference("trigonometric_inputs")
    table = pd.read_csv(shared / "reference/trajectories/trigonometric_accuracy.csv")
    for row in table[table.method == "princurve"].itertuples():
        data = inputs[f"{row.family}_{row.noise_sd}"]
        ours = abs(pearson(principal_curve(data[:, 1:]), data[:, 0]))
        assert (
            ours == pytest.approx(row.abs_pearson, abs=0.005)
            if row.family == "sine"
            else ours < 0.5
        )


def test_our_trigonometric_curves_are_the_references(reference):
    for key, data in reference("trigonometric_inputs").items():
        family, _, noise = key.rpartition("_")
        points, t = trigonometric(family, noise=0)
        assert_allclose(t, data[:, 0], atol=1e-5)
        assert (data[:, 1:] - points).std() == pytest.approx(float(noise), rel=0.05)
