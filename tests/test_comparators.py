"""The scShaper paper's comparison methods, and scshaper_tree."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady import simulate
from scsteady.analyses.accuracy.metrics import score_prediction
from scsteady.core.numerics.diffusion import laplacian_eigenmap
from scsteady.core.numerics.neighbors import neighbor_matrix
from scsteady.methods import Clusters, Embedding, Root, Trajectory, create
from scsteady.methods.trajectory._medoids import pam
from scsteady.methods.trajectory.scorpius import densest_path
from scsteady.methods.trajectory.slingshot_dyn import scree_elbow
from scsteady.methods.trajectory.tinga import prune

from helpers import as_counts, names, run_plugin, spearman

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@pytest.mark.parametrize(
    "pipeline",
    [
        *(
            f"none/log/none/{m}"
            for m in ("scorpius", "component1", "embeddr", "elpigraph", "tinga")
        ),
        "none/log/none/slingshot_dyn",
        "none/log/pca/princurve",
        "none/log/umap/scshaper_tree",
        "none/none/none/scshaper_plus",
    ],
)
def test_a_line_is_recovered(line, pipeline):
    out = scsteady.apply(line, pipeline, time="time")
    assert spearman(out.obs["pseudotime"], out.obs["truth"]) > 0.9


@pytest.mark.parametrize("method", ["tinga", "slingshot_dyn"])
def test_a_fork_has_three_tips(method):
    result = run_plugin(method, run_plugin("log", as_counts(simulate("fork", signal=1.5).X)))
    assert np.count_nonzero(np.bincount(result.edges.ravel()) == 1) == 3


def test_elpigraph_has_the_nodes_that_elpigraph_python_gives():
    t = np.linspace(0, 3, 120)
    noise = np.random.default_rng(0).normal(0, 0.08, (120, 3))
    nodes = create("elpigraph", {"n_nodes": 8}).fit(
        np.column_stack([np.cos(t), np.sin(t), t / 3]) + noise
    )
    expected = [
        [-0.9127, 0.36976, 0.91273],
        [-0.72946, 0.64635, 0.77325],
        [-0.46826, 0.85716, 0.6673],
        [-0.09995, 0.962, 0.54267],
        [0.28272, 0.93377, 0.41698],
        [0.59569, 0.77275, 0.32227],
        [0.81657, 0.52092, 0.22031],
        [0.97872, 0.21191, 0.08452],
    ]
    assert_allclose(nodes[:: 1 if nodes[0, 0] < 0 else -1], expected, atol=1e-4)


@given(generators)
def test_no_single_swap_improves_pam(rng):
    points = rng.normal(size=(12, 2))
    distance = cdist(points, points)
    medoids = set(pam(distance, 3).tolist())
    swaps = (list(other) for other in combinations(range(12), 3) if len(medoids & set(other)) >= 2)
    best = min(distance[other].min(axis=0).sum() for other in swaps)
    assert distance[list(medoids)].min(axis=0).sum() == pytest.approx(best)


@given(generators)
def test_the_eigenmap_matches_a_dense_solver(rng):
    graph = rng.random((30, 30))
    graph += graph.T
    expected = np.linalg.eigh(np.diag(graph.sum(axis=1)) - graph)[1][:, 1:3]
    assert_allclose(np.abs(laplacian_eigenmap(csr_array(graph), 2)), np.abs(expected), atol=1e-6)


def test_the_eigenmap_repeats_exactly_on_a_graph_with_hubs():
    rng = np.random.default_rng(0)
    index = (700 * rng.random((700, 8)) ** 4).astype(int)
    graph = neighbor_matrix(index, np.ones(index.shape))
    first, *others = (laplacian_eigenmap((graph + graph.T).tocsr(), 2) for _ in range(4))
    assert all(np.array_equal(first, other) for other in others)


def test_scorpius_goes_round_a_horseshoe_and_not_across_its_gap():
    corners = np.array([[0.0, 3], [0, 0], [1, 0], [1, 3]])
    points = np.linspace(corners[:-1], corners[1:], 200).reshape(-1, 2)
    assert densest_path(corners, points).tolist() in ([0, 1, 2, 3], [3, 2, 1, 0])


@pytest.mark.parametrize(("reach", "n_edges"), [(2 * np.pi, 6), (5.2, 5)])
def test_tinga_closes_a_loop_only_where_there_are_cells(reach, n_edges):
    angle, corners = np.linspace(0, reach, 300), np.arange(6) * 1.04
    points, nodes = (np.column_stack([np.cos(a), np.sin(a)]) for a in (angle, corners))
    ring = np.sort([(node, (node + 1) % 6) for node in range(6)])
    assert len(prune(points, nodes, ring)) == n_edges


@pytest.mark.parametrize(("n_large", "expected"), [(1, 3), (6, 6)])
def test_the_scree_elbow(n_large, expected):
    assert scree_elbow(1 + np.maximum(n_large - np.arange(20.0), 0)) == expected


def curled_fork(turns):
    """A straight trunk, and two branches that spiral inwards on either side of it."""
    rng = np.random.default_rng(0)
    branch, along = rng.integers(3, size=900), rng.random(900)
    angle, radius = 2 * np.pi * turns * along, 1 - 0.7 * along
    x = np.where(branch, 1 - radius * np.cos(angle), 0) * np.where(branch == 1, 1, -1)
    y = np.where(branch, radius * np.sin(angle), 3 * along - 3)
    points = np.column_stack([x, y, np.where(branch, 1.5 * along, 0)]) + rng.normal(
        0, 0.03, (900, 3)
    )
    lengths, cells = np.array([3, *[np.hypot(4.1 * turns, 1.5)] * 2]), names(900)
    share = np.where(branch, (along - 0.35 * along**2) / 0.65, along)
    edges = np.array([[0, 1], [1, 2], [1, 3]])
    truth = Trajectory.network(edges, lengths, branch, share * lengths[branch], cells=cells, root=0)
    needs = {
        "clusters": Clusters(10 * branch + (8 * along).astype(int), cells=cells),
        "root": Root(np.flatnonzero(truth.pseudotime < 0.3), cells=cells),
    }
    return truth, Embedding(points, cells=cells), needs


def test_scshaper_tree_follows_lineages_that_curl_where_slingshot_cannot():
    truth, embedding, needs = curled_fork(2)
    ours, theirs = (run_plugin(name, embedding, **needs) for name in ("scshaper_tree", "slingshot"))
    scores = [
        score_prediction(truth=truth, prediction=each, rng=np.random.default_rng(0)).columns[
            "cor_dist"
        ]
        for each in (ours, theirs)
    ]
    assert scores[0] > 0.95
    assert scores[0] > scores[1] + 0.05
    late = truth.pseudotime > 5
    assert adjusted_rand_score(np.isnan(ours.lineages[late, 0]), truth.edge[late]) == 1
