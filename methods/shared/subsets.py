"""The quality-control thresholds that a study varies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil

import numpy as np

from ...core.hashing import digest, scrambled_order
from ...core.values import Counts


@dataclass(frozen=True, eq=False)
class Subset:
    """The cells and genes that one pair of thresholds keeps.

    Positions follow a hash of the names, so that neither the file's order nor a sorting by time
    can reach a method. `n_emptied` cells passed, but had counts only in genes that did not.
    """

    mads: float
    gene_percent: float
    mito_percent: float  # NaN for no cut-off
    cells: np.ndarray
    genes: np.ndarray
    n_emptied: int
    content: str

    @property
    def name(self) -> str:
        mito = "" if np.isnan(self.mito_percent) else f"_{self.mito_percent:g}mito"
        return f"{self.mads:g}mad_{self.gene_percent:g}pct{mito}"

    def take(self, counts: Counts, *, rng: np.random.Generator) -> Counts:
        """This subset of the counts, as a step of a study."""
        return counts.take(self.cells, self.genes)


def passing_cells(detected: np.ndarray, groups: np.ndarray, mads: float) -> np.ndarray:
    """Cells within `mads` MADs below their group's median log number of detected genes."""
    passing = detected > 0
    logs = np.log(np.maximum(detected, 1))
    for group in np.unique(groups[passing]):
        members = (groups == group) & (detected > 0)
        median = np.median(logs[members])
        if mad := 1.4826 * np.median(np.abs(logs[members] - median)):
            passing[members] = logs[members] >= median - mads * mad
    return passing


def make_subsets(
    counts: Counts,
    groups: np.ndarray,
    mito: np.ndarray,
    *,
    mads: Sequence[float],
    gene_percents: Sequence[float],
    mito_percents: Sequence[float],
    is_gene: np.ndarray,
) -> list[Subset]:
    """Every combination of thresholds, the most lenient first. An unknown `mito` share passes."""
    cell_order, gene_order = scrambled_order(counts.cells), scrambled_order(counts.genes)
    subsets = []
    cut_offs = sorted(set(mito_percents), reverse=True) or [np.nan]
    detected = counts.genes_per_cell(is_gene)
    everywhere = counts.cells_per_gene()
    for n_mads, cut_off in product(sorted(set(mads), reverse=True), cut_offs):
        passing = passing_cells(detected, groups, n_mads) & ~(mito > cut_off)
        cells = cell_order[passing[cell_order]]
        dropped = counts.values[np.flatnonzero(~passing)]
        detected_in = everywhere - np.bincount(dropped.indices, minlength=len(counts.genes))
        for percent in sorted(set(gene_percents)):
            common = is_gene & (detected_in >= max(1, ceil(round(percent * len(cells) / 100, 9))))
            has_counts = counts.values @ common.astype("f4") > 0
            kept, genes = cells[has_counts[cells]], gene_order[common[gene_order]]
            content = digest(counts.cells[kept], counts.genes[genes])
            subsets.append(
                Subset(n_mads, percent, cut_off, kept, genes, len(cells) - len(kept), content)
            )
    return subsets
