"""Per-gene regression of counts on log depth: Poisson coefficients, then the NB's θ."""

import numpy as np

from ...core.numerics import VECTORISE
from ...core.numerics.compiling import compiled
from ..shared.polygamma import polygammas

_THETA_STEPS = 9  # sctransform stops here, converged or not, and its results depend on that
_THETA_TOLERANCE = np.finfo(float).eps ** 0.25


def fit_genes(counts: np.ndarray, log_depth: np.ndarray) -> np.ndarray:
    """θ, intercept and slope for each row of a genes × cells matrix."""
    centre = log_depth.mean()
    fits = np.empty((len(counts), 3))
    step = max(1, 30_000 // len(log_depth))  # blocks that stay in the cache
    for start in range(0, len(counts), step):
        block = np.ascontiguousarray(counts[start : start + step], dtype=np.float64)
        slope, mean, intercept = _poisson(block, log_depth - centre)
        theta = _theta(block, np.sort(block, axis=1), mean)
        fits[start : start + step] = np.column_stack([theta, intercept - slope * centre, slope])
    return fits


def _poisson(counts: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newton on the slope alone: at the optimum, the fitted mean of u equals the data's."""
    totals = counts.sum(axis=1)
    target = counts @ u / totals
    powers = np.column_stack([np.ones_like(u), u, u * u])
    limit = 300 / max(np.abs(u).max(), 1e-12)  # keeps exp finite
    slope = np.full(len(counts), np.log(10))
    low, high = np.full(len(counts), -limit), np.full(len(counts), limit)
    for _ in range(100):
        shape = np.exp(np.outer(slope, u))
        mass, first, second = (shape @ powers).T
        gap, variance = target - first / mass, second / mass - (first / mass) ** 2
        if np.all(np.abs(gap) <= 1e-10 * variance + 1e-15):
            break
        low, high = np.where(gap > 0, slope, low), np.where(gap < 0, slope, high)
        proposal = slope + np.clip(gap / np.maximum(variance, 1e-12), -10, 10)
        slope = np.where((proposal >= low) & (proposal <= high), proposal, (low + high) / 2)
    return slope, shape * (totals / mass)[:, None], np.log(totals / mass)


@compiled(error_model="numpy", fastmath=VECTORISE)
def _theta(counts: np.ndarray, ordered: np.ndarray, mean: np.ndarray) -> np.ndarray:
    n_genes, n = counts.shape
    thetas = np.empty(n_genes)
    for gene in range(n_genes):
        x, mu = counts[gene], mean[gene]
        misfit = 0.0
        for i in range(n):
            misfit += (x[i] / mu[i] - 1) ** 2
        theta = n / misfit
        for _ in range(_THETA_STEPS):
            theta = abs(theta)
            score = information = 0.0
            for i in range(n):
                inverse = 1 / (mu[i] + theta)
                score += (mu[i] - x[i]) * inverse
                information += inverse * ((mu[i] - x[i]) * inverse - mu[i] / theta)
            # Σ log(1 + μ/θ) as the logarithm of running products: few logarithms are left.
            product = 1.0
            for i in range(n):
                product *= 1 + mu[i] / theta
                if product > 1e100 or i == n - 1:
                    score -= np.log(product)
                    product = 1.0
            # The gamma terms cancel at zero counts, and repeat for equal ones.
            digamma, trigamma = polygammas(theta)
            value = digamma_gap = trigamma_gap = 0.0
            for i in range(n):
                if ordered[gene, i] != value:
                    value = ordered[gene, i]
                    shifted = polygammas(theta + value)
                    digamma_gap, trigamma_gap = shifted[0] - digamma, trigamma - shifted[1]
                score += digamma_gap
                information += trigamma_gap
            step = score / information
            if not np.isfinite(step):
                break
            theta += step
            if abs(step) <= _THETA_TOLERANCE:
                break
        thetas[gene] = max(theta, 1e-7)
    return thetas
