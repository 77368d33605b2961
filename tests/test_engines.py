"""The library engine, the native engine beside it, and scripts. umap-learn compiles for a minute on
its first import, so whatever builds a graph with it is slow."""

import runpy
import subprocess
import sys
from itertools import combinations, product

import anndata
import numpy as np
import pytest
import scanpy as sc
import scipy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady import AnalysisNote, InputError, simulate
from scsteady.api.recipe_text import recipe_text
from scsteady.core.numerics.neighbors import nearest_neighbors
from scsteady.methods import create, library, plugins
from scsteady.methods.clusters.leiden import shared_neighbor_graph
from scsteady.methods.shared.graphs import leiden_labels

from helpers import ONE_SUBSET, as_counts, cli, plan_of, run_plugin, steps_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


@pytest.fixture(scope="module")
def fork():
    adata = simulate("fork", n_cells=300, n_genes=900, signal=0.6, seed=5)
    adata.obs["plate"] = np.arange(300) % 2
    adata.var_names = [f"MT-{n}" if n < 12 else name for n, name in enumerate(adata.var_names)]
    return adata


def by_hand(adata, n_genes):
    adata = anndata.AnnData(scipy.sparse.csr_matrix(adata.X, dtype="f4"))
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=n_genes)
    return adata


@pytest.mark.parametrize("name", ["dispersion", "vst", "pearson"])
def test_our_genes_are_scanpys(fork, name):
    peer = anndata.AnnData(fork.X.toarray().astype("f4"))
    if name == "dispersion":
        sc.pp.normalize_total(peer)
        sc.pp.log1p(peer)
        sc.pp.highly_variable_genes(peer, n_top_genes=200)
    elif name == "vst":
        sc.pp.highly_variable_genes(peer, n_top_genes=200, flavor="seurat_v3")
    else:
        sc.experimental.pp.highly_variable_genes(peer, n_top_genes=200)
    ours = run_plugin(name, as_counts(fork.X)).order[:200]
    assert set(ours) == set(np.flatnonzero(peer.var["highly_variable"]))


def test_shared_neighbours_are_jaccard_indices():
    points = np.random.default_rng(0).normal(size=(80, 3))
    near = [set(row[:20]) for row in scipy.spatial.distance.cdist(points, points).argsort()]
    jaccard = np.array([[len(a & b) / len(a | b) for a in near] for b in near])
    expected = np.where(jaccard < 1 / 15, 0, jaccard)
    assert_allclose(shared_neighbor_graph(points, 20).toarray(), expected)


def test_vst_widens_its_span_where_most_genes_share_a_mean(fork):
    single = np.eye(300, dtype="f4").repeat(2, axis=1)
    counts = as_counts(np.hstack([fork.X.toarray(), single]))
    with pytest.warns(AnalysisNote, match="share one mean"):
        best = run_plugin("vst", counts).order[:50]
    assert fork.var["informative"].to_numpy()[best].mean() > 0.8


def test_leiden_on_directed_links_counts_in_degrees():
    """Against leidenalg, on a graph where some cells are everybody's neighbours."""
    import igraph
    import leidenalg

    points = np.random.default_rng(0).normal(size=(300, 40))
    edges = np.column_stack([np.arange(300).repeat(10), nearest_neighbors(points, 10)[0].ravel()])
    graph = igraph.Graph(300, edges.tolist(), directed=True)
    kind = leidenalg.ModularityVertexPartition
    theirs = [leidenalg.find_partition(graph, kind, seed=seed).quality() for seed in range(5)]
    labels = (leiden_labels(300, edges, np.random.default_rng(s), directed=True) for s in range(5))
    ours = [kind(graph, each.tolist()).quality() for each in labels]
    assert np.mean(ours) > np.mean(theirs) - 0.005


@pytest.mark.parametrize("name", ["log", "rank", "sctransform"])
def test_some_columns_of_an_implicit_matrix_are_those_of_the_whole(fork, name):
    expression, genes = run_plugin(name, as_counts(fork.X)), np.array([3, 50, 51, 899])
    assert_allclose(expression.columns(genes), expression.values[:, genes], rtol=1e-5, atol=1e-6)


