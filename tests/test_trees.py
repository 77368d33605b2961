"""PAGA, the principal tree and Palantir's fates, beside their originals and on a known fork."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy
from numpy.testing import assert_allclose

import scsteady
from scsteady import simulate
from scsteady.methods import Root
from scsteady.methods.trajectory.paga import strongest_tree
from scsteady.methods.trajectory.simpleppt import principal_tree

from helpers import components_of, run_plugin, spearman

pytestmark = pytest.mark.xdist_group("peers")


@pytest.fixture(scope="module")
def fork():
    adata = simulate("fork", n_cells=400, n_genes=500, seed=3)
    components = components_of(adata)
    return adata, components, Root([adata.obs["truth"].argmin()], cells=components.cells)


@pytest.mark.parametrize("method", ["paga", "simpleppt"])
def test_a_fork_is_ordered_from_its_root_and_its_arms_lie_apart(fork, method):
    adata, components, root = fork
    result = run_plugin(method, components, root=root)
    assert spearman(result.pseudotime, adata.obs["truth"]) > 0.9
    ends = [
        np.flatnonzero((adata.obs["label"] == f"branch {arm}") & (adata.obs["truth"] > 0.9))[:8]
        for arm in "AB"
    ]
    assert np.median(result.geodesic(*ends)) > 0.7 * result.pseudotime[ends[0]].mean()


def test_paga_does_not_join_separate_groups():
    adata = simulate("groups", n_cells=150, n_genes=300, signal=2)
    result, label = run_plugin("paga", components_of(adata)), adata.obs["label"].to_numpy()
    first, second = np.triu_indices(150, 1)
    assert (np.isfinite(result.geodesic(first, second)) == (label[first] == label[second])).all()


@pytest.mark.slow
def test_pagas_tree_is_scanpys(fork):
    peer = anndata.AnnData(fork[1].values.copy())
    scanpy.pp.neighbors(peer, use_rep="X")
    scanpy.tl.leiden(peer, flavor="igraph", n_iterations=2, directed=False)
    scanpy.tl.paga(peer)
    ours = strongest_tree(peer.uns["paga"]["connectivities"].toarray())
    theirs = np.argwhere(peer.uns["paga"]["connectivities_tree"].toarray())
    assert set(map(frozenset, ours.tolist())) == set(map(frozenset, theirs.tolist()))


def test_the_principal_tree_has_the_nodes_that_simpleppt_gives():
    rng, arm = np.random.default_rng(0), np.arange(150) % 3
    points = np.column_stack([np.cos(2 * arm), np.sin(2 * arm)]) * rng.random(150)[:, None]
    points += rng.normal(0, 0.05, (150, 2))
    expected = [
        [0.72107, -0.00924],
        [-0.14706, 0.3446],
        [-0.24915, -0.30578],
        [0.00639, -0.00979],
        [-0.31681, 0.66949],
        [-0.4669, -0.55993],
        [0.39529, -0.01071],
    ]
    assert_allclose(
        principal_tree(points, points[:7], sigma=0.05, stiffness=5, max_iter=50),
        expected,
        atol=1e-4,
    )


def test_palantirs_fates_are_the_librarys():
    import palantir

    adata = simulate("tree", n_cells=400, n_genes=500, seed=2)
    components = components_of(adata)
    root = Root([adata.obs["truth"].argmin()], cells=components.cells)
    frame = pd.DataFrame(components.values.copy(), index=components.cells)
    space = palantir.utils.determine_multiscale_space(palantir.utils.run_diffusion_maps(frame))
    theirs = palantir.core.run_palantir(
        space, frame.index[root.positions[0]], n_jobs=1
    ).branch_probs
    ours, theirs = run_plugin("palantir", components, root=root).fates, theirs.to_numpy()
    assert ours.shape == theirs.shape == (400, 2)
    assert min(np.abs(ours[:, ::way] - theirs).max() for way in (1, -1)) < 0.01
    grid = "none/log(n_hvg=all)/none/palantir"
    out = scsteady.apply(adata, grid, root=components.cells[root.positions[0]])
    assert_allclose(out.obsm["fate_probabilities"].sum(axis=1), 1, atol=1e-3)
