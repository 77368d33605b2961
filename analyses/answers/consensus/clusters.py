"""Consensus clusters: the hierarchy that the trusted clusterings and the data support."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ....core.trajectory import Trajectory
from ....core.values import Clusters
from ...clusters import matching
from ...clusters.artefacts import DOUBLETS
from ...clusters.evidence import Splits
from ...clusters.hierarchy import build_hierarchy
from ...clusters.markers import Markers
from ...clusters.partitions import Partitions
from ...sketch.placement import Placement
from .members import Member, most_lenient

_ENOUGH_TO_CUT = 20  # Convention: clusterings.


class ClusterConsensus:
    """`labels` are the clusters of the `hierarchy`: from 0, the largest first.

    The `deciding` partitions draw them, and all `partitions` say how steady they are. `everyone`
    has the cells that stand for those of the `placement`.
    """

    def __init__(
        self,
        members: Sequence[Member],
        splits: Splits,
        doublet: np.ndarray,
        placement: Placement,
        *,
        is_continuum: bool,
    ) -> None:
        self.members, self.splits, self.doublet = members, splits, doublet
        labels = np.array([self.spread(m.result, m.rows) for m in members])
        votes = np.array([member.vote for member in members])
        self.partitions = Partitions(labels, votes / votes.sum())
        self.deciding = self._of_first_subset() if is_continuum else self.partitions
        found = build_hierarchy(self.deciding, splits, doublet, is_continuum=is_continuum)
        self.everyone = placement.everyone(found.clusters, found.subclusters)
        self.hierarchy = found.by_size(self.everyone)
        self.labels = self.hierarchy.clusters

    def _of_first_subset(self) -> Partitions:
        """Nothing holds a cut in place, so it would move with each subset that a study adds."""
        is_first = np.array([member.subset == self.members[0].subset for member in self.members])
        if (n := int(is_first.sum())) < _ENOUGH_TO_CUT:
            return self.partitions
        return Partitions(self.partitions.labels[is_first], np.full(n, 1 / n))

    def spread(self, result: Clusters | Trajectory, rows: np.ndarray) -> np.ndarray:
        """A result's labels for all cells, from 0 without gaps, and −1 where it has none."""
        assert isinstance(result, Clusters)
        labels, known = np.full(len(self.doublet), -1, np.int32), (rows >= 0) & (result.labels >= 0)
        labels[rows[known]] = np.unique(result.labels[known], return_inverse=True)[1]
        return labels

    @cached_property
    def too_coarse(self) -> set[float]:
        """Resolutions below the usual one that mostly give fewer clusters than there are."""
        given = [member.resolution for member in self.members]
        usual = next((r for r, _ in Counter(given).most_common() if r is not None), 0)
        n_clusters = self.partitions.labels.max(axis=1) + 1
        return {
            low
            for low in set(given)
            if low is not None
            and low < usual
            and np.median(n_clusters[np.array(given) == low]) < self.hierarchy.n_clusters
        }

    @cached_property
    def fine_enough(self) -> Partitions:
        """The partitions that could show these clusters."""
        return self.partitions.take(self._is_fine_enough)

    @cached_property
    def confidence(self) -> np.ndarray:
        """Doublets belong to no one cluster, so they have none."""
        shares = matching.confidence(self.labels, self.fine_enough)
        return shares * (self.hierarchy.cell_flags != DOUBLETS)

    @cached_property
    def markers(self) -> Markers:
        return self.markers_of(self.labels)

    def markers_of(self, labels: np.ndarray) -> Markers:
        """Each pipeline counts once."""
        first = set(map(id, most_lenient(self.members)))
        is_first = np.array([id(member) in first for member in self.members])
        chosen = self.partitions.take(is_first & self._is_fine_enough)
        return Markers.of(self.splits.data, labels, chosen)

    @property
    def _is_fine_enough(self) -> np.ndarray:
        return np.array([member.resolution not in self.too_coarse for member in self.members])