def test_both_engines_have_the_same_ids_and_never_share_a_library_step(line):
    native, by_library = (
        plan_of(line, time="time", subsets=ONE_SUBSET, engine=each)
        for each in ("native", "Library")
    )
    assert [p.id for p in native.pipelines] == [p.id for p in by_library.pipelines]
    common = steps_of(native).keys() & steps_of(by_library).keys()
    shared = {steps_of(native)[key].name.rpartition("/")[2] for key in common}
    assert shared == {"subset", "quickcluster", "deconvolution", "sctransform", "rank"}
    assert {"scanpy", "leidenalg", "umap-learn", "wot", "palantir"} <= set(by_library.libraries)


def test_without_its_extra_our_palantir_runs_and_says_so(line, monkeypatch):
    monkeypatch.setattr(library, "library_version", lambda name: name != "palantir")
    plan = plan_of(line, time="time", subsets=ONE_SUBSET, engine="library")
    assert [text for text in plan.notes if '"[palantir]"' in text]
    assert "palantir" not in plan.libraries


def test_a_recipes_text_has_its_values_and_no_other_branch():
    values = {"self.graph": "umap", "self.n_neighbors": 15, "self.resolution": 0.5}
    values |= {"seed": 7, "basis": "X_pca", "key": "cluster"}
    imports, lines = recipe_text(create("leiden").by_library, values, 1000)
    assert imports == {"import scanpy as sc"}
    assert lines[0] == "n_neighbors = 15"
    assert lines[2] == 'sc.tl.leiden(adata, resolution=0.5, flavor="leidenalg", random_state=7)'
    assert recipe_text(create("leiden").by_library, values, 12)[1][0].endswith("adata.n_obs - 1)")


def test_a_script_never_replaces_the_users_counts(line_study, tmp_path):
    (mine := tmp_path / "a_counts.h5ad").write_text("mine")
    with pytest.raises(InputError, match="no script wrote it"):
        line_study.script("none/log", tmp_path / "a.py")
    with pytest.raises(InputError, match=r"ends in \.py"):
        line_study.script("none/log", mine)
    assert mine.read_text() == "mine"
    for pipeline in ("none/rank/pca/scshaper", "none/log/pca/leiden"):
        line_study.script(pipeline, tmp_path / 'b".py')
    text = (tmp_path / 'b".py').read_text()
    compile(text, "b", "exec")
    assert "import scsteady" not in text
    assert len(text.splitlines()) < 45


@pytest.mark.slow
def test_the_usual_pipeline_is_scanpys_recipe(fork):
    peer = by_hand(fork, 400)
    sc.pp.pca(peer, n_comps=30)
    sc.pp.neighbors(peer)
    theirs = []
    for seed in range(5):
        sc.tl.leiden(peer, flavor="leidenalg", random_state=seed)
        theirs.append(peer.obs["leiden"].to_numpy())
    options = {"pipeline": "none/log(n_hvg=400)/pca/leiden", "data": fork}
    assert_array_equal(
        scsteady.apply(**options, engine="library", seed=3).obs["cluster"], theirs[3]
    )
    ours = [scsteady.apply(**options, seed=seed).obs["cluster"] for seed in range(5)]
    reseeded = np.mean([adjusted_rand_score(*pair) for pair in combinations(theirs, 2)])
    assert np.mean([adjusted_rand_score(*p) for p in product(ours, theirs)]) > reseeded - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pancreas_beta", "hepatoblast_yang"])
@pytest.mark.parametrize("method", ["dpt", "palantir", "wot"])
def test_real_trajectories_are_the_librarys(shared, name, method):
    adata = anndata.read_h5ad(shared / f"data/{name}.h5ad")
    ours, theirs = (
        scsteady.apply(adata, f"none/log/none/{method}", time="time", engine=engine).obs
        for engine in ("native", "library")
    )
    column = "growth" if method == "wot" else "pseudotime"
    assert ours[column].corr(theirs[column]) > 0.99


