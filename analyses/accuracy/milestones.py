"""A trajectory as the metrics see it: only its tips and forks, with cells in between."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import scipy

from ...core.trajectory import Trajectory

_AT_MILESTONE = 1 - 1e-6


@dataclass(frozen=True)
class Milestones:
    """Edges between milestones numbered from 0. Each cell has an `edge`, and a `position` on it
    from 0 to 1 that is NaN if the cell is not placed."""

    edges: np.ndarray
    lengths: np.ndarray
    edge: np.ndarray
    position: np.ndarray

    @classmethod
    def of(cls, trajectory: Trajectory) -> Milestones:
        """Merge away edges of no length, and the nodes that a path only passes through."""
        edges, lengths, edge, offset = _contracted(trajectory)
        chains = _chains(edges)
        chain_of, reverse = np.empty((2, len(edges)), dtype=int)
        before, ends = np.empty(len(edges)), []
        for index, chain in enumerate(chains):
            own, sides = np.divmod(chain, 2)
            chain_of[own], reverse[own] = index, sides
            before[own] = lengths[own].cumsum() - lengths[own]
            ends.append((edges[own[0], sides[0]], edges[own[-1], 1 - sides[-1]]))
        totals = np.bincount(chain_of, lengths)
        along = before[edge] + np.where(reverse[edge], lengths[edge] - offset, offset)
        position = along / np.where(totals > 0, totals, 1)[chain_of[edge]]
        numbered = np.unique(ends, return_inverse=True)[1].reshape(-1, 2)
        network = cls(numbered, totals, chain_of[edge], np.clip(position, 0, 1))
        loops = np.flatnonzero(numbered[:, 0] == numbered[:, 1]).tolist()
        return reduce(cls._as_triangle, loops, network)

    def _as_triangle(self, loop: int) -> Milestones:
        """With two more milestones on a loop, whose cells would otherwise all have one place."""
        corners = [self.edges[loop, 0], self.edges.max() + 1, self.edges.max() + 2]
        sides = np.array([loop, len(self.edges), len(self.edges) + 1])
        edges, lengths = np.pad(self.edges, ((0, 2), (0, 0))), np.pad(self.lengths, (0, 2))
        edges[sides], lengths[sides] = (
            np.column_stack([corners, np.roll(corners, -1)]),
            lengths[loop] / 3,
        )
        side = np.minimum(np.nan_to_num(3 * self.position).astype(int), 2)
        on_loop = self.edge == loop
        position = np.where(on_loop, 3 * self.position - side, self.position)
        return Milestones(edges, lengths, np.where(on_loop, sides[side], self.edge), position)

    @property
    def placed(self) -> np.ndarray:
        return ~np.isnan(self.position)

    def take(self, cells: np.ndarray) -> Milestones:
        """The same network with only these cells."""
        return replace(self, edge=self.edge[cells], position=self.position[cells])

    def shares(self) -> np.ndarray:
        """Cells × milestones. A placed cell's row sums to 1, and any other's to 0."""
        shares, cells = (
            np.zeros((len(self.edge), self.edges.max() + 1)),
            np.flatnonzero(self.placed),
        )
        first, second = self.edges[self.edge[cells]].T
        shares[cells, first] = 1 - self.position[cells]
        shares[cells, second] = self.position[cells]
        return shares

    def nearest(self) -> np.ndarray:
        """Each cell's milestone of largest share; −1 if it is not placed."""
        return np.where(self.placed, self.edges[self.edge, (self.position > 0.5).astype(int)], -1)

    def branches(self) -> np.ndarray:
        """Each cell's edge; −1 if it is not placed."""
        return np.where(self.placed, self.edge, -1)

    def waypoints(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """About `count` cells, drawn from each edge and each milestone by its share of cells."""
        at_milestone = np.maximum(self.position, 1 - self.position) > _AT_MILESTONE
        strata = np.where(at_milestone, len(self.edges) + self.nearest(), self.branches())
        groups = (np.flatnonzero(strata == stratum) for stratum in np.unique(strata[self.placed]))
        drawn = [rng.permutation(g)[: -(-count * len(g) // self.placed.sum())] for g in groups]
        return np.concatenate([np.empty(0, dtype=int), *drawn])


def _contracted(trajectory: Trajectory) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Edges, lengths, and each cell's edge and offset, without the edges of no length."""
    edges, lengths, edge = trajectory.edges, trajectory.lengths, trajectory.edge
    n, empty = edges.max() + 1, lengths <= 0
    graph = scipy.sparse.csr_array((np.ones(empty.sum()), tuple(edges[empty].T)), shape=(n, n))
    merged = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][edges]
    # An edge that is all there is of its part must stay.
    empty &= np.isin(merged[:, 0], merged[~empty])
    if empty.any():
        edges, lengths = merged[~empty], lengths[~empty]
        slot_of_node = np.zeros(n, dtype=int)
        slot_of_node[edges.ravel()] = np.arange(edges.size)
        beside, side = np.divmod(slot_of_node[merged[edge, 0]], 2)
        offset = trajectory.offset + np.where(empty[edge], side * lengths[beside], 0)
        return edges, lengths, np.where(empty[edge], beside, (~empty).cumsum()[edge] - 1), offset
    return edges, lengths, edge, trajectory.offset


def _chains(edges: np.ndarray) -> list[list[int]]:
    """Runs of edges between tips and forks, as the slots in `edges.ravel()` that enter each."""
    nodes = edges.ravel().tolist()
    slots_at: dict[int, list[int]] = {}
    for slot, node in enumerate(nodes):
        slots_at.setdefault(node, []).append(slot)
    chains, walked = [], set()
    # Pass-through nodes come last, so one starts a chain only in a closed loop.
    for slot in sorted(range(len(nodes)), key=lambda slot: len(slots_at[nodes[slot]]) == 2):
        chain = []
        while slot // 2 not in walked:
            walked.add(slot // 2)
            chain.append(slot)
            onward = slots_at[nodes[slot ^ 1]]
            slot = sum(onward) - (slot ^ 1) if len(onward) == 2 else slot
        chains += [chain] if chain else []
    return chains
