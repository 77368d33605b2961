"""Slingshot's simultaneous principal curves, which are drawn together where lineages overlap."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import note
from ...core.numerics.linalg import leading_eigenpairs
from ...core.numerics.neighbors import nearest_among
from ...core.numerics.sampling import evenly
from ._curves import Projection, interpolate, project, smoothing_spline

EXACT_MAX_CELLS = 5000
_CURVE_POINTS = 150
_STRETCH = 2
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Curve:
    """A polyline, and every cell's pseudotime on it, distance from it and weight for it."""

    vertices: np.ndarray
    pseudotime: np.ndarray
    squared_distance: np.ndarray
    weights: np.ndarray

    @classmethod
    def through(
        cls, landed: Projection, weights: np.ndarray, *, members_only: bool = False
    ) -> Curve:
        """Resample the projected cells evenly, up to the last member with `members_only`."""
        length = landed.length
        first, last = (0, length.max())
        if members_only:
            first, last = length[weights > 0].min(), length[weights > 0].max()
        at = np.linspace(0, last, min(_CURVE_POINTS, len(length)))
        vertices = interpolate(at, length[landed.order], landed.places[landed.order])
        return cls(vertices, length - first, landed.squared_distance, weights)

    def grid(self) -> np.ndarray:
        """The vertices' pseudotimes, taken as evenly spaced over those of all cells."""
        return np.linspace(self.pseudotime.min(), self.pseudotime.max(), len(self.vertices))

    def at(self, pseudotime: np.ndarray) -> np.ndarray:
        return interpolate(pseudotime, self.grid(), self.vertices)


