"""Groups that are doublets or poor cells, and not cell types.

A rare or small type can also have a high doublet score or few counts. But it has genes of its own.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from ...core.dataset import Dataset
from .partitions import indicator

DOUBLETS, POOR = "doublets", "poor cells"
_DOUBLET_SCORE = 0.15  # Tuned: three times Scrublet's expected rate.
_DEEPER = 1.2  # Tuned: than the group that it is most like.
_SECOND_PARENT = 0.15  # Convention: a share of the counts.
_SHALLOWER = 0.4  # Convention: than the group that it is most like.
_MITO_RATIO, _MITO_PERCENT = 2.5, 10  # Convention.
_MITO_GENES = 15  # Derived: 13 proteins and two ribosomal RNAs.
_OWN_FOLD, _OWN_DETECTED, _FEWEST_OWN = 2.5, 0.3, 3  # Convention.


class Profiles:
    """Each group's summed counts and median quality. Every label from 0 up must have cells."""

    def __init__(self, labels: np.ndarray, data: Dataset, doublet: np.ndarray) -> None:
        self._labels, self._counts = labels, data.counts.values
        self._sums = (indicator(labels) @ self._counts).toarray()
        self._shares = self._sums / np.maximum(self._sums.sum(axis=1, keepdims=True), 1)
        numbers = np.column_stack([doublet, data.depth, data.mito_percent])[labels >= 0]
        medians = pd.DataFrame(numbers).groupby(labels[labels >= 0]).median()
        self._score, self._depth, self._mito = medians.to_numpy().T
        self._sizes = np.bincount(labels[labels >= 0])

    def suspected_doublets(self) -> dict[int, int]:
        """Deep groups with a high doublet score, each with the larger one that it is most like."""
        found: dict[int, int] = {}
        unsuspected = np.flatnonzero(self._score < _DOUBLET_SCORE).tolist()
        for group, larger, like in self._by_size(found):
            if (
                self._score[group] >= _DOUBLET_SCORE
                and self._depth[group] >= _DEEPER * self._depth[like]
                and self._n_own_genes(group, larger + unsuspected) < _FEWEST_OWN
            ):
                found[group] = like
        return found

    def is_mixture(self, group: int, clusters: np.ndarray) -> bool:
        """Whether its counts come from at least two of these clusters of the other cells."""
        sums = (indicator(clusters) @ self._counts).toarray()
        shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1)
        weights = 1 / np.sqrt(shares.max(axis=0) + self._shares[group] + 1e-9)
        parents = scipy.optimize.nnls((shares * weights).T, self._shares[group] * weights)[0]
        return bool(parents.max() < (1 - _SECOND_PARENT) * parents.sum())

    def poor(self) -> list[int]:
        """Groups with far fewer counts, or far more mitochondrial ones, than their like."""
        found: dict[int, int] = {}
        for group, larger, like in self._by_size(found):
            is_mito = self._mito[group] >= max(_MITO_RATIO * self._mito[like], _MITO_PERCENT)
            if (is_mito or self._depth[group] <= _SHALLOWER * self._depth[like]) and (
                self._n_own_genes(group, larger) < _FEWEST_OWN + _MITO_GENES * is_mito
            ):
                found[group] = like
        return list(found)

    def _by_size(self, found: dict[int, int]) -> Iterator[tuple[int, list[int], int]]:
        """Each group, the larger ones that have not been `found` meanwhile, and the most alike."""
        order, roots = np.argsort(-self._sizes, kind="stable").tolist(), np.sqrt(self._shares)
        for rank, group in enumerate(order[1:], 1):
            larger = [other for other in order[:rank] if other not in found]
            yield group, larger, larger[int((roots[larger] @ roots[group]).argmax())]

    def _n_own_genes(self, group: int, others: list[int]) -> int:
        expected = _OWN_FOLD * self._shares[others].max(axis=0) * self._sums[group].sum()
        is_high = self._sums[group] > expected + 3 * np.sqrt(expected) + 3
        detected = (self._counts[self._labels == group] > 0).mean(axis=0)
        return int(np.count_nonzero(is_high & (detected >= _OWN_DETECTED)))
