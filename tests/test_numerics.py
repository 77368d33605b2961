"""Kernels against plain NumPy and SciPy."""

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from scsteady.core.numerics import linalg
from scsteady.core.numerics.diffusion import fuzzy_graph, walk_spectrum
from scsteady.core.numerics.kmeans import best_kmeans, hartigan_wong
from scsteady.core.numerics.lloyd import Lloyd
from scsteady.core.numerics.neighbors import nearest_neighbors
from scsteady.core.numerics.products import dense_columns
from scsteady.core.numerics.ranks import unit_ranks
from scsteady.core.numerics.spanning_tree import spanning_tree
from scsteady.core.values import Counts
from scsteady.methods.normalize._count_regression import fit_genes
from scsteady.methods.shared.depth import log_normalised
from scsteady.methods.shared.polygamma import polygammas
from scsteady.methods.trajectory._curves import project, smoothing_spline
from scsteady.methods.trajectory._shortest_paths import shortest_paths
from scsteady.shaper.paths import path_positions

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators, st.sampled_from([2, 20]))
def test_neighbours_are_exact_and_start_with_the_point_itself(rng, d):
    points = rng.normal(size=(40, d))
    points[:8] = points[0]
    index, distance = nearest_neighbors(points, 5)
    assert_array_equal(index[:, 0], np.arange(40))
    assert_allclose(distance, np.sort(cdist(points, points))[:, :5], atol=1e-9)
    assert_allclose(np.take_along_axis(cdist(points, points), index, 1), distance, atol=1e-9)


@pytest.mark.parametrize("exact_max", [2500, 5])
@pytest.mark.parametrize("shape", [(60, 200), (200, 60)])
def test_principal_components_match_an_svd(shape, exact_max, monkeypatch):
    monkeypatch.setattr(linalg, "_EXACT_SVD_MAX", exact_max)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(shape[0], 4)) @ rng.normal(size=(4, shape[1])) + rng.random(shape)
    u, s, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    assert_allclose(np.abs(linalg.principal_components(points, 4)), np.abs(u * s)[:, :4], atol=1e-6)


@given(generators)
def test_unit_ranks_give_spearmans_correlation(rng):
    counts = rng.poisson(1.0, size=(4, 60))
    ranks = unit_ranks(scipy.sparse.csr_array(counts))
    assert_allclose(ranks @ ranks.T, scipy.stats.spearmanr(counts.T).statistic, atol=1e-5)


@given(generators, st.sampled_from([1, 2, 3, 4, 11]))
def test_lloyd_matches_plain_iterations(rng, d):
    points = rng.normal(size=(600, d)).astype(np.float32)
    centres = points[:5]
    for _ in range(3):
        expected = cdist(points, centres).argmin(axis=1)
        centres = np.array([points[expected == c].mean(axis=0) for c in range(5)])
    labels, _, within = Lloyd(points).fit(np.arange(5), 3)
    assert_allclose(within, ((points - centres[expected]) ** 2).sum(), rtol=1e-2)
    assert np.mean(labels == expected) > 0.995


@given(generators)
def test_no_single_move_improves_on_hartigan_wong(rng):
    points = rng.normal(size=(80, 4)).astype(np.float32)
    centres = points[:6].copy()
    labels, within = hartigan_wong(points, centres, 100)
    squared, sizes = cdist(points, centres, "sqeuclidean"), np.bincount(labels)
    own = squared[np.arange(80), labels]
    assert within == pytest.approx(own.sum(), rel=1e-5)
    joining = np.where(np.eye(6)[labels], np.inf, squared * sizes / (sizes + 1)).min(axis=1)
    assert np.all(joining * np.maximum(sizes - 1, 1)[labels] >= own * sizes[labels] * 0.999)


@given(generators, st.integers(1, 30))
def test_the_path_visits_every_centre_and_follows_a_line(rng, k):
    assert sorted(path_positions(rng.normal(size=(k, 2)))) == list(range(k))
    on_a_line = rng.random((k, 1))
    positions, ranks = path_positions(on_a_line), on_a_line[:, 0].argsort().argsort()
    assert (positions == ranks).all() or (positions == k - 1 - ranks).all()


@given(generators)
def test_spanning_tree_and_shortest_paths_match_scipy(rng):
    points = rng.normal(size=(50, 2))
    distances = cdist(points, points)
    shortest = scipy.sparse.csgraph.minimum_spanning_tree(distances).sum()
    assert distances[tuple(spanning_tree(points).T)].sum() == pytest.approx(shortest)
    graph = scipy.sparse.csr_array(distances * (distances < 0.6))
    expected = scipy.sparse.csgraph.dijkstra(graph, indices=np.arange(9))
    assert_allclose(shortest_paths(graph, np.arange(9)), expected, rtol=1e-5)