@pytest.mark.slow
def test_a_recipe_caps_what_tiny_data_cannot_give(line):
    with pytest.warns(AnalysisNote, match="n_neighbors capped at 11"):
        out = scsteady.apply(line[:12], "none/log/pca/leiden", engine="library")
    assert out.obsm["X_pca"].shape == (12, 11)


SCRIPTED = [
    "none/log/pca/leiden",
    "none/log(n_hvg=300,scale=true)+vst/pca/leiden(graph=snn)",
    "none/sctransform(n_hvg=300)+pearson/tsne/leiden(graph=knn)",
    "none/deconvolution(n_hvg=300)+variance/umap/slingshot",
    "drimpute/log(n_hvg=300)/paga_umap/scshaper",
    "none/rank(n_hvg=300)/diffmap/slingshot",
    "none/log(n_pcs=all,variance_share=0.3)/none/palantir",
    "none/log/none/dpt",
    "none/log(n_hvg=300)+shift_harmony/pca/leiden",
    "none/rank(n_hvg=300)+vst+center_harmony/pca/leiden",
    "none/none/none/scshaper_plus",
    "none/log(center_cells=true)/none/wot",
]
STRICTEST = "1mad_10pct_2mito_doublets"


@pytest.fixture(scope="module")
def library_study(fork, prefect_server, tmp_path_factory):
    grid = {"preprocess": "none/log", "reduce": "pca", "method": ["leiden", "wot"]}
    return scsteady.run(
        fork,
        tmp_path_factory.mktemp("library") / "study",
        engine="library",
        time="time",
        batch="plate",
        grid=grid | {"vary": SCRIPTED[-1]},
        audit=SCRIPTED[1:-1],
        subsets={"mads": 1, "gene_percents": 10, "mito_percents": 2, "filters": "doublets"},
        repeats=1,
        progress=False,
    )


@pytest.mark.slow
def test_every_recipe_runs_in_a_study_and_is_credited(library_study):
    assert library_study.summary["analyses"]["failed"] == 0
    makers = {entry["name"]: entry["by"] for entry in library_study.summary["ran"]}
    with_recipes = {name for name, plugin in plugins().items() if hasattr(plugin, "by_library")}
    assert {name for name in makers if makers[name] != ["scsteady"]} == {
        *with_recipes,
        *("components", "doublets", "harmony", "center_harmony", "shift_harmony", "mnn"),
    }
    assert "and leidenalg" in (library_study.path / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", SCRIPTED)
def test_a_scripts_result_is_the_library_engines(library_study, pipeline, tmp_path):
    library_study.script(pipeline, tmp_path / "replay.py", subset=STRICTEST)
    ours = runpy.run_path(str(tmp_path / "replay.py"))["adata"]
    expected = library_study.apply(pipeline, subset=STRICTEST)
    assert_array_equal(ours.obs_names, expected.obs_names)
    assert set(ours.var_names) == set(expected.var_names)
    if "growth" in expected.obs:
        masses = np.concatenate([each.sum(axis=1) for each in ours.uns["transport_maps"].values()])
        assert_allclose(np.sort(masses), np.sort(expected.obs["growth"].dropna()), rtol=1e-6)
    else:
        column = "cluster" if "cluster" in expected.obs else "pseudotime"
        assert_array_equal(ours.obs[column], expected.obs[column])


@pytest.mark.slow
def test_the_commands_script_runs_alone(library_study, tmp_path):
    done = cli("script", library_study.path, SCRIPTED[0], "-o", tmp_path / "replay.py")
    assert done.returncode == 0, done.stderr
    subprocess.run([sys.executable, tmp_path / "replay.py"], check=True, capture_output=True)
    found = anndata.read_h5ad(tmp_path / "replay_result.h5ad").obs["cluster"]
    assert_array_equal(found, library_study.apply(SCRIPTED[0]).obs["cluster"])
