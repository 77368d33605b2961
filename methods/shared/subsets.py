"""The quality-control thresholds that a study varies."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    cells: np.ndarray
    genes: np.ndarray
    n_emptied: int
    content: str

    @property
    def name(self) -> str:
        return f"{self.mads:g}mad_{self.gene_percent:g}pct"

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
    counts: Counts, groups: np.ndarray, mads: Sequence[float], gene_percents: Sequence[float]
) -> list[Subset]:
    """Every combination of thresholds, the most lenient first."""
    cell_order, gene_order = scrambled_order(counts.cells), scrambled_order(counts.genes)
    subsets = []
    for n_mads in sorted(set(mads), reverse=True):
        cells = cell_order[passing_cells(counts.genes_per_cell(), groups, n_mads)[cell_order]]
        block = counts.values[cells]
        detected_in = np.bincount(block.indices, minlength=len(counts.genes))
        for percent in sorted(set(gene_percents)):
            common = detected_in >= max(1, ceil(round(percent * len(cells) / 100, 9)))
            kept, genes = cells[block @ common.astype("f4") > 0], gene_order[common[gene_order]]
            content = digest(counts.cells[kept], counts.genes[genes])
            subsets.append(Subset(n_mads, percent, kept, genes, len(cells) - len(kept), content))
    return subsets
