"""Points beside a small graph of straight edges."""

import numpy as np

from ..trajectory import Trajectory


def nearest_on_edges(
    points: np.ndarray, nodes: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest edge of a small graph, and its place on it from 0 to 1."""
    starts, steps = nodes[edges[:, 0]], nodes[edges[:, 1]] - nodes[edges[:, 0]]
    lengths = np.maximum(np.einsum("ij,ij->i", steps, steps), 1e-30)
    dots = points @ steps.T - np.einsum("ij,ij->i", starts, steps)
    along = np.clip(dots / lengths, 0, 1)
    to_start = np.einsum("ij,ij->i", starts, starts) - 2 * points @ starts.T
    edge = (to_start + along * (along * lengths - 2 * dots)).argmin(axis=1)
    return edge, along[np.arange(len(points)), edge]


def offsets_from_edges(points: np.ndarray, nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The vectors to the points from their nearest places on the edges."""
    edge, along = nearest_on_edges(points, nodes, edges)
    starts, ends = nodes[edges[edge].T]
    return points - starts - along[:, None] * (ends - starts)


def edge_lengths(nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Never quite 0, which a sparse graph would take for no edge."""
    return np.maximum(np.linalg.norm(nodes[edges[:, 0]] - nodes[edges[:, 1]], axis=1), 1e-12)


def place_on_edges(
    points: np.ndarray, nodes: np.ndarray, edges: np.ndarray, cells: np.ndarray
) -> Trajectory:
    """The graph as a trajectory, with each cell at its nearest place."""
    edge, along = nearest_on_edges(points, nodes, edges)
    lengths = edge_lengths(nodes, edges)
    return Trajectory.network(edges, lengths, edge, along * lengths[edge], cells=cells)
