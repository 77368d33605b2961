"""Preprocessing against the outputs of scran, sctransform, DrImpute and scanpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score

from scsteady import AnalysisNote
from scsteady.core.numerics.diffusion import diffusion_components, fuzzy_graph
from scsteady.core.numerics.kmeans import best_kmeans
from scsteady.core.numerics.ranks import unit_ranks, unit_rows
from scsteady.methods import Clusters
from scsteady.methods.impute import drimpute
from scsteady.methods.normalize import sctransform
from scsteady.methods.normalize._bandwidth import sheather_jones
from scsteady.methods.normalize._count_regression import fit_genes
from scsteady.methods.normalize.deconvolution import size_factors
from scsteady.methods.shared import quick_cluster

from helpers import as_counts, pearson, run_plugin


def test_quickcluster(reference_case):
    counts, reference = reference_case
    scran = reference("scran")
    graph = quick_cluster.shared_neighbor_graph(counts)
    first, second = np.sort(scran["snn_edges"], axis=1).T
    assert graph.nnz == len(first)
    assert_allclose(graph.toarray()[first, second], scran["snn_weights"], rtol=1e-6)
    assert adjusted_rand_score(quick_cluster.communities(graph), scran["walktrap_labels"]) == 1
    labels = quick_cluster.QuickCluster().run(counts, rng=None).labels
    assert adjusted_rand_score(labels, scran["labels"]) == 1


def test_deconvolution(reference_case):
    counts, reference = reference_case
    scran = reference("scran")
    assert_allclose(size_factors(counts, scran["labels"]), scran["size_factors"], rtol=1e-6)
    together = size_factors(counts, np.zeros(counts.n_cells))
    assert_allclose(together, scran["size_factors_no_clusters"], rtol=1e-6)
    clusters = Clusters(scran["labels"], cells=counts.cells)
    values = run_plugin("deconvolution", counts, clusters=clusters).values
    assert_allclose(values[:, scran["columns"]], scran["lognorm"], atol=1e-5)


def test_deconvolution_edge_cases(shared):
    edge = np.load(shared / "reference/preprocessing/edge_cases.npz")
    with pytest.warns(AnalysisNote, match="2 non-positive"):
        repaired = size_factors(as_counts(edge["negative_counts"]), np.zeros(200))
    assert_allclose(repaired, edge["negative_size_factors"], rtol=1e-4)
    with pytest.warns(AnalysisNote, match="30 cells are in clusters too small"):
        narrow = size_factors(as_counts(edge["narrow_counts"]), edge["narrow_labels"])
    assert_allclose(narrow, edge["narrow_size_factors"], rtol=1e-6)


def test_sctransform_stage_by_stage(reference_case):
    counts, reference = reference_case
    vst = reference("sctransform")
    kept, sample = vst["kept_genes"], vst["fit_genes"]
    log_depth, level = np.log10(counts.totals()), sctransform.gene_levels(counts)
    assert_allclose(level[sample], vst["log10_gmean"], atol=1e-6)
    fits = fit_genes(counts.values[:, sample].T.toarray(), log_depth)
    assert_allclose(fits, vst["raw_params"], rtol=1e-5)
    outlier = sctransform.outliers(level[sample], fits, vst["bandwidths"][0])
    assert_array_equal(outlier, vst["outlier"])
    known = level[sample][~outlier]

    def residuals(bandwidth):
        model = sctransform.regularise(known, fits[~outlier], level[kept], bandwidth)
        expression = sctransform.pearson_residuals(counts, kept, model, log_depth)
        return expression.values[:, vst["columns"]]

    assert_allclose(residuals(vst["bandwidths"][1]), vst["residuals"], atol=1e-4)
    assert pearson(residuals(sheather_jones(known)), vst["residuals"]) >= 0.9999


@pytest.mark.parametrize("seed", range(3))
def test_sctransform_end_to_end(reference_case, seed):
    counts, reference = reference_case
    vst = reference("sctransform")
    values = run_plugin("sctransform", counts, seed=seed).values
    assert_array_equal(np.flatnonzero(values.any(axis=0)), vst["kept_genes"])
    assert pearson(values[:, vst["columns"]], vst["residuals"]) >= 0.999


def test_drimpute_stage_by_stage(reference_case):
    counts, reference = reference_case
    original = reference("drimpute")
    logged, rng = counts.values.log1p().toarray(), np.random.default_rng(0)
    rows = {"spearman": unit_ranks(counts.values), "pearson": unit_rows(logged.copy())}
    for column, (name, unit) in enumerate(rows.items()):
        space = drimpute.correlation_components(
            counts.values, np.arange(len(unit)), lambda _, unit=unit: unit
        )
        assert np.cos(subspace_angles(space, original[f"pcs_{name}"])).min() >= 0.9999
        n_starts = drimpute.DrImpute().n_starts
        within = [
            best_kmeans(space, k, n_starts=n_starts, rng=rng, thorough=True)[1]
            for k in range(10, 16)
        ]
        assert (within / original["withinss"][column::2]).max() <= 1.03
    means = np.vstack([*drimpute.cluster_means(counts.values, original["clusterings"])])
    filled = np.where(logged > 0, logged, means)
    assert_allclose(filled[:, original["columns"]], original["imputed_log"], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_drimpute_end_to_end(reference_case, seed, monkeypatch):
    counts, reference = reference_case
    original = reference("drimpute")
    unrounded, cluster_means = [], drimpute.cluster_means

    def keep_a_copy(*arguments):
        unrounded.append(np.vstack([*cluster_means(*arguments)]))
        return cluster_means(*arguments)

    monkeypatch.setattr(drimpute, "cluster_means", keep_a_copy)
    ours = run_plugin("drimpute", counts, seed=seed).values.toarray()[:, original["columns"]]
    given = counts.values.toarray()[:, original["columns"]]
    zeros, theirs = given == 0, original["imputed_log"]
    assert pearson(unrounded[0][:, original["columns"]][zeros], theirs[zeros]) >= 0.99
    assert np.mean(ours[zeros] == np.rint(np.expm1(theirs[zeros]))) >= 0.95
    assert_array_equal(ours[~zeros], given[~zeros])


def test_diffusion_map(reference_case):
    counts, reference = reference_case
    scanpy = reference("diffmap")
    clusters = Clusters(reference("scran")["labels"], cells=counts.cells)
    expression = run_plugin("deconvolution", counts, clusters=clusters).values
    values, vectors = diffusion_components(fuzzy_graph(expression, 30), 5)
    assert_allclose(values, scanpy["scanpy_values"][1:], atol=1e-5)
    assert np.abs((vectors * scanpy["scanpy_vectors"][:, 1:]).sum(axis=0)).min() >= 0.999
