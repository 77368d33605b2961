"""Landmark multidimensional scaling of correlation distances, as dynverse's lmds computes it."""

import numpy as np

from ...core.errors import AnalysisError
from ...core.numerics.linalg import leading_eigenpairs
from ...core.numerics.ranks import unit_rows


def landmark_mds(
    profiles: np.ndarray, n_dimensions: int, n_landmarks: int, rng: np.random.Generator
) -> np.ndarray:
    """Centred coordinates whose widest axis spans 1. Overwrites `profiles`."""
    unit = unit_rows(profiles)
    landmarks = rng.permutation(len(unit))[:n_landmarks]
    distance = (1 - (unit @ unit[landmarks].T).astype(np.float64)) / 2
    squared = distance[landmarks] ** 2
    squared -= squared.mean(axis=0)
    squared -= squared.mean(axis=1, keepdims=True)
    values, vectors = leading_eigenpairs(-squared / 2, min(n_dimensions, len(landmarks) - 1))
    if not values[0] > 1e-10:
        raise AnalysisError("all cells have the same expression profile")
    positive = values > 1e-9 * values[0]
    # lmds places cells by their distances, where textbook scaling would square them.
    points = -distance @ (vectors[:, positive] / np.sqrt(values[positive])) / 2
    return (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
