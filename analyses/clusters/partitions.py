"""Many clusterings of the same cells, and what they keep together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ..partitions import overlaps

FEWEST_CELLS = 8  # Convention: below this, not even an empty gap is significant.
_TOGETHER = 0.7  # Tuned: the share of votes from which cells form one piece.
_MAX_LANDMARKS = 2000  # Budget.
_BLOCK_ENTRIES = 5_000_000


@dataclass(frozen=True)
class Tally:
    """Groups × clusters of all partitions, and groups × partitions: cells, by the root of the vote.

    Both add up when groups merge.
    """

    placed: np.ndarray
    present: np.ndarray

    def together(self) -> np.ndarray:
        """How often a cell of one group shares a cluster with one of another, where both are."""
        return self.placed @ self.placed.T / np.maximum(self.present @ self.present.T, 1e-30)

    def merged(self, into: np.ndarray) -> Tally:
        sums = indicator(into)
        return Tally(sums @ self.placed, sums @ self.present)


@dataclass(frozen=True)
class Partitions:
    """Partitions × cells of labels, with −1 for a cell that one lacks, and each one's vote."""

    labels: np.ndarray
    votes: np.ndarray

    def take(self, chosen: np.ndarray) -> Partitions:
        return Partitions(self.labels[chosen], self.votes[chosen])

    def tally(self, groups: np.ndarray) -> Tally:
        """For groups of cells, which are labelled from 0. Cells labelled −1 are in none."""
        cells = np.flatnonzero(groups >= 0)
        groups, roots = groups[cells], np.sqrt(self.votes, dtype=np.float32)
        tables = [
            root * overlaps(groups, each[cells], width).astype(np.float32)
            for each, root, width in zip(self.labels, roots, self._widths, strict=True)
        ]
        return Tally(np.hstack(tables), np.column_stack([t.sum(axis=1) for t in tables]))

    def pieces(self) -> np.ndarray:
        """Each cell's smallest group that most votes keep together, or −1 if it has no vote."""
        seeds, landmarks = np.full(self.labels.shape[1], -1), self._landmarks()
        seeds[landmarks] = np.arange(len(landmarks))
        seeds[landmarks] = _smallest_branches(1 - self.tally(seeds).together())
        tally, found = self.tally(seeds), np.full(len(seeds), -1)
        n_blocks = 1 + self.labels.size // _BLOCK_ENTRIES
        for cells in np.array_split(np.arange(len(seeds)), n_blocks):
            labels, roots = self.labels[:, cells].T, np.sqrt(self.votes, dtype=np.float32)
            present = (labels >= 0) * roots
            columns = np.maximum(labels, 0) + np.cumsum(self._widths) - self._widths
            placed = scipy.sparse.csr_array(
                (present.ravel(), columns.ravel(), np.arange(len(cells) + 1) * len(roots)),
                shape=(len(cells), self._widths.sum()),
            )
            together = placed @ tally.placed.T / np.maximum(present @ tally.present.T, 1e-30)
            found[cells] = np.where(together.any(axis=1), together.argmax(axis=1), -1)
        return found

    @cached_property
    def _widths(self) -> np.ndarray:
        return np.maximum(self.labels.max(axis=1), 0) + 1

    def _landmarks(self) -> np.ndarray:
        """A sample in which small clusters count as much as large ones."""
        weights = np.zeros(self.labels.shape[1])
        for each, vote in zip(self.labels, self.votes, strict=True):
            weights += (
                vote * (each >= 0) / np.maximum(np.bincount(each + 1), FEWEST_CELLS)[each + 1]
            )
        cells = np.flatnonzero(weights)
        keys = np.random.default_rng(0).exponential(size=len(cells)) / weights[cells]
        return cells[np.argsort(keys)[:_MAX_LANDMARKS]]


def indicator(labels: np.ndarray) -> scipy.sparse.csr_array:
    """Labels × positions, with a 1 where the position has the label."""
    known = np.flatnonzero(labels >= 0)
    entries = np.ones(len(known), dtype=np.float32), (labels[known], known)
    return scipy.sparse.csr_array(entries, shape=(labels.max() + 1, len(labels)))


def _smallest_branches(apart: np.ndarray) -> np.ndarray:
    """Label the tips of the average-linkage tree, in which twigs of a few cells are no branches."""
    n = len(apart)
    if n < 2:
        return np.zeros(n, dtype=int)
    tree = scipy.cluster.hierarchy.linkage(apart[np.triu_indices(n, 1)].clip(0), "average")
    # Per node: its cells, until it has forked.
    members: list[list[int] | None] = [[cell] for cell in range(n)]
    tips: list[list[int]] = []
    for left, right, height, _ in tree:
        sides = members[int(left)], members[int(right)]
        large = [side for side in sides if side is None or len(side) >= FEWEST_CELLS]
        if None in sides or (len(large) == 2 and height > 1 - _TOGETHER):
            tips += filter(None, large)
            members.append(None)
        else:
            members.append([cell for side in sides for cell in side or ()])
    labels = np.full(n, -1 if tips else 0)
    for label, cells in enumerate(tips):
        labels[cells] = label
    return labels
