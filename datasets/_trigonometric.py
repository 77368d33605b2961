"""The noisy curves on which Smolander et al. 2022 chose scShaper's parameters."""

import numpy as np

from ..core.errors import InputError, listing

FAMILIES = ("spiral2d", "spiral2d_quad", "spiral3d", "spiral3d_quad", "sine")
NOISE_LEVELS = tuple(level / 100 for level in range(5, 100, 10))


def trigonometric(
    family: str = "spiral3d", *, noise: float = 0.05, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Points along a curve, and each one's true parameter t.

    t runs from 1 in steps of 0.01, to 6π for the spirals and to 4π for the sine. Only `spiral3d`
    is known to be the paper's formula. The others follow its names and sizes.

    Parameters
    ----------
    family
        `spiral2d` (t cos t, t sin t), `spiral3d` (with t as a third axis), `spiral2d_quad` and
        `spiral3d_quad` (with t² as the radius and third axis), or `sine` (t, sin t).
    noise
        The standard deviation of the normal noise on every coordinate.
    seed
        Equal seeds give equal noise.

    Examples
    --------
    >>> points, t = trigonometric("spiral3d")
    >>> points.shape
    (1785, 3)
    """
    if family not in FAMILIES:
        raise InputError(f"Unknown family {family!r}. Choose from {listing(FAMILIES)}.")
    t = np.arange(1, (4 if family == "sine" else 6) * np.pi, 0.01)
    radius = t**2 if family.endswith("quad") else t
    spiral = [radius * np.cos(t), radius * np.sin(t), radius][: 3 if "3d" in family else 2]
    points = np.column_stack([t, np.sin(t)] if family == "sine" else spiral)
    return points + np.random.default_rng(seed).normal(0, noise, points.shape), t
