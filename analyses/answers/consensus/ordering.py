"""The consensus pseudotime, along one line or along each lineage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from string import ascii_uppercase

import numpy as np

from ....core.numerics.ranks import average_ranks, unit_interval, unit_rows
from ....core.trajectory import Trajectory
from ....shaper.consensus import displacement
from .members import Cells, Member

_SHARPNESS = 4  # Tuned: the power of a pipeline's correlation with the guide.
_EARLIEST = 0.1  # Convention: the share of cells that marks the start.
_NEAR_A_TIP = 0.25  # Convention: a share of the tree's longest path.
_UNRELATED = 1 / 3  # Derived: the mean displacement between two unrelated orders.


@dataclass(frozen=True)
class OrderingConsensus:
    """The trajectory, each cell's confidence from 0 to 1, and cells × lineages membership."""

    trajectory: Trajectory
    confidence: np.ndarray
    on: np.ndarray

    @property
    def lineages(self) -> dict[str, np.ndarray]:
        """Each lineage's cells, by its letter."""
        return dict(zip(ascii_uppercase, self.on.T, strict=False))

    @property
    def lineage_names(self) -> np.ndarray:
        """Each cell's lineages, such as `A` or `A+B`."""
        patterns, pattern = np.unique(self.on, axis=0, return_inverse=True)
        names = ["+".join(compress(ascii_uppercase, own)) for own in patterns]
        return np.array(names)[pattern.ravel()]


def earliest(pseudotime: np.ndarray) -> np.ndarray:
    """The positions of the first tenth of the cells."""
    return np.flatnonzero(pseudotime <= np.quantile(pseudotime, _EARLIEST))


def ordering_from(member: Member, early: np.ndarray, cells: Cells) -> np.ndarray:
    """A result's pseudotime for all cells, from the end that is nearest to the `early` ones."""
    assert isinstance(member.result, Trajectory)
    own_early = np.flatnonzero(np.isin(member.rows, early))
    return cells.filled(member.result.pseudotime_from(own_early), member.rows)


def ordering_consensus(
    members: Sequence[Member],
    cells: Cells,
    *,
    guide: np.ndarray,
    tree: Trajectory | None,
    start: np.ndarray | None,
    start_is_root: bool,
    depth: np.ndarray,
) -> OrderingConsensus:
    """Average the members, weighted by their votes and by how well they follow a guide.

    The guide is the given ordering, or if `tree` has several lineages from the `start` cells, the
    distance along that tree.
    """
    on = np.ones((len(guide), 1), dtype=bool)
    if tree is not None:
        distance, branched = _lineages(
            tree, earliest(guide) if start is None else start, start_is_root
        )
        if branched.shape[1] > 1:
            guide, on = distance, branched
    early, votes = earliest(guide), np.array([member.vote for member in members])
    orderings = np.array([ordering_from(m, early, cells) for m in members], dtype=np.float32)
    times, doubts = np.zeros((2, *on.shape))
    for lineage, own in enumerate(on.T):
        standard = unit_rows(orderings.compress(own, axis=1))
        agreement = standard @ unit_rows(guide[own][None])[0]
        standard *= np.where(agreement < 0, -1, 1)[:, None]
        weights = votes * (np.abs(agreement) ** _SHARPNESS + 1e-12)
        mean = weights @ standard
        doubts[own, lineage] = displacement(standard, weights, mean, depth[own])
        # The tree's distances give lineages one unit, and so one pseudotime where they overlap.
        ranks = average_ranks(mean).astype(int) - 1
        times[own, lineage] = mean if on.shape[1] == 1 else np.sort(guide[own])[ranks]
    pseudotime, doubt = (values.sum(axis=1) / on.sum(axis=1) for values in (times, doubts))
    pseudotime = unit_interval(pseudotime)
    trajectory = Trajectory.line(pseudotime, cells=cells.names)
    if on.shape[1] > 1:
        trajectory = Trajectory.from_lineages(pseudotime[:, None] * on, 1.0 * on, cells=cells.names)
    return OrderingConsensus(trajectory, np.clip(1 - doubt / _UNRELATED, 0, 1), on)


def _lineages(
    tree: Trajectory, start: np.ndarray, may_be_inside: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's distance from the start, and cells × lineages membership, largest first."""
    nodes, degree = np.unique(tree.edges, return_counts=True)
    tips = np.flatnonzero(degree == 1)
    to_cells = tree.distances_from(nodes)
    between = tree.node_distances(nodes)
    root = np.searchsorted(nodes, tree.start_tip(start) or 0)
    nearest = np.median(to_cells[:, start], axis=1).argmin()
    if (
        may_be_inside
        and between[nearest, nodes[tips]].min() > _NEAR_A_TIP * between[tips][:, nodes].max()
    ):
        root = nearest
    # An edge is on the way to a tip if going by both of its ends is no detour.
    ways = [
        np.isclose(between[root] + between[tip], between[root, nodes[tip]])[tree.edges].all(axis=1)
        for tip in tips[tips != root]
    ]
    on = np.array(ways)[:, tree.edge].T
    on = on[:, on.any(axis=0)]
    return to_cells[root], on[:, np.argsort(-on.sum(axis=0), kind="stable")]
