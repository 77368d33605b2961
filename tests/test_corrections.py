"""Batch corrections, and the verdict and scShaper+ on batches, against simulated truth."""

import anndata
import harmonypy
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady import AnalysisNote, simulate
from scsteady.analyses.answers.batches.effects import mixing, structure_kept
from scsteady.analyses.answers.replication import occurrence
from scsteady.analyses.structure.verdict import judge_structure
from scsteady.core.batches.alignment import align
from scsteady.core.batches.shifts import shift_batches
from scsteady.core.dataset import Dataset
from scsteady.methods import Batches, Components, Groups, plugins

from helpers import as_counts, names, run_plugin, spearman


def batches(labels, blocks=None):
    return Batches(labels, 0 * labels if blocks is None else blocks, cells=names(len(labels)))


def blobs(sizes, effect=8.0, apart=8.0, seed=0):
    """Points, their batch and their type, from the cells that each batch has of each type."""
    sizes, rng = np.array(sizes), np.random.default_rng(seed)
    batch, kind = np.divmod(
        rng.permutation(np.repeat(np.arange(sizes.size), sizes.ravel())), sizes.shape[1]
    )
    axes = np.eye(20)
    return (
        rng.normal(size=(len(kind), 20)) + apart * axes[kind] + effect * axes[-1 - batch],
        batch,
        kind,
    )


def corrected(name, points, labels, blocks=None):
    components = Components(points, cells=names(len(points)))
    return run_plugin(name, components, batch=batches(labels, blocks)).values


def centre_gap(points, first, second):
    return np.linalg.norm(points[first].mean(axis=0) - points[second].mean(axis=0))


def judged(adata, **options):
    data = Dataset.from_anndata(adata, adata.obs, batch=["batch"], **options)
    return judge_structure(data.counts, batch=data.batches, rng=np.random.default_rng(0))


def test_harmony_is_harmonypys():
    points, labels, _ = blobs([[100, 100]] * 2, effect=2)
    seed = int(np.random.default_rng(0).integers(2**31 - 1))
    own = harmonypy.run_harmony(
        points.astype("f4"), {"b": labels}, "b", random_state=seed, verbose=False
    )
    assert_allclose(corrected("harmony", points, labels), own.Z_corr, atol=1e-5)


def test_center_gives_the_components_of_genes_that_are_centred_in_each_batch():
    adata = simulate("groups", n_cells=120, n_genes=150, n_batches=3)
    out = scsteady.apply(adata, "none/log+center/pca", batch="batch")
    genes = out.to_df().astype(float)
    centred = genes - genes.groupby(out.obs["batch"]).transform("mean")
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    assert_allclose(abs(out.obsm["X_pca"][:, :2]), abs(left * lengths)[:, :2], atol=1e-2)


@pytest.mark.parametrize("name", ["shift", "shift_harmony", "mnn", "center", "center_harmony"])
def test_even_batches_are_mixed_and_their_types_kept(name):
    points, labels, kind = blobs([[60, 60, 60]] * 3)
    after = corrected(name, points, labels)
    assert mixing(points, batches(labels)) < 0.02
    assert mixing(after, batches(labels)) > 0.85
    assert structure_kept(points, after, batches(labels)) > 0.7
    assert centre_gap(after, kind == 0, kind == 1) > 10


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_does_not_take_make_up_for_a_batch_effect(seed):
    points, labels, kind = blobs([[180, 20, 0], [20, 180, 40]], seed=seed)
    like = [(kind == 0) & (labels == each) for each in (0, 1)]
    shifted = corrected("shift", points, labels)
    assert (
        centre_gap(shifted, *like) < 2 < 6 < centre_gap(corrected("center", points, labels), *like)
    )
    assert structure_kept(points, shifted, batches(labels)) > 0.999


