"""scShaper+: one ordering of cells from their counts, with each cell's uncertainty."""

import warnings
from dataclasses import dataclass

import numpy as np

from ..core.errors import AnalysisError, AnalysisNote, note
from ..core.numerics.diffusion import diffusion_components, fuzzy_graph
from ..core.numerics.neighbors import nearest_among
from ..core.numerics.ranks import unit_interval, unit_lengths
from ..core.numerics.splines import rank_basis
from ..core.numerics.tsne import tsne_layout
from ..core.values import Batches, Counts
from .consensus import combine_orderings, displacement
from .ensemble import shape
from .signal_space import choose_sample, on_principal_axes, signal_space

# Two budgets, and then a design tuned on simulations and five studies (docs/scshaper.md).
MAX_CELLS = 5000
MAX_GENES = 5000
_MIN_SIZE = 10
_N_NEIGHBORS = 30
_PATH_DIMENSIONS = 15
_TSNE_ITERATIONS = 500
_CURVE_FUNCTIONS = 8
_PLACING_NEIGHBORS = 10


@dataclass(frozen=True)
class Ordering:
    """Pseudotime from 0 to 1, its `displacement`, and the coordinates that it came from."""

    pseudotime: np.ndarray
    uncertainty: np.ndarray
    points: np.ndarray


def order_counts(
    counts: Counts,
    *,
    batches: Batches | None = None,
    max_cells: int = MAX_CELLS,
    max_genes: int = MAX_GENES,
    rng: np.random.Generator,
) -> Ordering:
    """Order cells along one line. Cells with no counts get NaN."""
    sample, genes = choose_sample(counts, max_cells, max_genes)
    empty = counts.genes_per_cell() == 0
    others = np.setdiff1d(np.flatnonzero(~empty), sample)
    if min(len(sample), len(genes)) < _MIN_SIZE:
        raise AnalysisError(f"an ordering needs at least {_MIN_SIZE} cells and genes with counts")
    if empty.any():
        note(f"{empty.sum()} cells have no counts, and so no pseudotime")
    points = signal_space(counts.values, sample, genes, rng, batches)

    draft = _members(points[sample], rng, with_maps=False)
    points = _against_scatter(points, sample, combine_orderings(draft).mean)
    final = combine_orderings(_members(points[sample], rng, with_maps=True))
    values = np.full((counts.n_cells, 2), np.nan)
    members = np.vstack([final.aligned, draft])
    members *= np.sign(members @ final.mean)[:, None]
    doubt = displacement(members, np.ones(len(members)), final.mean, counts.totals()[sample])
    values[sample] = np.column_stack([final.mean, doubt])
    if len(others):
        note(f"over {max_cells:,} cells: a sample is ordered, and the rest are placed by it")
        values[others] = _place(points[others], points[sample], values[sample])
    return Ordering(unit_interval(values[:, 0]), values[:, 1], points)


def _members(points: np.ndarray, rng: np.random.Generator, *, with_maps: bool) -> np.ndarray:
    """Orderings that fail in different ways: by distances and by angles, globally and locally."""
    members = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AnalysisNote)  # caps on parameters that no user has set
        for space in (points, unit_lengths(points)):
            members.append(diffusion_components(fuzzy_graph(space, _N_NEIGHBORS), 1)[1][:, 0])
            members.append(shape(space[:, :_PATH_DIMENSIONS], rng=rng).pseudotime)
            if with_maps:
                flat = tsne_layout(
                    space,
                    n_components=2,
                    perplexity=_N_NEIGHBORS,
                    n_iter=_TSNE_ITERATIONS,
                    from_leading=True,
                    rng=rng,
                )
                members.append(shape(flat, rng=rng).pseudotime)
    return np.array(members)


def _against_scatter(points: np.ndarray, sample: np.ndarray, draft: np.ndarray) -> np.ndarray:
    """Shrink directions in which cells scatter around the draft's curve, as the cell cycle's."""
    basis = rank_basis(draft, _CURVE_FUNCTIONS)
    scatter = points[sample] - basis @ (basis.T @ points[sample])
    variances, axes = np.linalg.eigh(scatter.T @ scatter)
    floor = max(np.median(variances), 1e-6 * variances[-1], 1e-30)
    return on_principal_axes(points @ axes / np.sqrt(np.maximum(variances, floor)), sample)


def _place(points: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values for more points: a linear fit, corrected by the nearest known points' residuals."""
    slopes = np.linalg.lstsq(known, values - values.mean(axis=0))[0]
    near = nearest_among(points, known, _PLACING_NEIGHBORS)
    placed = points @ slopes + (values - known @ slopes)[near].mean(axis=1)
    return np.clip(placed, values.min(axis=0), values.max(axis=0))
