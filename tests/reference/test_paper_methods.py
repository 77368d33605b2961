"""scImpute, DCA, TooManyCells and the VAE against their references."""

import anndata
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from scsteady.methods import Clusters
from scsteady.methods.clusters.toomanycells import TooManyCells, weighted_rows
from scsteady.methods.impute import scimpute
from scsteady.methods.impute._dropout_mixture import fit_mixtures
from scsteady.methods.normalize.dca import log_at_median_depth
from scsteady.methods.shared.depth import log_normalised

from helpers import as_counts, pearson, principal_components, run_plugin


def scran_clusters(counts, reference):
    return Clusters(reference("scran")["labels"], cells=counts.cells)


def test_scimpute_mixtures(reference_case):
    counts, reference = reference_case
    original, labels = reference("scimpute"), reference("scran")["labels"]
    logs = scimpute.log_scale(counts.values.toarray(), counts.totals()[:, None])
    fits = np.array([fit_mixtures(logs[labels == c].T.copy())[0] for c in np.unique(labels)])
    close = np.isclose(fits, original["mixture"], rtol=1e-3, atol=1e-30, equal_nan=True)
    assert close.all(axis=2).mean() >= 0.999
    assert_array_equal([scimpute.valid_genes(own) for own in fits], original["valid"])


def test_scimpute(reference_case):
    counts, reference = reference_case
    original = reference("scimpute")
    ours = run_plugin("scimpute", counts, clusters=scran_clusters(counts, reference))
    assert (
        np.mean(ours.values.toarray()[:, original["columns"]] == np.rint(original["imputed"]))
        >= 0.999
    )


def test_scimpute_with_more_cells_than_genes(shared):
    edge = np.load(shared / "reference/preprocessing/edge_cases.npz")
    counts = as_counts(edge["narrow_counts"])
    ours = run_plugin(
        "scimpute", counts, clusters=Clusters(edge["narrow_labels"], cells=counts.cells)
    )
    assert np.mean(ours.values.toarray() == np.rint(edge["narrow_scimpute"])) >= 0.999


def test_toomanycells(reference_case):
    counts, reference = reference_case
    port = reference("toomanycells")
    expression = run_plugin("deconvolution", counts, clusters=scran_clusters(counts, reference))
    assert adjusted_rand_score(run_plugin("toomanycells", expression).labels, port["leaf"]) == 1
    modularities = [q for _, q in TooManyCells().splits(weighted_rows(expression.values))]
    assert_allclose(sorted(modularities), sorted(port["modularity"]), atol=1e-6)


@pytest.mark.parametrize("model", ["nb", "zinb"])
def test_dca(reference_case, model):
    from scsteady.methods.normalize._count_autoencoder import fit_autoencoder

    counts, reference = reference_case
    original, genes = reference("dca"), np.flatnonzero(counts.cells_per_gene())
    # The original's split, so that the validation losses are of the same cells.
    split = np.split(np.arange(counts.n_cells), [int(0.9 * counts.n_cells)])
    options = {"zero_inflated": model == "zinb", "max_epochs": 300, "rng": np.random.default_rng(0)}
    fit = fit_autoencoder(counts.values[:, genes].toarray(), *split, **options)
    ours = log_at_median_depth(fit.mean, counts.totals())[
        :, np.searchsorted(genes, original["columns"])
    ]
    theirs = original[f"{model}_seed42_lognorm"]
    assert pearson(ours, theirs) >= 0.95
    assert pearson(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)) >= 0.55
    assert fit.losses[-1] == pytest.approx(original[f"{model}_seed42_val_loss"][-1], rel=0.03)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_vae_beats_predicting_each_genes_mean(shared, seed):
    from scsteady.methods.reduce._variational_autoencoder import fit_vae
    from scsteady.methods.shared.networks import split_cells

    adata = anndata.read_h5ad(shared / "data/rnamix_celseq2.h5ad")
    counts = as_counts(adata.X[:, (adata.X > 0).sum(axis=0).A1 >= 34])
    expression = log_normalised(counts, counts.totals() / counts.totals().mean(), base=2)
    rotation = principal_components(expression, n_hvg="all", n_pcs="all")
    rng = np.random.default_rng(seed)
    training, validation = split_cells(counts.n_cells, 0.2, rng)
    options = {"n_latent": 2, "rate": 1e-4, "max_epochs": 300, "patience": 15, "rng": rng}
    fit = fit_vae(rotation.values, training, validation, n_genes=rotation.n_genes, **options)
    errors = expression.values[validation] - expression.values[training].mean(axis=0)
    assert fit.losses[-1] <= 0.97 * (errors**2).sum(axis=1).mean()
