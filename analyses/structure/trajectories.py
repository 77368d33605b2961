"""A part that is a trajectory, with the ends that the views agree on."""

from dataclasses import dataclass

import numpy as np

from .geodesics import Geodesics, Tip, smoothed
from .skeleton import cluster_means
from .views import View

CLOUD, LINE, TREE, LOOP = "cloud", "line", "tree", "loop"
REACH = 0.045  # Tuned: the share of the longest path from which a branch counts.
_SHRUNK_REACH = 0.035  # Tuned: the same. Shrinking draws a tip in.
_FEWEST_CELLS = 0.025  # Tuned: the share of cells from which it does.
_SUPPORTED, _CLOSED = 0.6, 0.7  # Tuned: a broad line has a wing, or a hole, in half of the views.
_BLURRING, _ROUND = 0.06, 0.7  # Tuned: shares of the cells, and of their variance.
_N_SECTORS = 12  # Convention.
_MOST_ENDS = 16  # Budget.
_CYCLING = 1.2  # Tuned: standard deviations above the mean score.
_NEAR = 0.7  # Convention: a share of the way to the next end.


@dataclass(frozen=True)
class Course:
    """The `cells` of a part, as positions in the sample, and their coordinates.

    `ends` are candidates, as positions among those cells. `seen` is views × ends: whether the view
    has it. `between` is views × ends × ends of distances. A `cycling` end is one of dividing cells.
    A loop has each cell's angle from 0 to 1, and how far the views move that as its doubt.
    Only a thread is `shrunk`: its width is noise, whereas a broad part would grow false arms.
    """

    cells: np.ndarray
    points: np.ndarray
    ends: np.ndarray
    seen: np.ndarray
    between: np.ndarray
    cycling: np.ndarray
    angles: np.ndarray
    doubts: np.ndarray
    shrunk: np.ndarray

    @classmethod
    def of(
        cls,
        pooled: View,
        views: list[View],
        cells: np.ndarray,
        cycle: np.ndarray,
        *,
        is_thread: bool,
    ) -> Course:
        """`cycle` has these cells' cell-cycle scores."""
        spaces = [view.signal(cells) for view in (pooled, *views)]
        graph, *others = (Geodesics(points, shrunk=is_thread) for points in spaces)
        reach = _SHRUNK_REACH if is_thread else REACH
        tips = _sizeable(graph, reach / 2)[:_MOST_ENDS]
        ends = np.array([tip.cell for tip in tips])
        if len(ends) < 2:
            ends = np.append(ends, graph.from_cells(int(ends[0])).argmax())
        distances = graph.from_cells(ends)
        seen = np.array([_has(other, distances, ends, reach) for other in others])
        between = np.array([other.from_cells(ends)[:, ends] / other.length for other in others])
        cycling = _is_mitosis(distances, cycle)
        loop = _loop(list(map(_angles, [graph, *others], spaces, strict=True)))
        return cls(cells, spaces[0], ends, seen, between, cycling, *loop, np.array(is_thread))

    def geodesics(self) -> Geodesics:
        return Geodesics(self.points, shrunk=bool(self.shrunk))

    @property
    def is_loop(self) -> bool:
        return bool(self.angles.size)

    def chosen(self, support: np.ndarray) -> np.ndarray:
        """The ends with enough support, and two at least.

        A branch of dividing cells is a side trip through mitosis, and no lineage.
        """
        strength = support - self.cycling
        order = np.argsort(-strength, kind="stable")
        return np.sort(order[: max(2, np.count_nonzero(strength >= _SUPPORTED))])

    @property
    def n_lineages(self) -> int:
        """By the views alone, and from one of its ends."""
        return 1 if self.is_loop else len(self.chosen(self.seen.mean(axis=0))) - 1

    @property
    def lineages_by_view(self) -> list[int]:
        return [1 if self.is_loop else len(self.chosen(1.0 * row)) - 1 for row in self.seen]


def shape_of(n_lineages: int, *, is_loop: bool) -> str:
    return LOOP if is_loop else (CLOUD, LINE, TREE)[min(n_lineages, 2)]


def _sizeable(graph: Geodesics, reach: float) -> list[Tip]:
    return [tip for tip in graph.tips if tip.reach >= reach and tip.share >= _FEWEST_CELLS]


def _has(other: Geodesics, distances: np.ndarray, ends: np.ndarray, reach: float) -> np.ndarray:
    """Which of the ends another graph has a tip near to."""
    to_next = np.partition(distances[:, ends], 1, axis=1)[:, 1]
    found = np.zeros(len(ends), dtype=bool)
    for tip in _sizeable(other, reach):
        to_tip = np.median(distances[:, tip.cells], axis=1)
        end = to_tip.argmin()
        found[end] |= to_tip[end] < _NEAR * to_next[end]
    return found


def _is_mitosis(distances: np.ndarray, cycle: np.ndarray) -> np.ndarray:
    """Per end, whether its cells divide and those on the way to it do not, unlike a fate's."""
    nearest = ((cycle - cycle.mean()) / (cycle.std() or 1))[np.argsort(distances, kind="stable")]
    outer, way = (
        nearest[:, : max(5, len(cycle) // 50)],
        nearest[:, len(cycle) // 8 : len(cycle) // 4],
    )
    return (np.median(outer, axis=1) > _CYCLING) & (np.median(way, axis=1) < _CYCLING / 4)


def _angles(graph: Geodesics, points: np.ndarray) -> np.ndarray | None:
    """Noisy cells can fill a hole. So a blurred one counts too, if the way round fits the cells."""
    if graph.angles is not None:
        return graph.angles
    if (angles := Geodesics(smoothed(points, _BLURRING)).angles) is None:
        return None
    sectors = np.unique((angles * _N_SECTORS).astype(int), return_inverse=True)[1]
    fitted = cluster_means(points, sectors)[sectors]
    return angles if fitted.var(axis=0).sum() >= _ROUND * points.var(axis=0).sum() else None


def _loop(by_view: list[np.ndarray | None]) -> tuple[np.ndarray, np.ndarray]:
    """The angles and their doubts, which are empty unless most of the views close."""
    closed = [angles for angles in by_view if angles is not None]
    if len(closed) <= max(_CLOSED * len(by_view), 1):
        return np.empty(0), np.empty(0)
    angles, *theirs = closed
    moves = []
    for other in theirs:
        turns = (np.exp(2j * np.pi * (angles - way * other)) for way in (1, -1))
        turn = max(turns, key=lambda each: abs(each.mean()))
        moves.append(np.abs(np.angle(turn / turn.mean())) / (2 * np.pi))
    return angles, np.mean(moves, axis=0)