def test_a_large_private_population_that_lies_nearest_is_not_taken_for_a_shared_one():
    points, labels, kind = blobs([[50, 50, 200], [50, 50, 0]], effect=16)
    points[kind == 2] += 4 * (np.eye(20)[-2] - np.eye(20)[-1])
    after = corrected("shift", points, labels)
    assert centre_gap(after, (kind == 0) & (labels == 0), (kind == 0) & (labels == 1)) < 2


def test_a_private_population_beside_a_shared_one_is_kept_from_harmony():
    points, labels, kind = blobs([[200, 200, 0], [200, 200, 0]], effect=1)
    private = (kind == 0) & (labels == 0) & (np.arange(800) % 2 == 0)
    points[private, 5] += 4
    shared = (kind == 0) & ~private
    before, ours, plain = (
        centre_gap(each, private, shared)
        for each in (points, *(corrected(n, points, labels) for n in ("shift_harmony", "harmony")))
    )
    assert plain < 0.8 * before < ours


def test_a_batch_of_one_new_population_is_left_where_it_is():
    points, labels, kind = blobs([[80, 80, 0], [80, 80, 0], [0, 0, 80]], effect=0)
    assert shift_batches(points, labels).unmatched.tolist() == [False, False, True]
    after = corrected("shift_harmony", points, labels)
    assert min(centre_gap(after, kind == 2, kind == other) for other in (0, 1)) > 10
    # One that lies as a known population does is a batch effect.
    points, labels, kind = blobs([[80, 80], [80, 0]])
    assert (
        centre_gap(corrected("shift", points, labels), labels == 1, (labels == 0) & (kind == 0)) < 2
    )


@pytest.mark.parametrize("name", plugins("integrate"))
def test_no_correction_moves_a_time_point(name):
    points, labels, day = blobs([[60, 0], [60, 0], [0, 60], [0, 60]], effect=3)
    after = corrected(name, points, labels, day)
    assert_allclose(pd.DataFrame(after - points).groupby(day).mean(), 0, atol=1e-4)
    assert mixing(after, batches(labels, day)) > mixing(points, batches(labels, day)) - 0.05


def test_batches_that_mingle_are_not_aligned_and_cells_outside_the_sample_follow_it():
    rng, sample = np.random.default_rng(0), np.arange(300)
    points, labels, _ = blobs([[300, 100], [100, 300]], effect=0)
    assert not align(points, batches(labels), sample, rng).moved
    points, labels, _ = blobs([[300, 100], [100, 300]])
    rest = align(points, batches(labels), sample, rng).points[300:]
    assert mixing(rest, batches(labels[300:])) > 0.6


@pytest.mark.parametrize("name", plugins("select"))
def test_genes_are_selected_within_batches(name):
    """Genes 0 to 19 differ by batch, and 20 to 39 half as much by type."""
    rng, batch, kind = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 200
    means = np.tile(rng.permutation(np.geomspace(2, 8, 600)), (400, 1))
    means[:, :20] *= np.where(batch, 1.9, 0.1)[:, None]
    means[:, 20:40] *= np.where(kind, 1.6, 0.4)[:, None]
    counts = as_counts(rng.poisson(means))
    data = run_plugin("log", counts) if name == "variance" else counts
    across, as_one, within = (
        run_plugin(name, data, **given).order[:20] // 20
        for given in ({}, {"batch": batches(0 * batch)}, {"batch": batches(batch)})
    )
    assert np.mean(across == 0) > 0.7
    assert np.mean(within == 1) > 0.9
    assert across.tolist() == as_one.tolist()


@pytest.mark.parametrize("make_up", ["even", "uneven", "private"])
@pytest.mark.parametrize(
    ("structure", "verdict", "n_lineages"),
    [("line", "continuous", 1), ("fork", "continuous", 2), ("groups", "groups", 0)],
)
def test_the_verdict_in_strong_batches(structure, verdict, n_lineages, make_up):
    adata = simulate(structure, n_cells=450, n_genes=600, n_batches=3, make_up=make_up, seed=1)
    found = judged(adata)
    assert (found.verdict, found.n_lineages) == (verdict, n_lineages)
    assert found.evidence["batch"] > 0.4
    if verdict == "groups":
        assert adjusted_rand_score(found.parts, adata.obs["label"]) > 0.9


