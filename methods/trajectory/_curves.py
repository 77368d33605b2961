"""Principal curves, and their two halves: projection onto a polyline, and a smoothing spline."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy

from ...core.errors import note
from ...core.numerics import VECTORISE
from ...core.numerics.compiling import compiled
from ...core.numerics.linalg import principal_components

_TOLERANCE = 1e-3
_MAX_VERTICES = 1000
_N_INTERVALS = 36
_DEGREES_OF_FREEDOM = 5
# A uniform cubic B-spline's four pieces, as coefficients of 1, t, t² and t³.
_PIECES = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


@dataclass(frozen=True)
class Projection:
    """Where points land on a polyline.

    `length` accumulates the straight steps between consecutive landing places, as princurve's
    λ does. `order` sorts the points along the curve.
    """

    places: np.ndarray
    length: np.ndarray
    squared_distance: np.ndarray
    segment: np.ndarray
    order: np.ndarray


def principal_curve(
    points: np.ndarray,
    *,
    start: np.ndarray | None = None,
    stretch: float = 2,
    max_iter: int = 10,
    n_vertices: int | None = None,
) -> np.ndarray:
    """Each point's arc length on a curve of Hastie & Stuetzle 1989, fitted as princurve does.

    It starts from a polyline, else from the first principal component. The curve has a vertex per
    point, unless `n_vertices` asks for evenly spaced ones.
    """
    points, misfit = np.asarray(points, dtype=np.float64), np.inf
    if n_vertices is None and len(points) > _MAX_VERTICES:
        note(f"over {_MAX_VERTICES:,} cells: the curve has {_MAX_VERTICES:,} even vertices")
        n_vertices = _MAX_VERTICES
    if start is None:
        length = principal_components(points, 1)[:, 0]
    else:
        landed = project(points, start, stretch)
        length, misfit = landed.length, landed.squared_distance.sum()
    for _ in range(max_iter):
        order = np.argsort(length)
        vertices = smoothing_spline(length, points, np.ones(len(points)))[order]
        if n_vertices:
            even = np.linspace(length.min(), length.max(), n_vertices)
            vertices = interpolate(even, length[order], vertices)
        landed = project(points, vertices, stretch)
        length, previous, misfit = landed.length, misfit, landed.squared_distance.sum()
        if abs(previous - misfit) <= _TOLERANCE * previous < np.inf:
            break
    return length


def project(points: np.ndarray, polyline: np.ndarray, stretch: float) -> Projection:
    """Project points, after extending each end by `stretch` times its end segment."""
    polyline = np.array(polyline if len(polyline) > 1 else [polyline[0]] * 2, order="C")
    polyline[[0, -1]] += stretch * (polyline[[0, -1]] - polyline[[1, -2]])
    segment, along, places, squared = _nearest_places(np.ascontiguousarray(points.T), polyline)
    order = np.argsort(segment + along / 2)
    steps = np.diff(places[order], axis=0)
    length = np.zeros(len(points))
    length[order[1:]] = np.sqrt(np.einsum("ij,ij->i", steps, steps)).cumsum()
    return Projection(places, length, squared, segment, order)


@compiled(fastmath=VECTORISE, error_model="numpy")
def _nearest_places(
    columns: np.ndarray, polyline: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    d, n = columns.shape
    segment, along, best = np.zeros(n, np.int64), np.zeros(n), np.full(n, np.inf)
    dot, squared = np.empty(n), np.empty(n)
    for s in range(len(polyline) - 1):
        length = 0.0
        for i in range(n):
            dot[i] = squared[i] = 0
        for j in range(d):
            start, step, column = polyline[s, j], polyline[s + 1, j] - polyline[s, j], columns[j]
            length += step * step
            for i in range(n):
                dot[i] += (column[i] - start) * step
                squared[i] += (column[i] - start) ** 2
        if length == 0:
            continue
        for i in range(n):
            t = min(max(dot[i] / length, 0.0), 1.0)
            distance = squared[i] + t * (t * length - 2 * dot[i])
            closer = distance < best[i]
            segment[i] += closer * (s - segment[i])
            along[i] = closer * t + (1 - closer) * along[i]
            best[i] = np.minimum(best[i], distance)
    places = np.empty((n, d))
    for i in range(n):
        s, best[i] = segment[i], 0
        for j in range(d):
            places[i, j] = polyline[s, j] + along[i] * (polyline[s + 1, j] - polyline[s, j])
            best[i] += (places[i, j] - columns[j, i]) ** 2
    return segment, along, places, best


def interpolate(at: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Linear interpolation of `rows` over ascending `known`, constant beyond its ends."""
    position = np.interp(at, known, np.arange(len(known)))
    below = np.minimum(position.astype(int), len(known) - 2)
    return rows[below] + (position - below)[:, None] * (rows[below + 1] - rows[below])


def smoothing_spline(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fitted values of a cubic smoothing spline with 5 degrees of freedom, per column of `y`."""
    if not np.ptp(x[weights > 0]) > 1e-9 * np.ptp(x):
        return np.tile(np.average(y, axis=0, weights=weights), (len(x), 1))
    scaled = (x - x.min()) / np.ptp(x) * _N_INTERVALS
    interval = np.minimum(scaled.astype(int), _N_INTERVALS - 1)
    basis = np.zeros((len(x), _N_INTERVALS + 3))
    pieces = np.vander(scaled - interval, 4, increasing=True) @ _PIECES
    basis[np.arange(len(x))[:, None], interval[:, None] + np.arange(4)] = pieces
    weighted = basis.T * (weights / weights.sum())
    gram = weighted @ basis

    # In a basis that diagonalises both matrices, the degrees of freedom are a short sum.
    ridge = 1e-13 * np.eye(len(gram))
    fit_share, vectors = scipy.linalg.eigh(gram, gram + _roughness() + ridge, check_finite=False)
    fit_share = np.clip(fit_share, 0, 1)
    log_penalty = np.linspace(-18, 18, 145)
    for _ in range(2):
        freedom = (fit_share / (fit_share + np.exp(log_penalty)[:, None] * (1 - fit_share))).sum(1)
        best = np.interp(-_DEGREES_OF_FREEDOM, -freedom, log_penalty)
        log_penalty = best + np.linspace(-0.02, 0.02, 9)
    shrink = 1 / (fit_share + np.exp(best) * (1 - fit_share))
    return basis @ (vectors * shrink @ (vectors.T @ (weighted @ y)))


@cache
def _roughness() -> np.ndarray:
    """∫ B″ B″ᵀ. A uniform cubic spline's second derivative is linear between its knots."""
    second = np.diff(np.eye(_N_INTERVALS + 3), 2, axis=0)
    starts, stops = second[:-1], second[1:]
    return (starts.T @ starts + stops.T @ stops) / 3 + (starts.T @ stops + stops.T @ starts) / 6
