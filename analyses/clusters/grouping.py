"""Merging the pipelines' pieces until every split that is left has its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ...core.numerics.neighbors import group_means
from .evidence import Split, Splits
from .partitions import Partitions, Tally

_N_NEIGHBORS = 3  # Budget: the groups that each is held against, by votes and by distance.


@dataclass(frozen=True)
class Grouping:
    """Groups of cells, labelled from 0. Cells labelled −1 take no part."""

    labels: np.ndarray
    tally: Tally
    splits: Splits

    @classmethod
    def of(cls, labels: np.ndarray, partitions: Partitions, splits: Splits) -> Grouping:
        return cls(labels, partitions.tally(labels), splits)

    def merged_until(self, holds: Callable[[Split], bool]) -> Grouping:
        """Join neighbours whose split does not hold, first those that most votes join."""
        grouping = self
        while pair := next(
            (p for p in grouping.neighbors() if not holds(grouping.split(*p))), None
        ):
            groups = np.arange(len(grouping.apart))
            into = np.unique(np.where(groups == pair[1], pair[0], groups), return_inverse=True)[1]
            labels = np.append(into, -1)[grouping.labels]
            grouping = Grouping(labels, grouping.tally.merged(into), self.splits)
        return grouping

    def connected(self, touch: Callable[[Split], bool]) -> np.ndarray:
        """Each cell's set of groups that touch, directly or by way of others."""
        links = np.zeros(self.apart.shape)
        for pair in self.neighbors():
            links[pair] = touch(self.split(*pair))
        parts = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
        return np.append(parts, -1)[self.labels]

    def split(self, first: int, second: int) -> Split:
        return self.splits.of(self._cells[first], self._cells[second], self.apart[first, second])

    def neighbors(self) -> list[tuple[int, int]]:
        pairs = {
            (min(group, other), max(group, other))
            for distances in (self.unlikeness, self._distances)
            for group, others in enumerate(np.argsort(distances)[:, : _N_NEIGHBORS + 1].tolist())
            for other in others
            if other != group
        }
        return sorted(pairs, key=lambda pair: (self.unlikeness[pair], pair))

    @cached_property
    def apart(self) -> np.ndarray:
        return np.clip(1 - self.tally.together(), 0, 1)

    @cached_property
    def unlikeness(self) -> np.ndarray:
        """`apart`, with distance deciding among groups that next to no vote joins."""
        return self.apart + 0.05 * self._distances / (self._distances.max() or 1)

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.labels == label) for label in range(len(self.apart))]

    @cached_property
    def _distances(self) -> np.ndarray:
        known = self.labels >= 0
        centres = group_means(self.splits.space.points[known], self.labels[known])
        return scipy.spatial.distance.cdist(centres, centres)
