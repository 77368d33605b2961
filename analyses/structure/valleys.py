"""Dense groups that a few cells in between keep from being parts of their own."""

import numpy as np
import scipy

from ...core.numerics.edges import edge_lengths, nearest_on_edges
from .skeleton import Skeleton

_CELLS_PER_NODE, _MOST_NODES, _N_STEPS = 20, 60, 6  # Budget.
_DEEP = 0.2  # Tuned: the density in a valley, over that of the lower peak.
_LEAST_SHARE = 0.04  # Convention: of the cells, beyond a valley.


def dense_groups(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Label the stretches between deep valleys of density, along a tree through all the points."""
    n_nodes = int(np.clip(len(points) // _CELLS_PER_NODE, 2, _MOST_NODES))
    skeleton = Skeleton.of(points, n_nodes, rng, n_starts=1)
    nodes, edges = skeleton.centres, skeleton.edges
    if not len(edges):
        return skeleton.labels
    starts, steps = nodes[edges[:, 0]], nodes[edges[:, 1]] - nodes[edges[:, 0]]
    inner = starts[:, None] + np.arange(1, _N_STEPS)[:, None] / _N_STEPS * steps[:, None]
    places = np.vstack([nodes, *inner])
    numbers = len(nodes) + np.arange(len(places) - len(nodes)).reshape(len(edges), -1)
    chains = np.column_stack([edges[:, 0], numbers, edges[:, 1]])
    edge, along = nearest_on_edges(points, nodes, edges)
    distances = scipy.spatial.distance.cdist(places, starts[edge] + along[:, None] * steps[edge])
    density = 1.0 + (distances <= np.median(edge_lengths(nodes, edges))).sum(axis=1)

    at = chains[edge, np.rint(along * _N_STEPS).astype(int)]
    group, peak = np.arange(len(places)), density.copy()
    shares = np.bincount(at, minlength=len(places)) / len(points)
    links = np.column_stack([chains[:, :-1].ravel(), chains[:, 1:].ravel()])
    for link in links[np.argsort(-density[links].min(axis=1), kind="stable")]:
        first, second = pair = group[link]
        if density[link].min() > _DEEP * peak[pair].min() or shares[pair].min() < _LEAST_SHARE:
            peak[first], shares[first] = peak[pair].max(), shares[pair].sum()
            group[group == second] = first
    return np.unique(group[at], return_inverse=True)[1]
