"""Whether two trajectories are explained by the same genes."""

import numpy as np
import scipy

from .forest import grow_forest
from .milestones import Milestones

_N_TREES = 2000
_MAX_TREES = 16_000  # over all milestones
_MIN_PLACED = 3


def gene_importances(
    network: Milestones, levels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each gene's mean importance in forests that predict the milestones' shares."""
    shares, levels = network.shares()[network.placed].T, levels.compress(network.placed, axis=1)
    if shares.shape[1] < _MIN_PLACED:
        return np.zeros(len(levels))
    shares = shares[:1] if len(shares) == 2 else shares  # a line's two ends pose one problem
    forests = [
        grow_forest(
            levels,
            share,
            n_trees=max(1, min(_N_TREES, _MAX_TREES // len(shares))),
            n_candidates=min(50, len(levels)),
            n_draws=min(250, len(share)),
            leaf_size=20,
            rng=rng,
        )
        for share in shares
    ]
    return np.mean([importance for importance, _ in forests], axis=0)


def importance_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """`featureimp_cor`, and `featureimp_wcor`, which weighs genes by their true importance."""
    return {
        "featureimp_cor": _correlation(true, predicted, np.ones(len(true))),
        "featureimp_wcor": _correlation(true, predicted, true),
    }


def enrichment_scores(predicted: np.ndarray, known: np.ndarray) -> dict[str, float]:
    """Two tests, each near 1 if the `known` trajectory genes are the more important."""
    if not np.ptp(predicted):
        return {"featureimp_wilcox": 0.0, "featureimp_ks": 0.0}
    groups = predicted[known], predicted[~known]
    return {
        "featureimp_wilcox": 1 - scipy.stats.mannwhitneyu(*groups, alternative="greater").pvalue,
        "featureimp_ks": scipy.stats.ks_2samp(*groups, "greater", method="asymp").pvalue,
    }


def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    if not (weights.any() and np.ptp(first[weights > 0]) and np.ptp(second[weights > 0])):
        return 0.0
    covariance = np.cov(first, second, aweights=weights)
    return max(0.0, float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])))
