"""The coordinates in which gaps between clusters are measured. They rest on no pipeline."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.batches.alignment import align, spare_axes
from ...core.values import Batches, Counts, Table
from ...shaper.signal_space import (
    block_of,
    choose_sample,
    log_profile,
    principal_axes,
    project_cells,
    thinned,
    without_depth,
)

MAX_CELLS, _MAX_GENES = 10_000, 3000  # Budget.
_N_COMPONENTS = 40  # Convention.
DEEP = 10_000  # Convention: counts in the median cell.
SHALLOW = 1500  # Tuned: counts per cell.


@dataclass(frozen=True)
class Space:
    """Every cell's principal components, without depth and with any batches aligned.

    Deeply sequenced cells also have those that a `shallow` run would have given.
    """

    points: np.ndarray
    shallow: np.ndarray | None = None


def space_table(*, counts: Counts, batch: Batches | None = None, rng: np.random.Generator) -> Table:
    """The fields of a `Space`, as a step of a study."""
    arrays, totals = {"points": _components(counts, batch, rng)}, counts.totals()
    if np.median(totals) >= DEEP:
        kept = SHALLOW / np.maximum(totals, SHALLOW)
        fewer = replace(counts, values=thinned(counts.values, kept, rng))
        arrays["shallow"] = _components(fewer, batch, rng)
    return Table(arrays)


def _components(counts: Counts, batch: Batches | None, rng: np.random.Generator) -> np.ndarray:
    sample, genes = choose_sample(counts, MAX_CELLS, _MAX_GENES)
    learnt_from = block_of(counts.values, sample, genes)
    profile = log_profile(learnt_from)
    values = without_depth(profile, learnt_from, rng)
    _, axes = principal_axes(values, _N_COMPONENTS + spare_axes(batch))
    points = project_cells(counts.values, sample, genes, profile, axes)
    if batch and points.size:
        points = align(points, batch, sample, rng).points
    return points.astype(np.float32)
