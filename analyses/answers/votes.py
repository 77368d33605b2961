"""How much each subset counts in advice."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from ...core.batches.design import FEWEST_CELLS
from ...methods.subset import Subset
from .interface import StudyResults
from .structure.answer import structure_of

# Convention: the Jaccard index of cells, and of genes, from which subsets count as one.
_ALIKE = 0.99


def votes_of(results: StudyResults) -> pd.DataFrame:
    """By the name of each distinct subset: its `vote`, and the `reason` if it has none."""
    plan = results.plan
    groups = {
        f"{str(name)!r} ({column})": annotation.labels == label
        for column in ("time", "batch", "clusters", "root")
        if (annotation := getattr(plan.dataset, column))
        for label, name in enumerate(annotation.names)
        if column != "batch" or np.count_nonzero(annotation.labels == label) >= FEWEST_CELLS
    }
    labels = np.full(plan.dataset.counts.n_cells, -1)
    labels[plan.subsets[0].cells] = results.shared(structure_of).preliminary
    groups |= {f"preliminary cluster {n}": labels == n for n in range(labels.max() + 1)}
    return subset_votes([each.whole for each in plan.distinct_subsets], groups).set_index("subset")


def are_alike(first: Subset, second: Subset) -> bool:
    """Whether two subsets share nearly all of their cells, and of their genes."""

    def share_most(one: np.ndarray, other: np.ndarray) -> bool:
        n_both = np.count_nonzero(np.isin(one, other))
        return bool(n_both >= _ALIKE * (len(one) + len(other) - n_both))

    return share_most(first.cells, second.cells) and share_most(first.genes, second.genes)


def subset_votes(subsets: Sequence[Subset], groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each subset's `vote`, and the `reason` if it has none. The most lenient comes first.

    `groups` marks the dataset's cells in each group that a subset must keep half of.
    """
    lenient, reasons = subsets[0], {}
    for subset in subsets:
        lost = [name for name, own in groups.items() if 2 * own[subset.cells].sum() < own.sum()]
        is_lenient = subset.cell_filters == lenient.cell_filters
        reasons[subset.name] = "" if is_lenient or not lost else f"it loses over half of {lost[0]}"
    sharing: list[list[Subset]] = []
    for subset in (subset for subset in subsets if not reasons[subset.name]):
        if alike := next((group for group in sharing if are_alike(group[0], subset)), None):
            alike.append(subset)
        else:
            sharing.append([subset])
    votes = {subset.name: 1 / len(group) for group in sharing for subset in group}
    rows = [(name, votes.get(name, 0.0), reason) for name, reason in reasons.items()]
    return pd.DataFrame(rows, columns=["subset", "vote", "reason"])


def threshold_pairs(
    subsets: Sequence[Subset], same_as: Mapping[str, str], votes: Mapping[str, float]
) -> dict[str, set[frozenset[str]]]:
    """Per varied filter, the pairs of voting subsets that differ in it alone, and not barely."""
    found: dict[str, set[frozenset[str]]] = {axis: set() for axis in subsets[0].filters}
    varied = set()
    for first, second in combinations(subsets, 2):
        theirs = second.filters
        differing = [axis for axis, choice in first.filters.items() if choice != theirs[axis]]
        if len(differing) == 1:
            varied.update(differing)
            names = frozenset(same_as.get(each.name, each.name) for each in (first, second))
            if all(map(votes.get, names)) and not are_alike(first, second):
                found[differing[0]].add(names)
    return {axis: pairs for axis, pairs in found.items() if axis in varied}
