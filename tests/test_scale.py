"""What takes over for many cells, against the exact method. Thresholds are lowered to reach it."""

import tracemalloc

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from scsteady import AnalysisNote, simulate
from scsteady.core import sparse
from scsteady.core.archives import fingerprint
from scsteady.core.numerics import neighbors
from scsteady.core.numerics.boxes import box_order
from scsteady.core.numerics.repulsion import repel_by_tree
from scsteady.core.store import Record, Store
from scsteady.methods import Clusters, Embedding, Groups, Trajectory
from scsteady.methods.clusters import leiden
from scsteady.methods.impute import drimpute, scimpute
from scsteady.methods.shared import quick_cluster
from scsteady.methods.trajectory import _lineage_curves as lineage_curves
from scsteady.methods.trajectory import wot

from helpers import (
    as_counts,
    components_of,
    names,
    pearson,
    principal_components,
    run_plugin,
    spearman,
)


@pytest.fixture(scope="module")
def fork():
    return simulate("fork", n_cells=800, n_genes=400, depth=1.0)


@given(st.integers(2, 150), st.integers(7, 40), st.integers(0, 10**6), st.floats(-8, 8))
def test_neighbours_are_exact_with_ties_outliers_and_any_scale(n, d, seed, scale):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (n, d)) + rng.normal(0, 1e-4, (n, d)) * (seed % 2)
    points[: n // 3] += 1000 * (seed % 3)
    points[-n // 4 :] = points[-1]
    points, k = points * 10**scale, int(rng.integers(1, n + 1))
    index, distance = neighbors.nearest_neighbors(points, k)
    exact = scipy.spatial.distance.cdist(points, points)
    assert_allclose(distance, np.sort(exact)[:, :k], atol=1e-9 * 10**scale, rtol=1e-7)
    assert_array_equal(index[:, 0], np.arange(n))
    assert all(len(set(row)) == k for row in index)


def test_approximate_neighbours_are_nearly_all_found(monkeypatch):
    points = np.random.default_rng(0).normal(size=(4000, 20)) / np.arange(1, 21) ** 0.5
    exact = neighbors.nearest_neighbors(points, 15)[0]
    monkeypatch.setattr(neighbors, "EXACT_MAX_CELLS", 1000)
    monkeypatch.setattr(neighbors, "N_CANDIDATES", 0)
    with pytest.warns(AnalysisNote, match="neighbours are sought among"):
        index, distance = neighbors.nearest_neighbors(points, 15)
    assert (index[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.9
    assert_allclose(distance, np.linalg.norm(points[index] - points[:, None], axis=2))
    assert (np.diff(np.sort(index)) > 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_probing_every_patch_finds_the_exact_neighbours(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (1500, 8)) + rng.normal(0, 1e-4, (1500, 8)) * (seed % 2)
    points[:400] += 1000 * (seed // 2)
    points[-700:] = points[-1]
    exact = neighbors.nearest_neighbors(points * 1e-7, 12)[1]
    monkeypatch.setattr(neighbors, "EXACT_MAX_CELLS", 1000)
    with pytest.warns(AnalysisNote, match="neighbours are sought among"):
        index, distance = neighbors.nearest_neighbors(points * 1e-7, 12)
    assert_allclose(distance, exact, atol=1e-16)
    assert_array_equal(index[:, 0], np.arange(1500))
    assert (np.diff(np.sort(index)) > 0).all()


@pytest.mark.parametrize(("d", "width"), [(2, 1e-3), (2, 30), (3, 10)])
def test_repulsion_by_tree_is_close_to_the_sum_over_all_pairs(d, width):
    points = np.random.default_rng(0).normal(0, width, (1500, d))
    offsets = points[:, None] - points
    kernel = 1 / (1 + (offsets**2).sum(axis=2))
    exact, push = np.einsum("ij,ijk->ki", kernel**2, offsets), np.empty((3, 1500), "f4")
    total = repel_by_tree(np.ascontiguousarray(points.T, "f4"), box_order(points, 32), push)
    assert total == pytest.approx(kernel.sum(), rel=0.01)
    assert np.linalg.norm(push[:d] - exact) < 0.02 * np.linalg.norm(exact)


def test_drimpute_on_a_sample_is_as_close_as_another_seed(fork, monkeypatch):
    counts = as_counts(fork.X)
    zeros = counts.values.toarray() == 0

    def imputed(seed):
        return run_plugin("drimpute", counts, {"n_starts": 3}, seed).values.toarray()[zeros]

    exact, floor = imputed(0), pearson(imputed(0), imputed(1))
    monkeypatch.setattr(drimpute, "EXACT_MAX_CELLS", 400)
    with pytest.warns(AnalysisNote, match="a sample is clustered"):
        assert pearson(imputed(0), exact) > floor - 0.03


@pytest.mark.parametrize("threshold", ["WALKTRAP_MAX_CELLS", "SAMPLE_SIZE"])
def test_quick_clusters_are_still_the_groups(monkeypatch, threshold):
    adata = simulate("groups", n_cells=400, n_genes=400, depth=1.0)
    monkeypatch.setattr(quick_cluster, threshold, 200)
    with pytest.warns(AnalysisNote, match="over 200 cells"):
        labels = quick_cluster.QuickCluster().run(as_counts(adata.X), rng=None).labels
    assert adjusted_rand_score(labels, adata.obs["label"]) > 0.95


def test_scimpute_in_parts_changes_the_same_entries(monkeypatch):
    values = simulate("none", n_cells=120, n_genes=300, depth=100).X.toarray()
    lost = np.random.default_rng(0).random(values.shape) < 0.1
    counts, one = as_counts(values * ~lost), Clusters(np.zeros(120, int), cells=names(120))
    exact = run_plugin("scimpute", counts, clusters=one).values.toarray()[lost]
    monkeypatch.setattr(scimpute, "MAX_CLUSTER_SIZE", 60)
    with pytest.warns(AnalysisNote, match="even parts"):
        assert (
            pearson(run_plugin("scimpute", counts, clusters=one).values.toarray()[lost], exact)
            > 0.9
        )


def test_transport_solved_on_a_sample_gives_the_same_descendants(fork, monkeypatch):
    components = components_of(fork)
    time = Groups(fork.obs["time"].cat.codes.to_numpy() // 2, ["a", "b"], cells=components.cells)
    exact = run_plugin("wot", components, time=time)
    monkeypatch.setattr(wot, "EXACT_MAX_CELLS", 200)
    with pytest.warns(AnalysisNote, match="solved on a sample"):
        rough = run_plugin("wot", components, time=time)
    assert (
        np.median([*map(spearman, rough.log_probability, exact.log_probability, strict=True)])
        > 0.98
    )
    assert spearman(rough.growth[time.labels == 0], exact.growth[time.labels == 0]) > 0.95
    assert_allclose(np.exp(rough.log_probability).sum(axis=1), 1, rtol=1e-4)


def test_slingshot_fitted_to_a_sample_places_every_cell_alike(fork, monkeypatch):
    points = Embedding(components_of(fork).values[:, :3], cells=names(800))
    clusters = run_plugin("leiden", points, {"resolution": 0.3})
    exact = run_plugin("slingshot", points, clusters=clusters)
    monkeypatch.setattr(lineage_curves, "EXACT_MAX_CELLS", 300)
    with pytest.warns(AnalysisNote, match="fitted to a sample"):
        rough = run_plugin("slingshot", points, clusters=clusters)
    assert pearson(rough.pseudotime, exact.pseudotime) > 0.99
    assert np.mean(np.isnan(rough.lineages) == np.isnan(exact.lineages)) > 0.93


def test_leiden_gives_labels_back_in_the_cells_order(monkeypatch):
    adata = simulate("groups", n_cells=300, n_genes=300)
    monkeypatch.setattr(leiden, "_CACHED_CELLS", 0)
    labels = run_plugin("leiden", components_of(adata), {"resolution": 0.2}).labels
    assert adjusted_rand_score(labels, adata.obs["label"]) == 1


@pytest.mark.parametrize("name", ["log", "rank", "sctransform"])
def test_expression_is_the_same_in_blocks_and_never_dense_on_the_way_to_components(
    name, monkeypatch, tmp_path
):
    counts = as_counts(simulate(n_cells=2000, n_genes=3000, depth=0.05).X)
    parameters = {"n_genes": 100} if name == "sctransform" else {}
    whole = run_plugin(name, counts, parameters).values
    monkeypatch.setattr(sparse, "_BLOCK_ENTRIES", 1)
    tracemalloc.start()
    Store(tmp_path).save("key", run_plugin(name, counts, parameters), Record(), scratch=True)
    principal_components(stored := Store(tmp_path).load("key"), n_hvg=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.nbytes / 2
    assert_allclose(stored.values, whole, atol=1e-5)


@given(
    st.integers(0, 10**6), st.sampled_from([1, 300, 70_000]), st.sampled_from([1, 300, 1e5, 0.1])
)
def test_counts_come_back_from_the_store_unchanged(tmp_path_factory, seed, n_genes, unit):
    rng = np.random.default_rng(seed)
    matrix = scipy.sparse.random_array((5, n_genes), density=min(1, 20 / n_genes), rng=rng).tocsr()
    matrix.data = np.ceil(matrix.data * 9) * unit
    matrix = scipy.sparse.csr_array(matrix * (rng.random((5, 1)) < 0.7))
    store, counts = Store(tmp_path_factory.mktemp("store")), as_counts(matrix)
    store.save("key", counts, Record())
    assert fingerprint(store.load("key")) == fingerprint(counts)
    cells, genes = rng.permutation(5)[:3], rng.permutation(n_genes)[: n_genes // 2 + 1]
    assert (counts.take(cells, genes).values != counts.values[cells][:, genes]).nnz == 0


def test_equal_embeddings_are_stored_once_and_trajectories_without_loss(tmp_path):
    store, values = Store(tmp_path), np.random.default_rng(0).random((50, 30))
    results = {
        "a": Embedding(values, cells=names(50)),
        "b": Embedding(values, cells=names(50)),
        "double": Trajectory.line(values[:, 0], cells=names(50)),
        "single": Trajectory.line(np.arange(50.0), cells=names(50)),
    }
    for key, result in results.items():
        store.save(key, result, Record())
        assert fingerprint(store.load(key)) == fingerprint(result)
    (shared,) = (tmp_path / "store/shared").iterdir()
    shared.write_bytes(shared.read_bytes()[:100])
    assert store.record("a") is None
