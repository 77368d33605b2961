"""Giving a network the pseudotime that runs from a user's root."""

from dataclasses import replace

import numpy as np

from ...core.trajectory import Trajectory
from ...core.values import Root


def rooted(network: Trajectory, root: Root | None) -> Trajectory:
    """From the node nearest to the root's cells. Other parts keep the pseudotime that they have."""
    if root is None:
        return network
    nodes = np.unique(network.edges)
    distances = network.distances_from(nodes)
    own = distances[np.median(distances[:, root.positions], axis=1).argmin()]
    return replace(network, pseudotime=np.where(np.isfinite(own), own, network.pseudotime))
