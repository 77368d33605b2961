"""The results that the consensus draws on, each laid over the cells of the most lenient subset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....core.numerics.neighbors import nearest_among
from ....core.trajectory import Trajectory
from ....core.values import Clusters
from ...clusters.partitions import FEWEST_CELLS
from ...like_cells import SEPARATES
from ..confounders import STRONG, Confounders, Variable

SEPARATION, SEPARATES_BATCHES = "batch_separation", "it separates batches"
_LEAST_PLACED = 0.9  # Convention: a share of the cells.
_MOST_TIED = 0.5  # Convention: a share of the cells.
_LARGEST_CLUSTER = 0.98  # Convention: a share of the cells.
_CELLS_PER_CLUSTER = 3  # Convention.


@dataclass(frozen=True)
class Member:
    """One analysis. `rows` has its cells' positions in the most lenient subset, or −1.

    `guided` is `time` or `root` if the method was told that. `flaw` says why it must not be
    recommended, if it must not. `corrected` says whether it had a batch correction.
    `resolution` is its method's, if that has one.
    """

    subset: str
    pipeline: str
    result: Clusters | Trajectory
    rows: np.ndarray
    vote: float
    guided: str
    strengths: dict[str, float]
    flaw: str
    corrected: bool = False
    resolution: float | None = None


def most_lenient(members: Sequence[Member]) -> list[Member]:
    """One member per pipeline. Members come by subset, the most lenient first."""
    return list({member.pipeline: member for member in reversed(members)}.values())[::-1]


class Cells:
    """The cells of the most lenient subset, and where each lies."""

    def __init__(self, names: np.ndarray, points: np.ndarray) -> None:
        self.names = names
        self._points = np.column_stack([points, np.zeros(len(points))])
        self._sources: dict[bytes, np.ndarray] = {}

    def spread(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A result's values for all of these cells; NaN where it has none."""
        everyone = np.full(len(self.names), np.nan)
        everyone[rows[rows >= 0]] = values[rows >= 0]
        return everyone

    def filled(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The same, with each gap taken from the nearest cell that has a value."""
        everyone = self.spread(values, rows)
        if (missing := np.isnan(everyone)).any():
            if (key := np.packbits(missing).tobytes()) not in self._sources:
                nearest = nearest_among(self._points[missing], self._points[~missing], 1)[:, 0]
                self._sources[key] = np.flatnonzero(~missing)[nearest]
            everyone[missing] = everyone[self._sources[key]]
        return everyone


def values_of(result: Clusters | Trajectory) -> np.ndarray:
    """Pseudotimes or labels as floats, NaN for a cell that has none."""
    if isinstance(result, Trajectory):
        return result.pseudotime
    return np.where(result.labels >= 0, result.labels, np.nan)


def assess(
    result: Clusters | Trajectory,
    rows: np.ndarray,
    cells: Cells,
    confounders: Confounders,
    *,
    separation: float,
    batch_is_time: bool,
    keeps_batches: bool,
) -> tuple[dict[str, float], str]:
    """How closely a result follows each confounder, and its flaw if it has one.

    Where batch is time, or the study `keeps_batches` for that reason, following them is no flaw.
    """
    values, is_clusters = values_of(result), isinstance(result, Clusters)
    variable = Variable(cells.spread(values, rows)[:, None], is_clusters)
    strengths = confounders.strengths(variable) | {SEPARATION: separation}
    if separation >= SEPARATES and not keeps_batches:
        return strengths, SEPARATES_BATCHES
    sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if sizes.sum() < _LEAST_PLACED * len(values):
        return strengths, "it leaves many cells unplaced"
    has_rare = np.count_nonzero(sizes >= FEWEST_CELLS) > 1
    if is_clusters and sizes.max() > _LARGEST_CLUSTER * sizes.sum() and not has_rare:
        return strengths, "it puts nearly all cells in one cluster"
    if is_clusters and len(sizes) * _CELLS_PER_CLUSTER > sizes.sum():
        return strengths, "it leaves most cells nearly alone"
    if not is_clusters and sizes.max() > _MOST_TIED * sizes.sum():
        return strengths, "most of its cells are tied"
    suspects: list[tuple[str, ...]] = [("depth", "detected")]
    if not batch_is_time:
        suspects.append(("batch",))
    for names in suspects:
        if any(strengths.get(name, 0) >= STRONG for name in names) and confounders.only_follows(
            variable, names
        ):
            return strengths, f"it only follows {names[0]}"
    return strengths, ""
