"""How much each subset counts in advice."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...methods.shared.subsets import Subset

_ALIKE = 0.99
_THRESHOLDS = {
    "mads": "cell threshold",
    "gene_percent": "gene threshold",
    "mito_percent": "mitochondrial cut-off",
}


def are_alike(first: Subset, second: Subset) -> bool:
    """Whether two subsets share nearly all of their cells, and of their genes."""
    pairs = ((first.cells, second.cells), (first.genes, second.genes))
    return all(len(np.intersect1d(*pair)) >= _ALIKE * len(np.union1d(*pair)) for pair in pairs)


def subset_votes(subsets: Sequence[Subset], groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each subset's `vote`, and the `reason` if it has none. The most lenient comes first.

    `groups` marks the dataset's cells in each group that a subset must keep half of.
    """
    lenient, reasons = subsets[0], {}
    for subset in subsets:
        lost = [name for name, own in groups.items() if 2 * own[subset.cells].sum() < own.sum()]
        is_lenient = subset.mads == lenient.mads and not subset.mito_percent < lenient.mito_percent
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
    """Per varied threshold, the pairs of voting subsets that differ in it alone, and not barely."""
    settings = pd.DataFrame([[getattr(s, name) for name in _THRESHOLDS] for s in subsets]).fillna(0)
    differs = settings.to_numpy()[:, None] != settings.to_numpy()
    found = {}
    for index, axis in enumerate(_THRESHOLDS.values()):
        if len(pairs := np.argwhere(np.triu(differs[..., index] & (differs.sum(axis=2) == 1)))):
            found[axis] = {
                names
                for a, b in ((subsets[i], subsets[j]) for i, j in pairs)
                if all(
                    map(votes.get, names := frozenset(same_as.get(s.name, s.name) for s in (a, b)))
                )
                and not are_alike(a, b)
            }
    return found
