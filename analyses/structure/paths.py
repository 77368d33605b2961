"""Whether a tree describes the cells better than it would describe a diffuse cloud."""

import numpy as np

from ...core.numerics.edges import nearest_on_edges
from .halves import Halves
from .skeleton import Skeleton

N_AXES = 4  # Tuned.
_N_NODES = 7  # Tuned.
_N_CLOUDS = 6  # Budget.
_MOST_MISFIT, _STRAYING = 0.85, 2.8  # Tuned. The second binds under 350 cells.


def misfit_ratio(halves: Halves, rng: np.random.Generator) -> float:
    """The signal that a tree misses, relative to normal clouds with the same covariances.

    It is the worse of two figures. Logs bend a flat cloud into later axes, which flatters a tree
    there, and the first two axes alone can show a path where there is a sheet.
    """
    return max(_ratio(halves.take(n_axes=n), rng) for n in {2, max(2, min(N_AXES, halves.n_axes))})


def _ratio(halves: Halves, rng: np.random.Generator) -> float:
    both = np.hstack([halves.first, halves.second])
    shape, noise = np.linalg.qr(both, "r"), ((halves.first - halves.second) ** 2).sum() / 2
    clouds = []
    for _ in range(_N_CLOUDS):
        draws = rng.normal(size=both.shape)
        clouds.append(Halves(*np.hsplit(np.linalg.qr(draws - draws.mean(axis=0))[0] @ shape, 2)))
    ours, theirs = (
        np.mean([_misfit(*pair, rng) for each in group for pair in each.alternating(2)]) - noise
        for group in ([halves] * 3, clouds)
    )
    return float(max(ours, 0) / theirs) if theirs > 0 else 1.0


def path_threshold(n_cells: int) -> float:
    """The ratio below which cells are no cloud. A small cloud's ratio strays further from 1."""
    return min(_MOST_MISFIT, 1 - _STRAYING / np.sqrt(n_cells))


def _misfit(fitted: np.ndarray, held_out: np.ndarray, rng: np.random.Generator) -> float:
    """The sum of squares of `held_out` that positions on a tree through `fitted` leave."""
    skeleton = Skeleton.of(fitted, _N_NODES, rng, n_starts=2)
    edges, nodes = skeleton.edges, skeleton.centres.copy()
    ends = np.vstack([edges, edges[:, ::-1]])
    tips, inward = ends[np.bincount(edges.ravel())[ends[:, 0]] == 1].T
    nodes[tips] += nodes[tips] - nodes[inward]  # cells reach beyond a tip's centre
    edge, along = nearest_on_edges(fitted, nodes, edges)
    at_node = np.eye(len(nodes))[edges[edge]]
    design = at_node[:, 0] + along[:, None] * (at_node[:, 1] - at_node[:, 0])
    return float(((held_out - design @ np.linalg.lstsq(design, held_out)[0]) ** 2).sum())
