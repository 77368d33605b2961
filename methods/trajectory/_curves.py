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
_BLOCK = 256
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
    points, polyline = np.ascontiguousarray(points, dtype=float), polyline.astype(float)
    segment = _nearest_segments(points, polyline)
    along, places, squared = _places_on(points, polyline, segment)
    order = np.argsort(segment + along / 2)
    return Projection(places, _lengths_along(places, order), squared, segment, order)


@compiled(fastmath=VECTORISE, error_model="numpy")
def _places_on(
    points: np.ndarray, polyline: np.ndarray, segment: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n, d = points.shape
    along, places, squared = np.empty(n), np.empty((n, d)), np.empty(n)
    for i in range(n):
        s, dot, length = segment[i], 0.0, 0.0
        for j in range(d):
            step = polyline[s + 1, j] - polyline[s, j]
            dot, length = dot + (points[i, j] - polyline[s, j]) * step, length + step * step
        along[i], total = min(max(dot / length, 0.0), 1.0) if length else 0.0, 0.0
        for j in range(d):
            places[i, j] = polyline[s, j] + along[i] * (polyline[s + 1, j] - polyline[s, j])
            total += (places[i, j] - points[i, j]) ** 2
        squared[i] = total
    return along, places, squared


@compiled(fastmath=VECTORISE, error_model="numpy")
def _nearest_segments(points: np.ndarray, polyline: np.ndarray) -> np.ndarray:
    """Every distance follows from the products of points and vertices, which BLAS makes."""
    n, d = points.shape
    origin = points[0]  # near the points, so that little cancels
    vertices, m = polyline - origin, len(polyline) - 1
    norms, offsets, lengths = np.zeros(m), np.zeros(m), np.zeros(m)
    for s in range(m):
        for j in range(d):
            step = vertices[s + 1, j] - vertices[s, j]
            norms[s] += vertices[s, j] ** 2
            offsets[s] += vertices[s, j] * step
            lengths[s] += step * step
    segment = np.zeros(n, np.int64)
    for first in range(0, n, _BLOCK):
        products = vertices @ (points[first : first + _BLOCK] - origin).T
        size = products.shape[1]
        best, nearest = np.full(size, np.inf), np.zeros(size)
        for s in range(m):
            if lengths[s] == 0:
                continue
            here, there, inverse = products[s], products[s + 1], 1 / lengths[s]
            norm, offset, length, number = norms[s], offsets[s], lengths[s], float(s)
            for i in range(size):
                dot = there[i] - here[i] - offset
                t = dot * inverse
                t = 0.0 if t < 0 else 1.0 if t > 1 else t
                distance = norm - 2 * here[i] + t * (t * length - 2 * dot)
                nearest[i] += (distance < best[i]) * (number - nearest[i])
                best[i] = np.minimum(best[i], distance)
        for i in range(size):
            segment[first + i] = int(nearest[i])
    return segment


@compiled(fastmath=VECTORISE)
def _lengths_along(places: np.ndarray, order: np.ndarray) -> np.ndarray:
    length = np.zeros(len(order))
    for rank in range(1, len(order)):
        here, before, squared = order[rank], order[rank - 1], 0.0
        for j in range(places.shape[1]):
            squared += (places[here, j] - places[before, j]) ** 2
        length[here] = length[before] + np.sqrt(squared)
    return length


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
    pieces = _spline_pieces(scaled - interval)
    y = np.ascontiguousarray(y, dtype=float)
    gram, moments = _normal_equations(pieces, interval, y, weights / weights.sum())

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
    return _spline_values(pieces, interval, vectors * shrink @ (vectors.T @ moments))


def _spline_pieces(t: np.ndarray) -> np.ndarray:
    """The four basis functions that are not zero in an interval, at a share `t` of it."""
    return np.column_stack([np.ones(len(t)), t, t * t, t * t * t]) @ _PIECES


@compiled()
def _normal_equations(
    pieces: np.ndarray, interval: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = _N_INTERVALS + 3
    gram, moments = np.zeros((size, size)), np.zeros((size, y.shape[1]))
    for i in np.flatnonzero(weights):
        for a in range(4):
            row, weight = interval[i] + a, weights[i] * pieces[i, a]
            for b in range(4):
                gram[row, interval[i] + b] += weight * pieces[i, b]
            for j in range(y.shape[1]):
                moments[row, j] += weight * y[i, j]
    return gram, moments


@compiled()
def _spline_values(
    pieces: np.ndarray, interval: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    values = np.zeros((len(pieces), coefficients.shape[1]))
    for i in range(len(pieces)):
        for a in range(4):
            for j in range(coefficients.shape[1]):
                values[i, j] += pieces[i, a] * coefficients[interval[i] + a, j]
    return values


@cache
def _roughness() -> np.ndarray:
    """∫ B″ B″ᵀ. A uniform cubic spline's second derivative is linear between its knots."""
    second = np.diff(np.eye(_N_INTERVALS + 3), 2, axis=0)
    starts, stops = second[:-1], second[1:]
    return (starts.T @ starts + stops.T @ stops) / 3 + (starts.T @ stops + stops.T @ starts) / 6
