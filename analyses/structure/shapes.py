"""One reading of the cells: their parts, and whether each is a cloud or a trajectory."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy

from ...core.numerics.neighbors import nearest_among
from ...core.numerics.ranks import labels_by_size
from .geodesics import Geodesics
from .halves import Halves
from .masses import point_masses
from .parts import find_parts, sound_parts
from .paths import misfit_ratio, path_threshold
from .sample import Sample
from .skeleton import Skeleton
from .valleys import dense_groups
from .views import View

NO_SIGNAL, ONLY_MITO, DIFFUSE, MASSES = "no signal", "mito", "cloud", "point masses"
PATH, ONE_AXIS = "path", "one axis"
_NEARLY_ALL = 0.8  # Convention: the share of cells from which a path need not be slender.
_FEWEST_CELLS, _LEAST_SHARE = 40, 0.05  # Convention: of a trajectory beside other parts.
_ONE_AXIS = 0.85  # Tuned: a share of the signal.
_SLENDER = 0.82  # Tuned: the share of the signal that the place on a path explains.
_THREAD = 0.9  # Tuned: the same, from which chance and uneven speed make valleys.
_FEWEST_VALLEYS = 2  # Tuned: a trajectory may have one quick passage.
_MASS_AXES, _LEADING_AXES = 10, 5  # Tuned.
_TAIL, _IN_TAIL = 0.05, 0.5  # Tuned: shares of the cells, and of the spread. A line has 0.14.
_MOSTLY_MITO = 0.75  # Convention: a share of the signal.
_SHORT_GAP, _TO_AN_ISLAND = 0.2, 0.25  # Tuned: shares of the trajectory's length.
_ISLAND = 0.12  # Convention: a share of the trajectory's cells.
_OWN_STAGE = 0.8  # Convention: the share of its time points' cells that a part has.
_N_BINS, _MOST_TIPS, _TIP = 8, 8, 0.07  # Budget.


@dataclass(frozen=True)
class Finding:
    """Why a part is a trajectory or is none, and the figures behind that."""

    because: str
    evidence: dict[str, float] = field(default_factory=dict)

    @property
    def is_trajectory(self) -> bool:
        return self.because in (PATH, ONE_AXIS)

    @property
    def is_thread(self) -> bool:
        return self.evidence["slender"] >= _THREAD


@dataclass(frozen=True)
class Reading:
    """Each cell's part, largest first and −1 for a stray, and each part's finding.

    `bridged` marks the cells that were joined to a trajectory across a short gap.
    """

    labels: np.ndarray
    findings: list[Finding]
    bridged: np.ndarray

    @classmethod
    def of(cls, view: View, sample: Sample, cells: np.ndarray, rng: np.random.Generator) -> Reading:
        """Of some `cells` of the sample. The others follow their nearest."""
        labels, bridged = np.full(len(view.points), -1), np.zeros(len(view.points), dtype=bool)
        points = view.signal(cells)
        labels[cells] = find_parts(points, sample.depth[cells], rng)
        findings: dict[int, Finding] = {}
        for part in range(labels.max() + 1):
            own = np.flatnonzero(labels == part)
            if not len(own):
                continue
            findings[part], masses = _examined(view, sample, own, len(own) / len(cells), rng)
            if masses is not None:
                labels[own] = np.where(
                    masses > 0, labels.max() + masses, np.where(masses, -1, part)
                )
                findings |= dict.fromkeys(labels[own].tolist(), findings[part])
            elif findings[part].is_trajectory:
                time = sample.time[cells]
                while len(beyond := cells[_beyond_short_gaps(part, points, labels[cells], time)]):
                    labels[beyond], bridged[beyond] = part, True
        if len(others := np.setdiff1d(np.arange(len(labels)), cells)):
            places = view.signal(np.arange(len(labels)))
            nearest = cells[nearest_among(places[others], places[cells], 1)[:, 0]]
            labels[others], bridged[others] = labels[nearest], bridged[nearest]
        known = labels >= 0
        renamed = labels_by_size(labels[known])
        former = labels[known][np.unique(renamed, return_index=True)[1]]
        labels[known] = renamed
        return cls(labels, [findings[part] for part in former], bridged)


def _examined(
    view: View, sample: Sample, cells: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[Finding, np.ndarray | None]:
    """A part's finding, and its cells' labels if it is several groups that noise blurs."""
    if share < _NEARLY_ALL and (len(cells) < _FEWEST_CELLS or share < _LEAST_SHARE):
        return Finding(DIFFUSE), None
    if share < _NEARLY_ALL and not sample.beyond_technique(cells)[0].n_axes:
        sample = sample.learnt_from(cells, rng)
    halves = sample.halves.paired(cells)[0].take(cells)
    if not (halves.n_axes and sample.beyond_technique(cells)[0].n_axes):
        return Finding(NO_SIGNAL), None
    if sample.share_of_mito(halves, cells) >= _MOSTLY_MITO:
        return Finding(ONLY_MITO), None
    points = view.signal(cells)
    if (masses := point_masses(halves.take(n_axes=_MASS_AXES), rng)) is not None:
        return Finding(MASSES), sound_parts(masses, points, sample.depth[cells])
    if _rests_on_few(points[:, 0]):
        return Finding(DIFFUSE), None
    graph = Geodesics(points)
    evidence = {
        "leading_axis": halves.signal[0] / halves.signal.sum(),
        "misfit": misfit_ratio(halves, rng),
        "threshold": path_threshold(len(cells)),
        "slender": (slender := _explained_by_place(halves, graph, rng)),
    }
    because = DIFFUSE
    if evidence["misfit"] < evidence["threshold"] or (
        slender >= _SLENDER and graph.angles is not None
    ):
        because = PATH
    elif evidence["leading_axis"] >= _ONE_AXIS:
        because = ONE_AXIS
    # Any cell type has states and neighbours, which a path would link.
    if share < _NEARLY_ALL and slender < (_SLENDER if share > 0.5 else _THREAD):
        because = DIFFUSE
    if because == PATH and slender < _THREAD:
        groups = dense_groups(graph.points, rng)
        if groups.max() >= _FEWEST_VALLEYS:
            return Finding(MASSES), sound_parts(groups, points, sample.depth[cells])
    if because != DIFFUSE and slender < _SLENDER and points.shape[1] > _LEADING_AXES:
        # Cell types share states, whose many axes link them. No projection opens a false gap.
        groups = find_parts(points[:, :_LEADING_AXES].copy(), sample.depth[cells], rng)
        if groups.max() > 0 and np.mean(groups > 0) > 1 - _NEARLY_ALL:
            return Finding(MASSES), groups
    return Finding(because, evidence), None


def _rests_on_few(axis: np.ndarray) -> bool:
    """Whether it is a tail of cells, such as doublets on their way to another type."""
    squares = np.sort((axis - np.median(axis)) ** 2)
    return bool(squares[int((1 - _TAIL) * len(axis)) :].sum() > _IN_TAIL * squares.sum())


def _explained_by_place(halves: Halves, graph: Geodesics, rng: np.random.Generator) -> float:
    """The share of the signal that a cell's distances from the tips explain."""
    tips = [tip.cell for tip in graph.tips[:_MOST_TIPS] if tip.reach >= _TIP]
    distances = graph.from_cells(np.array(tips))
    places = (distances - distances.mean(axis=0) * (len(tips) > 1)).T
    if graph.angles is not None:
        places = graph.angles[:, None]
    labels = Skeleton.of(places, _N_BINS + 2 * len(tips), rng, n_starts=1).labels
    return halves.share_in(scipy.linalg.orth(1.0 * (labels[:, None] == np.unique(labels))))


def _beyond_short_gaps(
    part: int, points: np.ndarray, labels: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """The cells of the smaller parts that a trajectory leads to, by a short gap or as a stage."""
    found = np.zeros(len(labels), dtype=bool)
    if labels.max() <= part:
        return found
    graph = Geodesics(points[labels == part])
    for other in np.unique(labels[labels > part]):
        own = labels == other
        theirs = Geodesics(points[own]).points
        gaps = theirs - graph.points[nearest_among(theirs, graph.points, 1)[:, 0]]
        short = _TO_AN_ISLAND if own.sum() < _ISLAND * len(graph.points) else _SHORT_GAP
        is_stage = time == pd.Series(time[own]).median()
        is_own_stage = is_stage[own].mean() >= _OWN_STAGE and own[is_stage].mean() >= _OWN_STAGE
        found[own] = is_own_stage or np.linalg.norm(gaps, axis=1).min() < short * graph.length
    return found
