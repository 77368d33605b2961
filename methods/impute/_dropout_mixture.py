"""scImpute's mixture of a Gamma, for dropouts, and a Normal, for expression."""

import math

import numpy as np

from ...core.numerics.compiling import compiled
from ..shared.polygamma import polygammas

ZERO = math.log10(1.01)  # where a count of 0 lies on scImpute's log scale
_MAX_SHAPE = 20.0


@compiled(error_model="numpy")
def fit_mixtures(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row (gene): λ, α, β, μ and σ, NaN without a fit; and each entry's Gamma posterior.

    The loose stopping rule is the original's, and its results depend on it.
    """
    n_genes, n = logs.shape
    fits, posterior = np.full((n_genes, 5), np.nan), np.zeros((n_genes, n), np.float32)
    y, log_y, count, w = np.empty(n + 1), np.empty(n + 1), np.ones(n + 1), np.empty(n + 1)
    y[0], log_y[0] = ZERO, math.log(ZERO)  # all zeros are one weighted point
    for gene in range(n_genes):
        m, total = 1, 0.0
        for value in logs[gene]:
            if value > ZERO:
                y[m], log_y[m], total = value, math.log(value), total + value
                m += 1
        if m < 3:
            continue
        count[0] = n - (m - 1)
        mu, squares = total / (m - 1), 0.0
        for i in range(1, m):
            squares += (y[i] - mu) ** 2
        share, alpha, beta, sigma = count[0] / n or 0.01, 0.5, 1.0, math.sqrt(squares / (m - 2))
        previous = 0.0
        for iteration in range(102):
            gamma_scale = alpha * math.log(beta) - math.lgamma(alpha)
            likelihood = weight = first = log_first = rest = rest_first = 0.0
            for i in range(m):
                gamma = share * math.exp(gamma_scale + (alpha - 1) * log_y[i] - beta * y[i])
                normal = math.exp(-0.5 * ((y[i] - mu) / sigma) ** 2) / (
                    sigma * math.sqrt(2 * math.pi)
                )
                density = gamma + (1 - share) * normal
                w[i] = gamma / density if gamma > 0 else 0.0
                if count[i]:
                    likelihood += count[i] * math.log10(density)
                weight += count[i] * w[i]
                first += count[i] * w[i] * y[i]
                log_first += count[i] * w[i] * log_y[i]
                rest += count[i] * (1 - w[i])
                rest_first += count[i] * (1 - w[i]) * y[i]
            if np.isnan(likelihood) or not sigma > 0:
                break
            if iteration and ((likelihood - previous) ** 2 <= 0.5 or iteration == 101):
                fits[gene] = share, alpha, beta, mu, sigma
                m = 0
                for i in range(n):
                    m += logs[gene, i] > ZERO
                    posterior[gene, i] = w[m if logs[gene, i] > ZERO else 0]
                break
            previous = likelihood if iteration else 0.0
            share, mu, squares = weight / n, rest_first / rest, 0.0
            for i in range(m):
                squares += count[i] * (1 - w[i]) * (y[i] - mu) ** 2
            sigma = math.sqrt(squares / rest)
            alpha = _gamma_shape(np.log(first / weight) - log_first / weight)
            beta = alpha * weight / first
    return fits, posterior


@compiled(error_model="numpy")
def _gamma_shape(v: float) -> float:
    """The root of log α − ψ(α) = v, by Newton's method from Minka's approximation."""
    alpha = (3 - v + np.sqrt((v - 3) ** 2 + 24 * v)) / (12 * v)
    if v <= 0 or alpha >= _MAX_SHAPE:
        return _MAX_SHAPE
    for _ in range(3):
        digamma, trigamma = polygammas(alpha)
        alpha -= (np.log(alpha) - digamma - v) / (1 / alpha - trigamma)
    return alpha
