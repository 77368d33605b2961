"""Genes that change along an ordering.

There are no P values: an ordering is built from these same genes, so they would not be valid.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from ..core.batches.design import batch_basis
from ..core.numerics.splines import rank_basis
from ..core.numerics.variable_genes import median_depth, sparse_logs
from ..core.sparse import row_slices
from ..core.values import Batches, Counts

DIRECTIONS = np.array(["up", "down", "peak", "dip"])
N_FUNCTIONS = 6  # Convention: enough for a rise, a fall, a peak or a dip.
_N_STEPS = 50  # Budget.
MAX_CELLS = 4000  # Budget.
_LEAST_OWN = 0.3  # Convention: the part of a function that is not nuisance, by length.
_LEAST_EXPLAINED = 0.05  # Convention: a share of a gene's variance.
_CHANCE = 1e-4  # Convention: about one gene in a transcriptome passes by chance.
_MONOTONE = 0.5  # Convention: the change from start to end, as a share of the curve's range.


class GeneFits:
    """Least-squares fits of every gene's log expression, beyond what depth and batch explain."""

    def __init__(
        self, counts: scipy.sparse.csr_array, cells: np.ndarray, batches: Batches | None
    ) -> None:
        counts = counts[cells]
        logs = sparse_logs(counts, median_depth(counts)).toarray()
        depth = np.log1p(counts @ np.ones(counts.shape[1]))
        design = np.column_stack([np.ones(len(depth)), depth - depth.mean()])
        if batches:
            design = np.hstack([design, batch_basis(batches.take(cells))])
        self._nuisance = scipy.linalg.orth(design, 1e-8).astype(np.float32)
        self.n_free = len(cells) - self._nuisance.shape[1]
        self.means = logs.mean(axis=0)
        slopes = self._nuisance.T @ logs
        for rows in row_slices(logs.shape):
            logs[rows] -= self._nuisance[rows] @ slopes
        self._logs, self._variation = logs, np.maximum(np.einsum("ij,ij->j", logs, logs), 1e-6)

    def along(self, orderings: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Per ordering: each gene's explained share, and steps × genes of its centred curve."""
        designs = [rank_basis(ordering, N_FUNCTIONS) for ordering in orderings]
        spans = [np.linalg.svd(self._beyond(d), full_matrices=False) for d in designs]
        bases = [span.U[:, span.S > 1e-4].astype(np.float32) for span in spans]
        # One product for all, because reading the matrix costs more than a few rows of it.
        ends = np.cumsum([basis.shape[1] for basis in bases])
        each = np.split(np.hstack(bases).T @ self._logs, ends[:-1])
        for ordering, design, span, weights in zip(orderings, designs, spans, each, strict=True):
            # What depth or batch nearly share with the ordering is damped, and not blown up.
            kept, steps = span.S > 1e-4, design[_steps(ordering)] - design.mean(axis=0)
            smooth = steps @ span.Vh[kept].T * (span.S / np.maximum(span.S, _LEAST_OWN) ** 2)[kept]
            explained = np.minimum((weights**2).sum(axis=0) / self._variation, 1)
            yield explained, smooth.astype(np.float32) @ weights

    def correlations(
        self, columns: np.ndarray, genes: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Columns × genes: their correlations once depth and batch are taken out of both."""
        rows = self._beyond(columns).T.astype(np.float32)
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3)
        return rows / lengths @ self._logs[:, genes] / np.sqrt(self._variation[genes])

    def _beyond(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._nuisance @ (self._nuisance.T @ columns)


def selection_threshold(n_free: int, freedom: int) -> float:
    """The explained share that selects a gene: one that matters, and that chance rarely gives."""
    by_chance = scipy.special.betainccinv(freedom / 2, max(n_free - freedom, 1) / 2, _CHANCE)
    return max(_LEAST_EXPLAINED, float(by_chance))


def directions(curves: np.ndarray) -> np.ndarray:
    """Per column, the position in `DIRECTIONS` of its course."""
    low, high, start, end = curves.min(axis=0), curves.max(axis=0), curves[0], curves[-1]
    returning = np.where(high + low > start + end, 2, 3)
    return np.where(np.abs(end - start) >= _MONOTONE * (high - low), end < start, returning)


def gene_trends(
    counts: Counts, pseudotime: np.ndarray, batches: Batches | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row per gene, the best explained first, and their curves at even steps through cells."""
    placed = np.flatnonzero(~np.isnan(pseudotime))
    placed = placed[np.argsort(pseudotime[placed])][:: -(-len(placed) // MAX_CELLS)]
    fits, ordering = GeneFits(counts.values, placed, batches), pseudotime[placed]
    explained, curves = next(fits.along(ordering[None]))
    table = pd.DataFrame(
        {
            "gene": counts.genes,
            "explained": explained,
            "direction": np.where(explained > 0, DIRECTIONS[directions(curves)], ""),
            "log2_range": np.ptp(curves, axis=0) / np.log(2),
            "highest_at": np.where(
                explained > 0, ordering[_steps(ordering)][curves.argmax(0)], np.nan
            ),
        }
    ).sort_values(["explained", "gene"], ascending=[False, True])
    return table, (curves + fits.means).T[table.index]


def _steps(ordering: np.ndarray) -> np.ndarray:
    """Cells at even steps through the ordering, leaving out its very ends, where fits are loose."""
    return np.argsort(ordering)[(np.linspace(0.02, 0.98, _N_STEPS) * len(ordering)).astype(int)]