@pytest.mark.parametrize("n", [60, 300])
def test_spectrum_of_a_split_graph(n):
    points = np.random.default_rng(0).normal(size=(n, 2)) + 100 * (np.arange(n) % 3)[:, None]
    graph = fuzzy_graph(points, 8)
    operator = graph.toarray() / np.sqrt(np.outer(graph.sum(axis=1), graph.sum(axis=1)))
    values, vectors = walk_spectrum(graph, 5)
    assert_allclose(values, np.linalg.eigvalsh(operator)[::-1][1:6], atol=1e-8)
    assert_allclose(operator @ vectors, vectors * values, atol=1e-6)


@given(st.floats(1e-3, 1e7))
def test_polygammas(x):
    expected = scipy.special.digamma(x), scipy.special.polygamma(1, x)
    assert_allclose(polygammas(x), expected, rtol=1e-12, atol=1e-14)


def test_count_regression_recovers_known_parameters():
    rng = np.random.default_rng(0)
    log_depth = rng.normal(3.5, 0.2, 5000)
    counts = rng.poisson(rng.gamma(4, np.exp(-5 + 2 * log_depth) / 4))
    assert_allclose(fit_genes(counts[None], log_depth)[0], [4, -5, 2], rtol=0.08)


@given(generators)
def test_projection_finds_the_nearest_place(rng):
    points, polyline = rng.normal(size=(30, 3)), rng.normal(size=(5, 3))
    t = np.linspace(0, 1, 2000)[:, None, None]
    dense = (polyline[:-1] * (1 - t) + polyline[1:] * t).reshape(-1, 3)
    expected = cdist(points, dense, "sqeuclidean").min(axis=1)
    assert_allclose(project(points, polyline, 0).squared_distance, expected, atol=1e-4)


@given(generators)
def test_the_spline_has_five_degrees_of_freedom_and_keeps_lines(rng):
    x, weights = rng.random(60), rng.uniform(0.1, 1, 60)
    smoother = smoothing_spline(x, np.eye(60), weights)
    assert np.trace(smoother) == pytest.approx(5, abs=1e-3)
    assert_allclose(smoother @ (3 * x + 1), 3 * x + 1, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_few_components_of_a_large_matrix_match_an_svd(dtype):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(830, 4)) * [9, 6, 4, 2] @ rng.normal(size=(4, 810))
    points += rng.normal(size=points.shape)
    u, s, _ = np.linalg.svd(points, full_matrices=False)
    values, vectors = linalg.left_singular_pairs(points.astype(dtype), 4)
    assert_allclose(values, s[:4], rtol=1e-5)
    assert_allclose(np.abs(vectors), np.abs(u[:, :4]), atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from([1, 40, 5000]))
def test_totals_and_logs_of_small_large_and_fractional_counts(seed, n_genes):
    rng = np.random.default_rng(seed)
    dense = rng.choice([0, 1, 2, 0.5, 2.5, 127, 127.5, 128, 129, 3e9], (5, n_genes)).astype("f4")
    dense[2] = 0
    counts = Counts(dense, cells=np.arange(5), genes=np.arange(n_genes))
    assert_array_equal(counts.totals(), dense.sum(axis=1, dtype=float))
    factors = rng.uniform(0.1, 10, 5)
    logs = log_normalised(counts, factors, base=2).values
    assert_allclose(logs, np.log2(1 + dense / factors[:, None]), rtol=1e-6)


@given(generators, st.integers(1, 12), st.integers(1, 20))
def test_k_means_finds_groups_that_lie_apart_however_far_from_the_origin(rng, k, d):
    truth = np.repeat(np.arange(k), rng.integers(1, 40, k))
    points = 1e4 + 30 * truth[:, None] + rng.uniform(-1, 1, (len(truth), d))
    labels, within = best_kmeans(points, k, n_starts=3, rng=rng)
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels)) == k
    scatter = sum(
        points[truth == group].var(axis=0).sum() * (truth == group).sum() for group in range(k)
    )
    assert within == pytest.approx(scatter, rel=1e-3, abs=1e-3)


def test_k_means_takes_more_clusters_than_distinct_points():
    points = np.repeat(np.eye(2), 5, axis=0)
    labels, within = best_kmeans(points, 4, n_starts=2, rng=np.random.default_rng(0))
    assert within == 0
    assert not set(labels[:5]) & set(labels[5:])


@given(generators)
def test_dense_columns_are_scipys(rng):
    matrix = scipy.sparse.random_array((9, 30), density=0.2, format="csr", dtype="f4", rng=rng)
    columns = rng.integers(30, size=rng.integers(40))
    assert_array_equal(dense_columns(matrix, columns), matrix.toarray()[:, columns])
