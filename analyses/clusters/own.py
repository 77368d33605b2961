"""What each of a user's own clusters is, beside the consensus."""

import numpy as np

from ..partitions import overlaps
from .artefacts import DOUBLETS, POOR, Profiles
from .evidence import Splits
from .hierarchy import Hierarchy
from .partitions import FEWEST_CELLS, Partitions

HOLDS, HIDES, MIXED, ONE_BATCH, TINY = "holds", "hides", "mixed", "one batch", "too small"
CUT, NOISE = "cut", "noise"  # It is part of another, from which other genes do or do not tell it.
_HIDDEN_PART = 0.25  # Convention: a share of the user's cluster.
_PURE = 0.6  # Convention: the same.
_NEARLY_WHOLE = 0.8  # Convention: a share of a consensus cluster.
_ONE_BATCH = 0.75  # Convention: the way from a batch's share of the population to all cells.


def judge_clusters(
    own: np.ndarray,
    hierarchy: Hierarchy,
    partitions: Partitions,
    splits: Splits,
    doublet: np.ndarray,
) -> list[tuple[str, list[int]]]:
    """For each label, which must all have cells: its finding, and the clusters that this concerns.

    Those are consensus clusters for `hides` and `mixed`, and else the user's own.
    """
    # Cuts through a continuum are arbitrary, so nobody's cluster hides two of them.
    level = hierarchy.populations if hierarchy.is_continuum else hierarchy.clusters
    table, together = overlaps(own, level), partitions.tally(own).together()
    sizes, homes = table.sum(axis=1), table.argmax(axis=1)
    artefacts = _artefacts(own, hierarchy, Profiles(own, splits.data, doublet))
    is_sound = ~np.isin(np.arange(len(sizes)), list(artefacts)) & (sizes >= FEWEST_CELLS)
    of_level, by_cluster = (
        table / np.maximum(table.sum(axis=0), 1),
        overlaps(own, hierarchy.clusters),
    )

    def judge(label: int) -> tuple[str, list[int]]:
        if not is_sound[label]:
            return artefacts.get(label, TINY), []
        row, cells = table[label], own == label
        is_held = (of_level[label] > 0.5) | (row >= _HIDDEN_PART * sizes[label])
        held = np.flatnonzero(is_held & (row >= FEWEST_CELLS))
        if len(held) > 1:
            inside = (np.bincount(hierarchy.clusters[cells & (level == each)]) for each in held)
            return HIDES, sorted(int(counts.argmax()) for counts in inside)
        if row.max() < _PURE * sizes[label]:
            return MIXED, np.argsort(-by_cluster[label], kind="stable")[:2].tolist()
        kin = np.flatnonzero((homes == homes[label]) & is_sound & (np.arange(len(homes)) != label))
        if not len(kin) or of_level[label, homes[label]] >= _NEARLY_WHOLE:
            return HOLDS, []
        kin = kin[np.argsort(-together[label, kin], kind="stable")]
        if (batch := _sole_batch(cells, level == homes[label], splits)) is not None:
            elsewhere = (each for each in kin if np.mean(batch[own == each]) < 0.5)
            if (other := next(elsewhere, None)) is not None:
                return ONE_BATCH, [int(other)]
        other = kin[0]
        first, second = (np.flatnonzero(own == each) for each in sorted((label, other)))
        split = splits.of(first, second, 1 - together[label, other])
        if split.is_gap or (split.is_supported and not hierarchy.is_continuum):
            return HOLDS, []
        return CUT if split.is_reproduced else NOISE, [int(other)]

    return list(map(judge, range(len(sizes))))


def _artefacts(labels: np.ndarray, hierarchy: Hierarchy, profiles: Profiles) -> dict[int, str]:
    found = dict.fromkeys(profiles.poor(), POOR)
    for label in profiles.suspected_doublets():
        if profiles.is_mixture(label, np.where(labels == label, -1, hierarchy.clusters)):
            found[label] = DOUBLETS
    for flag in (POOR, DOUBLETS):
        counts = overlaps(labels, 1 * (hierarchy.cell_flags == flag), 2)
        found |= dict.fromkeys(np.flatnonzero(counts[:, 1] > counts[:, 0]).tolist(), flag)
    return found


def _sole_batch(cells: np.ndarray, population: np.ndarray, splits: Splits) -> np.ndarray | None:
    """Which cells are in the batch that has nearly all of these, but not of their population."""
    if not (batch := splits.data.batch):
        return None
    largest = np.bincount(batch.labels[cells] + 1).argmax() - 1
    share, usual = (np.mean(batch.labels[own] == largest) for own in (cells, population))
    is_sole = largest >= 0 and usual < _NEARLY_WHOLE and share - usual >= _ONE_BATCH * (1 - usual)
    return batch.labels == largest if is_sole else None
