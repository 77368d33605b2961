"""Our versions of methods that have a Python original, beside that original."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import TSNE, trustworthiness

import scsteady
from scsteady import simulate
from scsteady.core.numerics import tsne
from scsteady.core.numerics.neighbors import nearest_neighbors
from scsteady.methods import Groups, Root
from scsteady.methods.shared.graphs import connectivities
from scsteady.methods.trajectory.wot import WOT

from helpers import as_counts, components_of, pearson, run_plugin


@pytest.fixture(scope="module", params=["line", "fork"])
def case(request):
    adata = simulate(request.param, n_cells=400, n_genes=500, signal=0.6, seed=3)
    return adata, components_of(adata)


def early_cell(adata, components):
    return Root([adata.obs["truth"].argmin()], cells=components.cells)


def test_log_is_scanpys():
    adata = simulate(n_cells=50, n_genes=80)
    ours = run_plugin("log", as_counts(adata.X)).values
    scanpy.pp.normalize_total(adata)
    assert_allclose(ours, np.log1p(adata.X.toarray()), rtol=1e-5)


@pytest.mark.slow
def test_umap_keeps_neighbourhoods_as_umap_learn_does(case):
    from umap import UMAP

    points = case[1].values
    theirs = UMAP(min_dist=0.5, random_state=0, n_jobs=1).fit_transform(points.copy())
    ours = run_plugin("umap", case[1]).values
    assert trustworthiness(points, ours) >= trustworthiness(points, theirs) - 0.01
    assert pearson(pdist(ours), pdist(theirs)) > 0.8
    gaps = [np.median(np.sort(cdist(layout, layout))[:, 15]) for layout in (ours, theirs)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.1)


@pytest.mark.parametrize(
    ("case", "exact_max_cells"),
    [
        ("line", tsne.EXACT_MAX_CELLS),
        ("fork", 0),
    ],
    indirect=["case"],
)
def test_tsne_reaches_scikit_learns_divergence(case, exact_max_cells, monkeypatch):
    monkeypatch.setattr(tsne, "EXACT_MAX_CELLS", exact_max_cells)
    points = case[1].values
    joint = tsne.affinities(points, 30).toarray()

    def divergence(layout):
        q = squareform(1 / (1 + pdist(layout, "sqeuclidean")))
        return np.sum(joint[joint > 0] * np.log(joint[joint > 0] / (q / q.sum())[joint > 0]))

    peer = TSNE(random_state=0).fit(points)
    assert divergence(peer.embedding_) == pytest.approx(peer.kl_divergence_, rel=0.05)
    # One run can end in a local minimum that is 7% higher, so the median run is compared.
    layouts = [run_plugin("tsne", case[1], seed=seed).values for seed in range(5)]
    ours = sorted(layouts, key=divergence)[2]
    assert divergence(ours) <= 1.05 * divergence(peer.embedding_)
    kept = np.median([trustworthiness(points, layout) for layout in layouts])
    assert kept >= trustworthiness(points, peer.embedding_) - 0.01


@pytest.mark.slow
def test_dpt_is_scanpys(case):
    root = early_cell(*case)
    peer = anndata.AnnData(case[1].values.copy(), uns={"iroot": root.positions[0]})
    scanpy.pp.neighbors(peer, use_rep="X")
    scanpy.tl.diffmap(peer)
    scanpy.tl.dpt(peer)
    ours = run_plugin("dpt", case[1], root=root).pseudotime
    assert_allclose(ours, peer.obs["dpt_pseudotime"], atol=1e-3)


def test_palantir_is_the_librarys(case):
    import palantir

    root = early_cell(*case)
    frame = pd.DataFrame(case[1].values.copy(), index=case[1].cells)
    space = palantir.utils.determine_multiscale_space(palantir.utils.run_diffusion_maps(frame))
    theirs = palantir.core.run_palantir(space, frame.index[root.positions[0]], n_jobs=1).pseudotime
    assert_allclose(run_plugin("palantir", case[1], root=root).pseudotime, theirs, atol=2e-3)


def test_wot_is_the_librarys(case):
    import wot

    adata, components = case
    day = adata.obs["time"].cat.codes.to_numpy()
    ours = run_plugin("wot", components, time=Groups(day, list("abcd"), cells=components.cells))
    obs = pd.DataFrame({"day": day.astype(float)}, index=components.cells)
    model = wot.ot.OTModel(anndata.AnnData(components.values.astype(float), obs=obs), local_pca=0)
    for early, (_, rows, targets) in enumerate(ours.intervals()):
        theirs = model.compute_transport_map(early, early + 1).X
        mass = ours.growth[day == early, None]
        found = np.exp(ours.log_probability[rows, : len(targets)]) * mass
        assert_allclose(found, theirs, rtol=2e-3, atol=1e-9)


def test_wot_survives_a_cell_far_from_all_others():
    rng = np.random.default_rng(0)
    early, late = rng.normal(size=(2, 40, 5))
    early[0] += 60
    late[0] -= 60
    cost = cdist(early, late, "sqeuclidean")
    u, v = WOT().potentials(cost := cost / np.median(cost))
    log_map = u[:, None] + v - cost / WOT().epsilon - np.log(len(v))
    assert np.isfinite(log_map).all()
    assert_allclose(np.exp(log_map).sum(axis=0)[1:], 1, atol=0.05)


@pytest.mark.slow
def test_paga_umap_is_scanpys(case):
    points = case[1].values
    peer = anndata.AnnData(points.copy())
    scanpy.pp.neighbors(peer, 30, use_rep="X")
    scanpy.tl.leiden(peer, flavor="igraph", n_iterations=2, directed=False)
    scanpy.tl.paga(peer)
    labels = peer.obs["leiden"].cat.codes.to_numpy().astype(int)
    ours = connectivities(nearest_neighbors(points, 30)[0][:, 1:], labels)
    assert_allclose(ours, peer.uns["paga"]["connectivities"].toarray(), atol=1e-3)
    scanpy.pl.paga(peer, plot=False)
    scanpy.tl.umap(peer, init_pos="paga")
    layout = run_plugin("paga_umap", case[1]).values
    assert trustworthiness(points, layout) >= trustworthiness(points, peer.obsm["X_umap"]) - 0.01


def test_the_papers_wot_takes_its_components_as_the_library_does(case):
    import wot

    adata = case[0]
    day = adata.obs["time"].cat.codes.to_numpy()
    ours = scsteady.apply(adata, "none/log/none/wot", preset="paper", time="time")
    model = wot.ot.OTModel(
        anndata.AnnData(ours.X, obs=pd.DataFrame({"day": day * 1.0}, adata.obs_names))
    )
    theirs = model.compute_transport_map(1, 2).X
    found = ours.obsp["transport"].toarray()[np.ix_(day == 1, day == 2)]
    # The library's PCA is randomised, so its later components are approximate.
    assert pearson(found, theirs / theirs.sum(axis=1, keepdims=True)) > 0.9