def fit_lineage_curves(
    points: np.ndarray, members: list[np.ndarray], paths: list[list[int]], max_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cells × lineages pseudotimes and weights, for paths over the clusters in `members`."""
    if len(points) <= EXACT_MAX_CELLS:
        curves, weights = _fit(points, members, paths, max_iter)
        return np.column_stack([curve.pseudotime for curve in curves]), weights
    note(f"over {EXACT_MAX_CELLS:,} cells: curves are fitted to a sample, and all are projected")
    share = EXACT_MAX_CELLS / len(points)
    sampled = [cells[evenly(len(cells), max(2, round(share * len(cells))))] for cells in members]
    sample = np.sort(np.concatenate(sampled))
    curves, known = _fit(
        points[sample], [np.searchsorted(sample, cells) for cells in sampled], paths, max_iter
    )
    lengths = np.column_stack([project(points, c.vertices, _STRETCH).length for c in curves])
    origins = np.median(lengths[sample] - np.column_stack([c.pseudotime for c in curves]), axis=0)
    nearest = nearest_among(points - points[0], points[sample] - points[0], 1)[:, 0]
    return np.maximum(lengths - origins, 0), known[nearest]


def _fit(
    points: np.ndarray, members: list[np.ndarray], paths: list[list[int]], max_iter: int
) -> tuple[list[Curve], np.ndarray]:
    curves = [_first_curve(points, [members[cluster] for cluster in path]) for path in paths]
    weights = np.column_stack([curve.weights for curve in curves])
    groups = _sharing_groups(paths)
    unshrunk: set[frozenset[int]] = set()
    misfit = _misfit(curves, weights)
    for _ in range(max_iter):
        weights = _reweigh(curves, weights)
        curves = [_smooth(points, curve, new) for curve, new in zip(curves, weights.T, strict=True)]
        curves = _shrink(points, curves, groups, unshrunk)
        previous, misfit = misfit, _misfit(curves, weights)
        if abs(previous - misfit) <= _TOLERANCE * previous:
            break
    return curves, _reweigh(curves, weights)


def _first_curve(points: np.ndarray, clusters: list[np.ndarray]) -> Curve:
    cells = np.concatenate(clusters)
    centres = np.array([points[cluster].mean(axis=0) for cluster in clusters])
    if len(centres) == 1:
        variance, axis = leading_eigenpairs(np.atleast_2d(np.cov(points[cells].T)), 1)
        centres = centres + np.outer([-1, 1], axis * np.sqrt(abs(variance)))
    landed = project(points[cells], centres, 9999)
    # The ordered landing places are collinear within a segment, so its two ends say it all.
    turns = np.diff(landed.segment[landed.order]) != 0
    corners = landed.order[np.append(True, turns) | np.append(turns, True)]
    weights = np.zeros(len(points))
    weights[cells] = 1
    return Curve.through(project(points, landed.places[corners], 0), weights)


def _misfit(curves: list[Curve], weights: np.ndarray) -> float:
    return float(np.column_stack([curve.squared_distance for curve in curves])[weights > 0].sum())


def _reweigh(curves: list[Curve], weights: np.ndarray) -> np.ndarray:
    return weigh_by_distance(np.column_stack([curve.squared_distance for curve in curves]), weights)


def weigh_by_distance(distance: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weigh cells by the quantile of their distance to each curve, and reassign clear cases."""
    totals = weights.sum(axis=1, keepdims=True)
    order = np.argsort(distance.ravel("F"), kind="stable")
    share = (weights / np.where(totals > 0, totals, 1)).ravel("F")[order].cumsum()
    quantile = np.empty(distance.shape)
    quantile.T.flat[order] = share / share[-1]
    closeness = np.where(weights > 0, 1 - quantile**2, 0)
    best = closeness.max(axis=1, keepdims=True)
    updated = np.divide(closeness, best, out=(weights > 0).astype(float), where=best > 0)
    updated[quantile < 0.5] = 1
    updated[(quantile > 0.9) & (updated < 0.1)] = 0
    # A lineage that would lose every cell keeps them: it could not be fitted otherwise.
    return np.where(updated.any(axis=0), updated, weights)


def _smooth(points: np.ndarray, curve: Curve, weights: np.ndarray) -> Curve:
    time, order = curve.pseudotime, np.argsort(curve.pseudotime)
    fitted = smoothing_spline(time, points, curve.weights)
    at = np.linspace(time.min(), time[curve.weights > 0].max(), len(curve.vertices))
    landed = project(points, interpolate(at, time[order], fitted[order]), _STRETCH)
    return Curve.through(landed, weights, members_only=True)


def _sharing_groups(paths: list[list[int]]) -> dict[frozenset[int], list[frozenset[int]]]:
    """Sets of lineages that share a cluster, smallest first, each with its largest subsets."""
    sharing = {
        frozenset(index for index, path in enumerate(paths) if cluster in path)
        for path in paths
        for cluster in path
    }
    tops = [frozenset([index]) for index in range(len(paths))]
    groups = {}
    for group in sorted(sharing - set(tops), key=lambda group: (len(group), min(group))):
        groups[group] = [top for top in tops if top < group]
        tops = [top for top in tops if not top < group] + [group]
    return groups


def _shrink(
    points: np.ndarray,
    curves: list[Curve],
    groups: dict[frozenset[int], list[frozenset[int]]],
    unshrunk: set[frozenset[int]],
) -> list[Curve]:
    """Pull each curve toward its group's average. Groups that cannot be are added to `unshrunk`."""
    curve_of = {frozenset([index]): curve for index, curve in enumerate(curves)}
    pulls: dict[frozenset[int], np.ndarray] = {}
    for group, parts in groups.items():
        inner = [curve_of[part] for part in parts]
        at = np.linspace(0, min(curve.pseudotime.max() for curve in inner), len(inner[0].vertices))
        average = np.mean([curve.at(at) for curve in inner], axis=0)
        weights = np.array([curve.weights for curve in inner])
        curve_of[group] = Curve.through(project(points, average, _STRETCH), weights.sum(axis=0))
        pulls |= {part: _pull(curve_of[part], weights.min(axis=0) > 0) for part in parts}
        if not all(pulls[part].any() for part in parts):
            unshrunk.add(group)
    for group, parts in reversed(groups.items()):
        for part in parts:
            curve, pull = curve_of[part], pulls[part][:, None]
            if group in unshrunk:
                pull = np.zeros_like(pull)
            vertices = pull * curve_of[group].at(curve.grid()) + (1 - pull) * curve.vertices
            curve_of[part] = Curve.through(project(points, vertices, _STRETCH), curve.weights)
    return [curve_of[frozenset([index])] for index in range(len(curves))]


def _pull(curve: Curve, shared: np.ndarray) -> np.ndarray:
    """Per vertex, a pull that fades from 1 to 0 between the whiskers of the shared cells."""
    times = np.sort(curve.pseudotime[shared])
    if len(times):
        depth = ((len(times) + 3) // 2) / 2 - 1  # of Tukey's hinges, from either end
        low, high = np.interp([depth, len(times) - 1 - depth], np.arange(len(times)), times)
        times = times[(times >= low - 1.5 * (high - low)) & (times <= high + 1.5 * (high - low))]
    if not len(times) or times[0] == times[-1]:
        return np.zeros(len(curve.vertices))
    u = np.clip(0.3615 * (6 * (curve.grid() - times[0]) / (times[-1] - times[0]) - 3), -1, 1)
    return np.where(u < 1, 0.5 - u / 2 - np.sin(np.pi * u) / (2 * np.pi), 0)
