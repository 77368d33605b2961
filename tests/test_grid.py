"""Presets, parameter axes, exclusions and mitochondrial cut-offs."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import scsteady
from scsteady import InputError
from scsteady.analyses.axes import by_changed_axis, by_shared_choice, pairs_by_changed_axis
from scsteady.analyses.comparisons import matrix_comparisons
from scsteady.flows.planning.grid import pipelines_of
from scsteady.flows.settings.resolving import resolve_settings
from scsteady.methods import plugins

from helpers import ONE_SUBSET, plan_of, steps_of, stored_files, table_of

GRID = {"preprocess": ["none/log"], "reduce": ["pca", "umap"], "method": ["leiden"]}


def ids(**options):
    return [pipeline.id for pipeline in pipelines_of(resolve_settings(**options))]


def test_the_papers_grid(line):
    plan = plan_of(line, preset="paper", time="time")
    stages = Counter(analysis.pipeline.method.stage for analysis in plan.analyses)
    assert stages == {"trajectory": 768, "clusters": 576}
    assert not plan.skip_reasons()
    by_id = {analysis.pipeline.id: analysis.steps for analysis in plan.analyses}
    slingshot = by_id["drimpute/sctransform/vae/slingshot"]
    assert slingshot["trajectory"].inputs["clusters"].name == "drimpute/quickcluster"
    components = slingshot["reduce"].inputs["data"]
    assert components is by_id["drimpute/sctransform/diffmap/leiden"]["reduce"].inputs["data"]
    assert components.scratch
    pooled = plan_of(line).subset_table()
    pd.testing.assert_frame_equal(plan.subset_table(), pooled)


def test_full_has_every_plugin_and_never_imputes_before_a_denoiser():
    pipelines = pipelines_of(resolve_settings(preset="full"))
    unnamed = {"own", "dispersion", *plugins("cell_filter", "gene_filter", "integrate")}
    assert {plugin.spec.name for p in pipelines for plugin in p.plugins} == set(plugins()) - unnamed
    assert {p.id.split("/")[0] for p in pipelines if "/dca_" in p.id} == {"none"}
    assert set(ids()) | set(ids(preset="paper")) <= {pipeline.id for pipeline in pipelines}


def test_lists_become_axes_in_the_ids():
    parameters = {
        "umap": {"n_neighbors": [10, 30], "min_dist": 0.1},
        "leiden": {"resolution": [0.5, 1, 1.0]},
    }
    assert ids(grid=GRID, parameters=parameters) == [
        f"none/log/{reduce}/leiden(resolution={resolution})"
        for reduce in ("pca", "umap(n_neighbors=10)", "umap(n_neighbors=30)")
        for resolution in (0.5, 1)
    ]


def test_component_axes_apply_only_where_components_are_used(line):
    grid = {"preprocess": "none/sctransform", "reduce": "pca", "method": ["leiden", "toomanycells"]}
    assert ids(grid=grid, components={"n_hvg": [100, "all"], "n_pcs": [5]}) == [
        "none/sctransform(n_hvg=100,n_pcs=5)/pca/leiden",
        "none/sctransform(n_hvg=all,n_pcs=5)/pca/leiden",
        "none/sctransform/none/toomanycells",
    ]
    assert scsteady.apply(line, "none/log(n_pcs=5)/pca").obsm["X_pca"].shape == (150, 5)
    assert (
        resolve_settings(preset="paper", components={"n_pcs": 9}).components_of("tsne")["n_pcs"]
        == 9
    )


@pytest.mark.parametrize(
    ("pattern", "n_left"),
    [
        ("*/*/umap", 2),
        ("*/*/umap(n_neighbors=10)/*", 4),
        ("*/*/u*/leiden(resolution=2.0)", 4),
        ("*/*/pca/*(resolution=1)", 5),
    ],
)
def test_exclusions(pattern, n_left):
    parameters = {"umap": {"n_neighbors": [10, 30]}, "leiden": {"resolution": [1, 2]}}
    assert len(ids(grid=GRID | {"exclude": [pattern]}, parameters=parameters)) == n_left


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": {"umap": {"n_neighbours": [10]}}}, "It has 'n_neighbors'"),
        ({"parameters": {"tsne": {"init": ["pca", "spectral"]}}}, "'pca' or 'random'"),
        ({"parameters": {"vae": {"patience": [5, 0]}}}, "patience=0"),
        ({"parameters": {"leiden": {"resolution": []}}}, "is empty"),
        ({"parameters": {"leiden": {"resolution": float("inf")}}}, "finite"),
        ({"components": {"hvg": 5}}, "It has 'n_hvg'"),
        ({"components_for": {"leiden": {}}}, "choose from .*'umap'"),
        ({"grid": {"exclude": "*/*/umapp"}}, "matches no pipeline"),
        ({"grid": {"exclude": "*"}}, "leaves no pipeline"),
        ({"parameters": {"leiden": {"resolution": list(range(1, 200))}}}, "over 2,000 pipelines"),
    ],
)
def test_wrong_grids_fail_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        ids(**options)


@pytest.mark.parametrize("preset", ["quick", "paper", "full"])
def test_written_settings_repeat_a_grid(line, tmp_path, preset):
    axes = {"parameters": {"umap": {"min_dist": [0.1, 0.5]}}, "components": {"n_pcs": [10]}}
    plan = plan_of(line, preset=preset, time="time", subsets=ONE_SUBSET, **axes)
    (tmp_path / "study.toml").write_text(plan.to_toml())
    assert steps_of(plan_of(line, config=tmp_path / "study.toml")).keys() == steps_of(plan).keys()


def test_pairs_that_isolate_an_axis():
    pipelines = ids(
        grid=GRID, parameters={"umap": {"n_neighbors": [10, 30]}}, components={"n_pcs": [5, 9]}
    )
    changed = by_changed_axis(pd.DataFrame(1.0, pipelines, pipelines), table_of(pipelines))
    assert {axis: len(x) for axis, x in changed.items() if len(x)} == {
        "reduce": 4,
        "umap n_neighbors": 2,
        "n_pcs": 3,
    }

    preprocess = ("none/log", "none/rank", "none/sctransform", "drimpute/log", "drimpute/rank")
    pipelines = [f"{pair}/none/dpt" for pair in preprocess]
    matrix = pd.DataFrame(np.add.outer(np.arange(5), np.arange(5)) / 10, pipelines, pipelines)
    assert {
        k: x.tolist() for k, x in by_shared_choice(matrix, table_of(pipelines), "impute").items()
    } == {
        "none": [0.1],
        "drimpute": [0.7],
    }


@pytest.mark.slow
def test_adding_a_value_or_a_method_computes_only_what_is_new(line, tmp_path, prefect_server):
    def run(**options):
        return scsteady.run(line, tmp_path, subsets=ONE_SUBSET, progress=False, **options)

    run(grid=GRID)
    before = stored_files(tmp_path)
    study = run(
        grid=GRID | {"method": ["leiden", "toomanycells"]},
        parameters={"umap": {"n_neighbors": [15, 30]}},
    )
    after = stored_files(tmp_path)
    assert before.items() <= after.items()
    is_new = ~(study.analyses["result"] + ".npz").isin(before)
    assert study.analyses["pipeline"][is_new].tolist() == [
        "none/log/umap(n_neighbors=30)/leiden",
        "none/log/none/toomanycells",
    ]
    assert "none/log/umap(n_neighbors=30)/leiden" in study.matrix("leiden_ari")
    page = (tmp_path / "report.html").read_text()
    assert "umap n_neighbors" in page
    assert "clusters: toomanycells" in page
    assert study.apply("none/log/umap(n_neighbors=30)").obsm["X_umap"].shape[1] == 2


@pytest.fixture
def with_mito(line):
    adata = line.copy()
    adata.var_names = [
        f"mt-{name}" if index < 20 else name for index, name in enumerate(adata.var_names)
    ]
    adata.var["is_mito"] = np.arange(300) < 20
    adata.obs["fraction"] = adata.X[:, :20].sum(axis=1).A1 / adata.X.sum(axis=1).A1
    adata.obs["percent"] = 100 * adata.obs["fraction"]
    return adata


@pytest.mark.parametrize("mito", [None, "MT-", "is_mito", "fraction", "percent"])
def test_mitochondrial_cut_offs_are_an_axis_of_the_subsets(with_mito, mito):
    cut = round(with_mito.obs["percent"].median(), 1)
    plan = plan_of(
        with_mito, mito=mito, subsets={"mads": 99, "gene_percents": 1, "mito_percents": [cut, 100]}
    )
    assert [subset.name for subset in plan.subsets] == [
        "99mad_1pct_100mito",
        f"99mad_1pct_{cut:g}mito",
    ]
    assert set(plan.subsets[1].cells) == set(np.flatnonzero(with_mito.obs["percent"] <= cut))


def test_without_such_genes_the_share_is_unknown_and_never_zero(line):
    plan = plan_of(line, mito="MT-")
    assert "share is unknown" in plan.notes[0]
    assert plan.subset_table()["median_mito_percent"].isna().all()
    with pytest.raises(InputError, match="share is unknown"):
        plan_of(line, subsets={"mito_percents": [5]})
    with pytest.raises(InputError, match="must hold percentages"):
        plan_of(line, mito="label")


@pytest.mark.slow
def test_sixty_cells_run_through_the_papers_grid(tmp_path, prefect_server, no_report):
    adata = scsteady.simulate("line", n_cells=60, n_genes=200, depth=10)
    short = {name: {"max_epochs": 10} for name in ("vae", "dca_nb", "dca_zinb")}
    study = scsteady.run(
        adata,
        tmp_path,
        preset="paper",
        time="time",
        subsets=ONE_SUBSET,
        parameters=short,
        progress=False,
    )
    assert study.summary["analyses"] == {"planned": 112, "done": 112, "failed": 0, "skipped": 0}
    sizes = {
        name: len(study.matrix(name))
        for name in ("leiden_ari", "toomanycells_ari", "slingshot_entropy", "wot_spearman")
    }
    assert list(sizes.values()) == [40, 8, 40, 8]
    assert study.table("noise_floor")["failed"].sum() == 0


def test_quick_clusters_on_components_and_varies_each_choice_after_every_normalisation():
    table = table_of(ids())
    leiden = table.plain[table.methods == "leiden"]
    assert set(leiden["reduce"]) == {"pca"}
    made = leiden.groupby("variation")["normalize"].nunique()
    assert made.value_counts().to_dict() == {4: 13, 1: 1}  # the one is Seurat's recipe
    pairs = pd.DataFrame(combinations(leiden.index, 2), columns=["first", "second"])
    n_pairs = {axis: len(own) for axis, own in pairs_by_changed_axis(pairs, table).items()}
    assert {axis: n for axis, n in n_pairs.items() if n} == {
        "normalize": 13 * 6,
        "leiden resolution": 4 * 10,
        **dict.fromkeys(["select", "n_pcs", "leiden n_neighbors"], 4 * 3),
        **dict.fromkeys(["scale", "leiden graph"], 4),
    }


def test_quick_writes_every_matrix_that_it_has_written():
    found = {matrix.name for matrix in matrix_comparisons(pipelines_of(resolve_settings()))}
    spearman = ("scshaper", "palantir", "dpt", "ddrtree", "paga", "simpleppt", "wot")
    slingshot = ("matched_lineages", "entropy", "jaccard_entropy")
    assert found == {
        *("leiden_ari", "trajectory_geodesic"),
        *(f"{name}_spearman" for name in spearman),
        *(f"slingshot_{score}" for score in slingshot),
    }


@pytest.mark.parametrize(
    ("options", "absent"),
    [
        ({"parameters": {"leiden": {"resolution": 0.3}}}, "resolution"),
        ({"grid": {"method": "leiden(resolution=0.3)"}}, "resolution=2"),
        ({"components": {"n_pcs": 20}}, "n_pcs"),
        ({"grid": {"select": "variance"}}, "+vst"),
        ({"grid": {"reduce": ["pca", "umap"]}}, "("),
        ({"grid": {"vary": []}}, "("),
        ({"grid": {"method": "dpt"}}, "leiden"),
    ],
)
def test_the_preset_never_varies_what_the_user_has_chosen(options, absent):
    assert not [each for each in ids(**options) if absent in each]


def test_a_variation_keeps_the_studys_other_values():
    grid = {"preprocess": "none/log", "reduce": "pca", "method": ["leiden", "toomanycells"]}
    settings = resolve_settings(
        grid=grid | {"vary": ["*/*(n_pcs=5)+vst", "*/*/*/lei*(resolution=2)"]},
        parameters={"leiden": {"n_neighbors": 7}},
    )
    *_, genes, finer = pipelines_of(settings)
    assert (genes.id, finer.id) == (
        "none/log(n_pcs=5)+vst/pca/leiden",
        "none/log/pca/leiden(resolution=2)",
    )
    assert finer.plugins[-1].n_neighbors == 7
    with pytest.raises(InputError, match="changes no pipeline"):
        ids(grid=grid | {"vary": "*/rank+vst"})


def test_the_paper_keeps_its_genes_and_its_graph(line):
    plan = plan_of(line, preset="paper", time="time", subsets=ONE_SUBSET)
    plugins_run = {s.plugin.spec.name: s.plugin for s in steps_of(plan).values() if s.plugin}
    assert "variance" in plugins_run
    assert "dispersion" not in plugins_run
    assert (plugins_run["leiden"].graph, plugins_run["components"].scale_max) == ("knn", "none")
