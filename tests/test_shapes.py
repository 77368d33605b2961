"""Parts, trees, loops and fates, on networks whose shape is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady import InputError, simulate
from scsteady.analyses.answers.consensus.shape_tables import part_list, shape_tables
from scsteady.analyses.structure.end_tree import EndTree
from scsteady.core.reading.truth import read_truth
from scsteady.methods import Trajectory

from helpers import advice_on, names, ranking_of, spearman

LINE, OTHER_LINE = [("a", "b", 1), ("b", "c", 1)], [("x", "y", 1), ("y", "z", 1)]
FOUR_FATES = [
    ("root", "m", 1),
    *((fork, fork + side, 1) for fork in ("m", "ma", "mb") for side in "ab"),
]


def network(edges, n_cells=400, **options):
    return simulate("network", network=edges, n_cells=n_cells, n_genes=800, **options)


def ordered(adata, **options):
    """The consensus of one right ordering, and its table beside the truth."""
    advice = advice_on(adata, {"a": adata.obs["truth"].fillna(2)}, **options)
    return advice, advice.ordering[0].table().join(adata.obs)


def shapes(advice):
    return [(part["shape"], part["lineages"]) for part in part_list(advice)]


@pytest.mark.parametrize("model", ["programmes", "switches"])
def test_four_fates_in_their_places_and_a_progenitor_that_keeps_its_chances(model):
    adata = network(FOUR_FATES, n_cells=1000, model=model, signal=1.3)
    advice, cells = ordered(adata, root=adata.obs["truth"].idxmin())
    assert shapes(advice) == [("tree", 4)]
    late, fates = cells[cells["truth"] > 0.85], cells.filter(like="fate_")
    assert adjusted_rand_score(late["lineage"], late["label"]) > 0.95
    assert spearman(cells["pseudotime"], cells["truth"]) > 0.95
    assert_allclose(fates.sum(axis=1), 1)
    assert fates[cells["truth"] < 0.2].max().max() < 0.4
    assert fates.loc[late.index].max(axis=1).median() > 0.95

    fate_of = late.groupby("lineage")["milestone_to"].agg(lambda own: own.mode()[0])
    branches = shape_tables(advice)["branches"]
    sisters = {
        tuple(sorted(fate_of[name.split("+")])) for name in branches["lineages"] if len(name) == 3
    }
    assert sisters == {("maa", "mab"), ("mba", "mbb")}
    assert branches["cells"].sum() == 1000


def test_no_pseudotime_crosses_a_gap():
    advice, cells = ordered(network(LINE + OTHER_LINE))
    assert shapes(advice) == [("line", 1)] * 2
    assert adjusted_rand_score(cells["lineage"], cells["part"]) == 1
    for _, own in cells.groupby("part"):
        assert abs(spearman(own["pseudotime"], own["truth"])) > 0.95
        assert own["pseudotime"].agg(["min", "max"]).tolist() == [0, 1]


def test_cells_beside_a_line_have_no_pseudotime_and_doublets_make_no_bridge():
    types = [(name, name, 0) for name in "ST"]
    advice, cells = ordered(
        network(LINE + types, 600, shares=[2, 2, 1, 1], doublets=0.04, ambient=0.05)
    )
    assert shapes(advice) == [("line", 1), ("cloud", 0), ("cloud", 0)]
    single = cells[~cells["doublet"]]
    assert (single["pseudotime"].isna() == single["milestone"].isin(list("ST"))).all()
    assert (cells["pseudotime_confidence"].isna() == cells["pseudotime"].isna()).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_tail_of_doublets_makes_no_line_of_a_cell_type(seed):
    adata = simulate("groups", n_cells=600, n_genes=600, shares=[5, 1], doublets=0.1, seed=seed)
    assert advice_on(adata, {}).structure.verdict == "groups"


def test_a_loop_is_ordered_all_the_way_round():
    adata = simulate("loop", n_cells=400, n_genes=800)
    advice, cells = ordered(adata)
    assert shapes(advice) == [("loop", 1)]
    truth = read_truth(adata.obs, adata.uns, "milestone", cells.index.to_numpy(str))
    pairs = np.triu_indices(400, 1)
    assert spearman(advice.ordering[0].trajectory.geodesic(*pairs), truth.geodesic(*pairs)) > 0.9


def test_a_first_time_point_makes_no_end_of_a_spur_that_the_views_reject():
    adata = simulate("fork", n_genes=500, signal=1.3)
    adata.obs["day"] = 1 * (adata.obs["label"] != "branch A")
    advice = advice_on(adata, {"a": adata.obs["truth"]}, time="day")
    course = advice.structure.courses[0]
    labels = adata.obs["label"].to_numpy()[advice.structure.sample[course.cells[course.ends]]]
    advice.structure.courses[0] = replace(course, seen=course.seen & (labels != "branch A"))
    assert shapes(advice) == [("line", 1)]


def test_a_rooted_pseudotime_is_credited_on_a_fork_and_an_unrooted_line_is_not():
    adata = simulate("fork", n_genes=500, signal=1.3)
    advice = advice_on(adata, {"free": adata.obs["truth"]}, root=adata.obs["truth"].idxmin())
    advice.members.append(advice.member("all", "rooted", advice.members[0].result, 1, "root"))
    table = ranking_of(advice, "trajectory").set_index("pipeline")
    assert table["reason"].to_dict() == {
        "rooted": "",
        "free": "it forces the branches onto one line",
    }
    assert table["score"]["rooted"] > 0.95


def test_pipelines_that_have_no_weight_still_lower_the_confidence(line):
    t, rng = line.obs["truth"].to_numpy(), np.random.default_rng(0)
    results = {"a": t, "b": t} | {f"lost {n}": rng.permutation(t) for n in range(2)}
    advice = advice_on(line, results)
    advice.guide = t
    cells = advice.ordering[0].table()
    assert abs(spearman(cells["pseudotime"], t)) > 0.99
    assert cells["pseudotime_confidence"].median() < 0.7


def test_genes_follow_their_own_lineage():
    adata = simulate("fork", n_cells=400, n_genes=400, signal=1.3)
    on_arm = (adata.obs["label"] == "branch A") * (adata.obs["truth"] - 0.4)
    adata.X = adata.X.toarray()
    adata.X[:, 0] = np.random.default_rng(0).poisson(1 + 60 * on_arm)
    advice, cells = ordered(adata, time="time")
    own = cells["lineage"][on_arm > 0.3].mode()[0]
    genes = shape_tables(advice)["lineage_genes"].query("specificity > 0.5 and gene == 'gene0'")
    assert genes[["lineage", "direction"]].to_numpy().tolist() == [[own, "up"]]

    adata.obs[["my_pseudotime", "my_lineage"]] = cells[["pseudotime", "lineage"]]
    trend = scsteady.tl.gene_trends(adata, "my_pseudotime").loc["gene0"]
    assert (trend["lineage"], trend["direction"]) == (own, "up")
    other = scsteady.tl.gene_trends(adata, "my_pseudotime", lineage="AB".replace(own, ""))
    assert other["explained"]["gene0"] < 0.15 < 0.6 < trend["explained"]
    with pytest.raises(InputError, match="no lineage 'C'"):
        scsteady.tl.gene_trends(adata, "my_pseudotime", lineage="C")

    adata.obsm["X_umap"] = np.column_stack([adata.obs["truth"], on_arm])
    paths = scsteady.pl.path(adata, "my_pseudotime").axes[0].lines
    heights = [path.get_ydata()[-1] for path in paths]
    assert min(heights) < 0.05 < 0.4 < max(heights)


@given(st.integers(0, 2**32 - 1), st.integers(2, 7))
def test_a_tree_is_recovered_from_the_distances_between_its_ends(seed, n_ends):
    rng, edges, tips = np.random.default_rng(seed), [(0, 1)], [1]
    while len(tips) < n_ends - 1:
        fork, new = tips.pop(rng.integers(len(tips))), [len(edges) + 1, len(edges) + 2]
        edges, tips = edges + [(fork, node) for node in new], tips + new
    lengths, ends = rng.uniform(0.5, 2, len(edges)), np.array([0, *tips])
    truth = Trajectory.tree(np.array(edges), lengths, ends, cells=names(n_ends))
    tree = EndTree.joining(between := truth.distances_from(ends))
    assert_allclose(np.sort(tree.lengths), np.sort(lengths))
    distance, chances = tree.place(between)
    assert_allclose(distance, between[0], atol=0.06 * between.max())
    assert_allclose(tree.fates(chances).sum(axis=1), 1)
    assert tree.fates(chances)[1:].argmax(axis=1).tolist() == list(range(n_ends - 1))


def test_any_milestone_network_is_a_truth():
    ring = pd.DataFrame({"from": list("abcx"), "to": list("bcay"), "length": [1, 2, 2, 5]})
    obs, uns = pd.DataFrame({"state": list("abcxy")}), {"milestone_network": ring}
    truth = read_truth(obs, uns, "state", names(5))
    found = truth.geodesic(np.array([0, 0, 3, 0]), np.array([1, 2, 4, 3]))
    assert found[:3].tolist() == [1, 2, 5]
    assert not np.isfinite(found[3])

    obs = obs.assign(state_to=list("cbcxy"), state_progress=0.25)
    assert read_truth(obs, uns, "state", names(5)).pseudotime[0] == 0.5
    with pytest.raises(InputError, match="on no edge"):
        read_truth(obs.assign(state_to="y"), uns, "state", names(5))
    with pytest.raises(InputError, match="must be a table"):
        read_truth(obs, {"milestone_network": ring.drop(columns="to")}, "state", names(5))
