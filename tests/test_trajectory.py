"""The trajectory type, on networks whose distances are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from scsteady.methods import Trajectory

from helpers import names


def all_distances(trajectory):
    n = trajectory.n_cells
    return trajectory.geodesic(*np.divmod(np.arange(n * n), n)).reshape(n, n)


def test_a_line_and_its_unplaced_cells():
    time = np.array([3.0, 1.0, np.nan, 7.0])
    line = Trajectory.line(time, cells=names(4))
    assert_allclose(all_distances(line), np.abs(time[:, None] - time))
    assert_allclose(line.pseudotime_from(np.array([3])), 7 - time)
    assert_allclose(line.pseudotime_from(np.array([1, 2])), time - 1)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_lineages_fork_where_their_shared_cells_end(order):
    # The trunk ends at 2. Lineages 0 and 1 go on together until 4.
    time = np.array([0, 1, 2, 3, 4, 6, 7, 5.0])
    weights = np.array([[1, 1, 1]] * 3 + [[1, 1, 0]] * 2 + np.eye(3).tolist())[:, order]
    tree = Trajectory.from_lineages(np.tile(time[:, None], 3), weights, cells=names(8))
    distances = all_distances(tree)
    assert_allclose(distances[0], time)
    assert_allclose([distances[5, 6], distances[5, 7], distances[3, 7]], [2 + 3, 4 + 3, 1 + 3])


@given(st.integers(0, 2**32).map(np.random.default_rng), st.integers(1, 5))
def test_any_lineages_give_a_tree_whose_depth_is_pseudotime(rng, n_lineages):
    weights = rng.random((30, n_lineages)) * (rng.random((30, n_lineages)) < 0.6)
    weights[0] = 1
    time = rng.random((30, n_lineages))
    time[0] = 0
    tree = Trajectory.from_lineages(time, weights, cells=names(30))
    assert_allclose(all_distances(tree)[0], tree.pseudotime, atol=1e-12)
    assert (tree.lengths >= 0).all()


@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_a_trees_distances_are_its_shortest_paths(rng):
    edges = np.array([(rng.integers(child), child) for child in range(1, 12)])
    lengths, node = rng.random(11) * (rng.random(11) < 0.9), rng.integers(12, size=20)
    between = shortest_path(csr_array((lengths, tuple(edges.T)), (12, 12)), directed=False)
    tree = Trajectory.tree(edges, lengths, node, cells=names(20))
    assert_allclose(all_distances(tree), between[np.ix_(node, node)], atol=1e-12)


@pytest.mark.parametrize("time", [[np.nan, np.nan], [0, np.inf]])
def test_a_trajectory_must_place_some_cell(time):
    with pytest.raises(ValueError, match="infinite, or NaN for every cell"):
        Trajectory.line(time, cells=names(2))
