"""How often, across pipelines, a gene marks a cluster."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.dataset import Dataset
from ...core.numerics.variable_genes import median_depth
from ..gene_trends import MAX_CELLS, GeneFits, selection_threshold
from .matching import best_matches, merged
from .partitions import Partitions, indicator

COLUMNS = ("cluster", "gene", "frequency", "log2_fold_change")
GENE_COLUMNS = ("cluster", "cluster_frequency", "cluster_correlation")
_LISTED = 0.5  # Convention: a share of the pipelines.
_RECOGNISABLE = 0.25  # Convention: the Jaccard index from which a pipeline has a cluster.
_PSEUDOCOUNT = 0.01  # Convention: counts in a typical cell.


@dataclass(frozen=True)
class Markers:
    """Clusters × genes: the share of pipelines that select it, its correlation, and its change.

    `is_marker` says whether most of the pipelines that have the cluster at all select it.
    """

    genes: np.ndarray
    frequency: np.ndarray
    is_marker: np.ndarray
    correlation: np.ndarray
    log2_fold_change: np.ndarray

    @classmethod
    def of(cls, data: Dataset, labels: np.ndarray, partitions: Partitions) -> Markers:
        """A gene must mark the cluster itself, and is then tried on each pipeline's version of it.

        That version is all the pipeline's clusters that are mostly it, or else its best match.
        """
        cells, k = _balanced(labels), labels.max() + 1
        fits = GeneFits(data.counts.values, cells, data.batches)
        threshold = np.sqrt(selection_threshold(fits.n_free, 1))
        correlation = fits.correlations(labels[cells, None] == np.arange(k))
        versions = np.array([_versions(labels, each, cells) for each in partitions.labels])
        frequency = np.zeros(correlation.shape)
        for label, row in enumerate(correlation):
            genes = np.flatnonzero(row >= threshold)
            is_selected = fits.correlations(versions[:, label].T, genes) >= threshold
            frequency[label, genes] = is_selected.mean(axis=0)
        having = versions.any(axis=2).mean(axis=0)[:, None]
        is_marker = (correlation >= threshold) & (frequency >= _LISTED * having)
        return cls(
            data.counts.genes, frequency, is_marker, correlation, _fold_changes(data, labels)
        )

    def by_gene(self) -> pd.DataFrame:
        """Each gene's best cluster."""
        best, genes = self.correlation.argmax(axis=0), np.arange(len(self.genes))
        frequency, correlation = self.frequency[best, genes], self.correlation[best, genes]
        columns = np.where(frequency > 0, best.astype(str), ""), frequency, correlation
        return pd.DataFrame(dict(zip(GENE_COLUMNS, columns, strict=True)))

    def by_cluster(self, names: np.ndarray) -> pd.DataFrame:
        """The markers, each cluster's clearest first."""
        found = labels, genes = np.nonzero(self.is_marker & (self.log2_fold_change > 0))
        columns = names[labels], self.genes[genes], self.frequency[found]
        table = pd.DataFrame(
            dict(zip(COLUMNS, (*columns, self.log2_fold_change[found]), strict=True))
        )
        return table.iloc[np.lexsort([self.genes[genes], -self.correlation[found], labels])]


def _balanced(labels: np.ndarray) -> np.ndarray:
    """A sample that keeps small clusters whole. The first cells must be a fair sample."""
    cells = np.flatnonzero(labels >= 0)
    rank = pd.Series(labels[cells]).groupby(labels[cells]).cumcount().to_numpy()
    return np.sort(cells[np.argsort(rank, kind="stable")[:MAX_CELLS]])


def _versions(labels: np.ndarray, other: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Clusters × cells: whether `other` has the cell in its version of the cluster."""
    versions = merged(other, labels)[cells] == np.arange(labels.max() + 1)[:, None]
    best, jaccard = best_matches(labels, other)
    is_lost = ~versions.any(axis=1) & (jaccard >= _RECOGNISABLE)
    versions[is_lost] = other[cells] == best[is_lost, None]
    return versions


def _fold_changes(data: Dataset, labels: np.ndarray) -> np.ndarray:
    """Of a cluster's mean count at the median depth, over that of all other cells."""
    counts, members = data.counts.values, indicator(labels)
    factors = median_depth(counts) / np.maximum(data.counts.totals(), 1e-30)
    sums, sizes = (members.multiply(factors.astype("f4")) @ counts).toarray(), members.sum(axis=1)
    inside = sums / np.maximum(sizes, 1)[:, None]
    outside = np.maximum(sums.sum(axis=0) - sums, 0) / np.maximum(sizes.sum() - sizes, 1)[:, None]
    return np.log2((inside + _PSEUDOCOUNT) / (outside + _PSEUDOCOUNT))
