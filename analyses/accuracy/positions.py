"""Whether two trajectories put cells in the same places."""

from math import isqrt

import numpy as np

from ...core.numerics.ranks import unit_interval
from ...core.trajectory import Trajectory
from ..correlation import spearman
from .forest import grow_forest, rank_levels
from .milestones import Milestones

_MAX_TARGETS = 5000
_N_TREES = 500


def cor_dist(
    truth: Trajectory, prediction: Trajectory, waypoints: np.ndarray, rng: np.random.Generator
) -> float:
    """Spearman's correlation of the distances from `waypoints` to cells of known truth, from 0."""
    targets = rng.permutation(np.flatnonzero(~np.isnan(truth.offset)))[:_MAX_TARGETS]
    first, second = np.repeat(waypoints, len(targets)), np.tile(targets, len(waypoints))
    distances = []
    for trajectory in (truth, prediction):
        total, unplaced = trajectory.lengths.sum(), np.isnan(trajectory.offset)
        distance = np.nan_to_num(trajectory.geodesic(first, second), nan=2 * total)
        distance[(unplaced[first] | unplaced[second]) & (first != second)] = total
        # Rounded, so that different routes do not split a tie.
        distances.append((np.where(first == second, 0, distance) / (total or 1)).round(10))
    return max(0.0, float(np.nan_to_num(spearman(*distances))))


def f1_score(true: np.ndarray, predicted: np.ndarray) -> float:
    """The harmonic mean of how well each true group is recovered, and each predicted relevant."""
    a, b = (labels[:, None] == np.unique(labels[labels >= 0]) for labels in (true, predicted))
    both = a.T.astype(float) @ b
    jaccard = both / (a.sum(axis=0)[:, None] + b.sum(axis=0) - both)
    if not jaccard.any():
        return 0.0
    return float(2 / (1 / jaccard.max(axis=1).mean() + 1 / jaccard.max(axis=0).mean()))


def prediction_scores(
    truth: Milestones, prediction: Milestones, rng: np.random.Generator
) -> dict[str, float]:
    """How well a line (`lm_`) and a forest (`rf_`) predict true shares from predicted ones."""
    true, given = truth.shares(), prediction.shares()
    given, n = given[:, np.ptp(given, axis=0) > 0], len(true)
    design, levels = np.column_stack([np.ones(n), given]), rank_levels(given)
    forests = [
        grow_forest(
            levels,
            share,
            n_trees=_N_TREES,
            n_candidates=isqrt(len(levels)),
            n_draws=n,
            leaf_size=5,
            features=given,
            rng=rng,
        )[1]
        for share in true.T
    ]
    fits = {"rf": np.column_stack(forests), "lm": design @ np.linalg.lstsq(design, true)[0]}
    scores: dict[str, float] = {}
    for name, fitted in fits.items():
        errors = np.nanmean((fitted - true) ** 2, axis=0)
        variances = true.var(axis=0, ddof=int(name == "rf"))
        unexplained = np.divide(errors, variances, np.zeros(len(errors)), where=variances > 0)
        scores |= {
            f"{name}_mse": errors.mean(),
            f"{name}_rsq": max(0.0, 1 - unexplained.mean()),
            f"{name}_nmse": max(0.0, 1 - errors.mean() / true.var(axis=0).mean()),
        }
    return scores


def pseudotime_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """|Pearson's r|, and the RMSE once both run from 0 to 1 in the same direction."""
    both = ~np.isnan(true + predicted)
    if both.sum() < 2 or not (np.ptp(true[both]) and np.ptp(predicted[both])):
        return {"abs_pearson": 0.0, "rmse": np.nan}
    true, predicted = unit_interval(true[both]), unit_interval(predicted[both])
    r = np.corrcoef(true, predicted)[0, 1]
    errors = true - (predicted if r > 0 else 1 - predicted)
    return {"abs_pearson": abs(r), "rmse": np.sqrt(np.mean(errors**2))}
