"""Harmony (Korsunsky et al. 2019), by harmonypy."""

import numpy as np

LIBRARIES = ("harmonypy",)
CITES = "Korsunsky et al. 2019, Nat Methods 16:1289"
THETA = 2.0


def harmonised(
    points: np.ndarray, labels: np.ndarray, *, theta: float = THETA, seed: int, **settings: float
) -> np.ndarray:
    """harmonypy's defaults, but never fewer than two clusters."""
    from harmonypy import run_harmony

    return run_harmony(
        points.T,  # it guesses the orientation, and takes a square matrix to be this way round
        {"batch": labels},
        "batch",
        theta=theta,
        nclust=int(np.clip(round(len(points) / 30), 2, 100)),
        verbose=False,
        random_state=seed,
        ncores=1,
        **settings,
    ).Z_corr
