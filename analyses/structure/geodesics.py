"""Distances along the cells of one part, its tips, and whether it closes on itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ...core.numerics.edges import edge_lengths
from ...core.numerics.neighbors import nearest_neighbors, neighbor_matrix
from ...core.numerics.spanning_tree import spanning_tree

_N_NEIGHBORS = 15  # Convention.
_LINKED = 1.5  # Tuned: times as many neighbours, of which the mutual ones are linked.
_SHRINKING = 0.03  # Tuned: a share of the cells.
_N_LANDMARKS = 40  # Budget.
_OUTERMOST, _OUTER_SHARE = 5, 0.01  # Convention: a tip is as far out as this many of its cells are.
_BAND, _EACH_SIDE = (0.3, 0.7), 0.25  # Convention: shares of the way round, and of those cells.


@dataclass(frozen=True)
class Tip:
    """An end, by its outermost `cells`.

    The `share` of all cells that lie apart on the way to it do so for a `reach`, as a share of the
    longest path.
    """

    cells: np.ndarray
    share: float
    reach: float

    @property
    def cell(self) -> int:
        return int(self.cells[len(self.cells) // 4])


def smoothed(points: np.ndarray, share: float) -> np.ndarray:
    """Each point moved to the mean of this share of all, the nearest ones."""
    k = min(max(3, int(share * len(points))), len(points))
    return points[nearest_neighbors(points, k)[0]].mean(axis=1, dtype=float)


class Geodesics:
    """A graph of cells, each moved to the mean of its neighbours so that noise is no shortcut.

    With `shrunk`, lengths are taken after further such moves, so that a noisy arm is not as wide
    as it is long. The links stay, since those of shrunk cells would fall apart into filaments.
    """

    def __init__(self, points: np.ndarray, *, shrunk: bool = False) -> None:
        k = int(np.clip(len(points) // 8, 3, _N_NEIGHBORS))
        before = nearest_neighbors(points, k)[0]
        self.points = points[before].mean(axis=1, dtype=float)
        after = nearest_neighbors(self.points, min(int(_LINKED * k), len(points)))[0]
        near, was_near = (neighbor_matrix(i, np.ones(i.shape)) for i in (after, before))
        # Smoothing pulls a thin path into clumps, and a part may have a short gap.
        links = (near.minimum(near.T) + was_near.minimum(was_near.T)).tocoo()
        edges = np.vstack([np.column_stack(links.coords), spanning_tree(self.points)])
        edges = np.unique(np.vstack([edges, edges[:, ::-1]]) @ [len(points), 1])
        edges = np.column_stack(np.divmod(edges, len(points)))
        places = smoothed(smoothed(self.points, _SHRINKING), _SHRINKING) if shrunk else self.points
        self._graph = scipy.sparse.csr_array((edge_lengths(places, edges), tuple(edges.T)))

    def from_cells(self, cells: np.ndarray | int) -> np.ndarray:
        """Distances from each of these cells to all."""
        return scipy.sparse.csgraph.dijkstra(self._graph, indices=cells)

    def medoid(self, cells: np.ndarray) -> int:
        """The first of the cells must be a fair sample of them."""
        return int(cells[self.from_cells(cells[:_N_LANDMARKS])[:, cells].mean(axis=0).argmin()])

    @cached_property
    def outward(self) -> np.ndarray:
        """Each cell's distance from the most central one."""
        return self.from_cells(self.medoid(np.arange(len(self.points))))

    @cached_property
    def length(self) -> float:
        """Of the longest path, without its last strays."""
        far = self.from_cells(int(self.outward.argmax())).argmax()
        return float(np.quantile(self.from_cells(int(far)), 0.99)) or 1.0

    @cached_property
    def tips(self) -> list[Tip]:
        """The peaks of `outward`, each with the cells above the pass that joins it to a higher one.

        The highest comes first, and the others by their reach.
        """
        height, links = self.outward, self._graph.tocoo()
        passes = np.minimum(height[links.row], height[links.col])
        ridge = scipy.sparse.csgraph.minimum_spanning_tree(
            scipy.sparse.csr_array((height.max() + 1 - passes, links.coords), links.shape)
        ).tocoo()
        n, fewest = len(height), max(_OUTERMOST, _OUTER_SHARE * len(height))
        group, members = np.arange(n), {cell: [cell] for cell in range(n)}
        # A group has a summit from when it is large enough to be no stray: its level and its cells.
        summits: dict[int, tuple[float, np.ndarray]] = {}
        found = []
        for edge in np.argsort(ridge.data, kind="stable"):
            ends = [ridge.row[edge], ridge.col[edge]]
            level = height[ends].min()
            small, large = sorted(group[ends].tolist(), key=lambda own: len(members[own]))
            if small in summits:
                lower, higher = sorted((small, large), key=lambda own: summits[own][0])
                top, cells = summits[lower]
                found.append(Tip(cells, len(members[lower]) / n, (top - level) / self.length))
                summits[large] = summits[higher]
                del summits[small]
            group[members[small]] = large
            members[large] += members.pop(small)
            if large not in summits and len(members[large]) >= min(fewest, n):
                own = np.array(members[large])
                summits[large] = level, own[np.argsort(-height[own], kind="stable")]
        ((_, highest),) = summits.values()
        return [Tip(highest, 1.0, 1.0), *sorted(found, key=lambda tip: -tip.reach)]

    @cached_property
    def angles(self) -> np.ndarray | None:
        """Each cell's way round from 0 to 1, if two ways lead from the centre to the far cells."""
        height = self.outward / np.quantile(self.outward, 0.99).clip(1e-30)
        band = np.flatnonzero((height > _BAND[0]) & (height < _BAND[1]))
        labels = scipy.sparse.csgraph.connected_components(self._graph[band][:, band])[1]
        ways = np.flatnonzero(np.bincount(labels) >= _EACH_SIDE * len(band))
        far = np.flatnonzero(height > _BAND[0])
        beyond = np.zeros(len(height), dtype=int)
        beyond[far] = scipy.sparse.csgraph.connected_components(self._graph[far][:, far])[1]
        if len(ways) != 2 or len({beyond[band[labels == way][0]] for way in ways}) > 1:
            return None
        left, right = (self.from_cells(self.medoid(band[labels == way])) for way in ways)
        across = left - right
        along = self.from_cells(self.tips[0].cell) - self.outward
        return np.arctan2(across / across.std(), along / along.std()) / (2 * np.pi) % 1