@pytest.mark.parametrize("effect", [0.1, 0.3, 1])
@pytest.mark.parametrize("n_batches", [2, 12])
def test_batches_alone_are_no_trajectory(n_batches, effect):
    adata = simulate("none", n_genes=500, n_batches=n_batches, batch_effect=effect)
    assert judged(adata).verdict != "continuous"


@pytest.mark.slow
def test_hundreds_of_batches():
    adata = simulate(n_cells=2400, n_genes=300, n_batches=200, batch_effect=0.3)
    assert judged(adata).verdict == "continuous"
    out = scsteady.apply(adata, "none/log+shift_harmony/pca", batch="batch")
    assert abs(spearman(out.obsm["X_pca"][:, 0], adata.obs["truth"])) > 0.95


@pytest.mark.parametrize("published", [False, True])
def test_shaper_orders_a_line_in_batches_and_else_names_the_column(published):
    adata = simulate(n_cells=240, n_genes=400, n_batches=3, make_up="uneven", batch_effect=0.8)
    with pytest.warns(AnalysisNote, match="add --batch 'batch'"):
        scsteady.tl.shaper(adata, published=published)
    assert not adata.uns["scshaper_pseudotime"]["one_line"]
    scsteady.tl.shaper(adata, published=published, batch="batch", time="time")
    assert spearman(adata.obs["scshaper_pseudotime"], adata.obs["truth"]) > 0.93
    best = scsteady.tl.gene_trends(adata, batch="batch").index[:80]
    assert adata.var["informative"][best].mean() > 0.9


def test_a_time_course_whose_batches_nest_in_it_keeps_its_order():
    adata = simulate(n_cells=320, n_genes=400, n_batches=8, make_up="nested", batch_effect=0.2)
    with pytest.warns(AnalysisNote, match="nest in 'time'"):
        scsteady.tl.shaper(adata, batch="batch")
    assert abs(spearman(adata.obs["scshaper_pseudotime"], adata.obs["truth"])) > 0.95


def test_a_function_can_be_a_correction(own_registry):
    @scsteady.step("integrate")
    def medians(adata):
        scores = adata.to_df()
        return scores - scores.groupby(adata.obs["batch"]).transform("median")

    adata = simulate("none", n_cells=90, n_genes=100, n_batches=2)
    out = scsteady.apply(adata, "none/log+medians/pca", batch="batch")
    assert_allclose(
        pd.DataFrame(out.obsm["X_pca"]).groupby(out.obs["batch"].to_numpy()).median(), 0, atol=1e-5
    )


def test_strays_do_not_replicate_a_cluster_and_small_samples_do():
    samples = Groups(
        np.repeat([0, 1, 2, -1], [500, 500, 20, 5]), ["a", "b", "c"], cells=names(1025)
    )
    labels = np.zeros(1025, dtype=int)
    labels[:200], labels[500:504], labels[-1] = 1, 1, 1
    table = occurrence(labels, samples)
    assert table[["samples", "of", "largest"]].to_numpy().tolist() == [[3, 3, "b"], [1, 3, "a"]]


@pytest.mark.parametrize("name", ["cell_lines_protocols", "esc_media_kolodziejczyk"])
def test_real_cell_types_in_strong_batches(shared, name):
    adata = anndata.read_h5ad(shared / f"data/{name}.h5ad")
    out = scsteady.apply(adata, "none/log+shift_harmony/pca/leiden(resolution=0.3)", batch="batch")
    assert adjusted_rand_score(out.obs["cluster"], out.obs["batch"]) < 0.02
    assert pd.crosstab(out.obs["cluster"], out.obs["label"]).max(axis=1).sum() > 0.6 * adata.n_obs
