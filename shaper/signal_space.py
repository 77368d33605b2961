"""Coordinates for cells in which depth and noise count for little."""

from collections.abc import Callable

import numpy as np
import scipy

from ..core.batches.alignment import align, spare_axes
from ..core.batches.design import centre_batches
from ..core.errors import AnalysisError
from ..core.hashing import scrambled_order
from ..core.numerics.linalg import left_singular_pairs
from ..core.numerics.ranks import unit_ranks, unit_rows
from ..core.numerics.variable_genes import median_depth, sparse_logs, variable_genes
from ..core.values import Batches, Counts

_N_COMPONENTS = 30
_NOISE_WEIGHT = 0.1  # of the noise level: what a component with no signal keeps
_THINNED_CELLS = 1000
_BLOCK_ENTRIES = 10_000_000
Profile = Callable[["scipy.sparse.csr_array"], np.ndarray]


def block_of(
    counts: scipy.sparse.csr_array, cells: np.ndarray, genes: np.ndarray
) -> scipy.sparse.csr_array:
    """These cells and genes, stored in that order so that the file's order leaves no trace."""
    return counts[cells][:, genes].tocsc().tocsr()  # a quicker sort than `sort_indices`


def choose_sample(counts: Counts, max_cells: int, max_genes: int) -> tuple[np.ndarray, np.ndarray]:
    """Cells with counts, and their most variable genes.

    A hash of the names picks and orders both, so the file's order has no effect.
    """
    cells, genes = scrambled_order(counts.cells), scrambled_order(counts.genes)
    sample = cells[counts.genes_per_cell()[cells] > 0][:max_cells]
    return sample, genes[variable_genes(block_of(counts.values, sample, genes), max_genes)]


def log_profile(counts: scipy.sparse.csr_array) -> Profile:
    """Log expression at the median depth of `counts`, with each cell centred and of length 1."""
    depth = median_depth(counts)
    return lambda block: unit_rows(sparse_logs(block, depth).toarray())


def thinned(
    counts: scipy.sparse.csr_array, kept: float | np.ndarray, rng: np.random.Generator
) -> scipy.sparse.csr_array:
    """The counts that are left if each read is `kept` with this chance, which may be per cell."""
    fewer, whole = counts.copy(), np.ceil(counts.data)
    chances = np.repeat(np.broadcast_to(kept, counts.shape[0]), np.diff(counts.indptr))
    fewer.data = counts.data * (rng.binomial(whole.astype(np.int64), chances) / whole).astype("f4")
    fewer.eliminate_zeros()
    return fewer


def without_depth(
    profile: Profile, counts: scipy.sparse.csr_array, rng: np.random.Generator
) -> np.ndarray:
    """Centred profiles, less the directions in which they move when half the reads are lost.

    Regressing on depth would also remove any biology that goes with it. This does not.
    """
    values, halved = profile(counts), profile(thinned(counts[:_THINNED_CELLS], 0.5, rng))
    means = [rows.mean(axis=0, dtype=float) for rows in (values[:_THINNED_CELLS], halved)]
    depth = scipy.linalg.orth(np.column_stack(means), 1e-6).astype(np.float32)
    values -= values.mean(axis=0)
    values -= values @ depth @ depth.T
    return values


def principal_axes(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `k` singular values of centred profiles, and genes × components unit loadings."""
    lengths, vectors = left_singular_pairs(values, max(1, min(k, min(values.shape) - 1)))
    kept = lengths > max(1e-3 * lengths[0], 1e-4)
    return lengths[kept], values.T @ (vectors[:, kept] / lengths[kept]).astype(np.float32)


def project_cells(
    counts: scipy.sparse.csr_array,
    sample: np.ndarray,
    genes: np.ndarray,
    profile: Profile,
    loadings: np.ndarray,
) -> np.ndarray:
    """Every cell's scores, a block at a time so that no large dense matrix exists."""
    scores = np.empty((counts.shape[0], loadings.shape[1]))
    step = max(1, _BLOCK_ENTRIES // counts.shape[1])
    # The sample has its own blocks, so that its rounding does not depend on the other cells.
    for cells in (sample, np.setdiff1d(np.arange(len(scores)), sample)):
        for start in range(0, len(cells), step):
            rows = cells[start : start + step]
            scores[rows] = profile(block_of(counts, rows, genes)) @ loadings
    return scores


def signal_space(
    counts: scipy.sparse.csr_array,
    sample: np.ndarray,
    genes: np.ndarray,
    rng: np.random.Generator,
    batches: Batches | None = None,
) -> np.ndarray:
    """Components of every cell's ranks and logs of `genes`, learnt from the cells in `sample`.

    Ranks withstand outlying counts, and logs keep what ranks lose among abundant genes.
    """
    learnt_from, views = block_of(counts, sample, genes), []
    for profile in (unit_ranks, log_profile(learnt_from)):
        values = without_depth(profile, learnt_from, rng)
        lengths, loadings = principal_axes(values, _N_COMPONENTS + spare_axes(batches))
        if not len(lengths):
            continue
        scores = project_cells(counts, sample, genes, profile, loadings)
        if batches and (alignment := align(scores, batches, sample, rng)).moved:
            centre_batches(values, batches.take(sample))
            scores = on_principal_axes(alignment.points, sample)
            lengths = np.maximum(np.linalg.norm(scores[sample], axis=0), 1e-4)
        scores, lengths = scores[:, :_N_COMPONENTS], lengths[:_N_COMPONENTS]
        # Shuffling each gene leaves only noise, whose largest component is the level to beat.
        noise = left_singular_pairs(rng.permuted(values, axis=0, out=values), 1)[0][0]
        signal = np.sqrt(np.maximum(lengths**2 - noise**2, 0) + (_NOISE_WEIGHT * noise) ** 2)
        # The square root stops one strong factor from drowning a process that spans several.
        views.append(scores / lengths * np.sqrt(signal))
    if not views:
        raise AnalysisError("the cells do not differ in expression, apart from their depth")
    return on_principal_axes(np.hstack(views), sample)[:, :_N_COMPONENTS]


def on_principal_axes(points: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The points, centred and rotated as the principal components of `sample` are."""
    centred = points - points[sample].mean(axis=0)
    axes = left_singular_pairs(centred[sample].T, min(points.shape[1], len(sample) - 1))[1]
    return centred @ axes
