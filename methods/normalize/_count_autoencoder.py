"""DCA's network and its training, in JAX."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from ..shared.networks import (
    Weights,
    batches,
    dense_layer,
    epochs_since_best,
    pad_inputs,
    pad_outputs,
    padded,
    product,
    rmsprop,
    zeros_like,
)

# isort: split
import jax
import jax.numpy as jnp
import numpy as np

_HIDDEN = (64, 32, 64)
_BATCH = 32
_MOMENTUM = 0.99
_PLATEAU, _PATIENCE = 10, 15
_GUARD = 1e-10


@dataclass(frozen=True)
class Fit:
    """The fitted means, before size factors, and the validation loss of each epoch."""

    mean: np.ndarray
    losses: list[float]


def fit_autoencoder(
    counts: np.ndarray,
    training: np.ndarray,
    validation: np.ndarray,
    *,
    zero_inflated: bool,
    max_epochs: int,
    rng: np.random.Generator,
) -> Fit:
    """Train on dense counts in which every cell and gene has some."""
    n_cells, n_genes = counts.shape
    width = padded(n_genes, 256)
    totals = counts.sum(axis=1, dtype=np.float64)
    factors = (totals / np.median(totals)).astype(np.float32)
    counts = np.pad(counts, ((0, 0), (0, width - n_genes)))
    inputs = np.log1p(counts / factors[:, None])
    inputs -= inputs.mean(axis=0)
    inputs /= np.maximum(inputs.std(axis=0, ddof=1), 1e-6)
    genes = (np.arange(width) < n_genes).astype(np.float32)

    def batch(rows: np.ndarray, mask: np.ndarray) -> tuple[Any, ...]:
        return inputs[rows], counts[rows], factors[rows], mask, genes

    weights = _first_weights(n_genes, width, 2 + zero_inflated, rng)
    statistics = [(np.zeros(size, "f4"), np.ones(size, "f4")) for size in _HIDDEN]
    state, rate, losses = zeros_like(weights), 1e-3, []
    plateau_best, plateau = np.inf, 0
    for _ in range(max_epochs):
        for rows, mask in batches(rng.permutation(training), _BATCH, _BATCH):
            weights, state, statistics = _step(weights, state, rate, statistics, *batch(rows, mask))
        parts = batches(validation, _BATCH, 8)
        total = sum(float(_summed_loss(weights, statistics, *batch(*part))) for part in parts)
        losses.append(total / len(validation))
        if epochs_since_best(losses) >= _PATIENCE:
            break
        plateau += 1
        if losses[-1] < plateau_best - 1e-4:
            plateau_best, plateau = losses[-1], 0
        elif plateau >= _PLATEAU:
            rate, plateau = rate / 10, 0
    for rows, mask in batches(np.arange(n_cells), _BATCH, _BATCH):
        inputs[rows[mask > 0]] = np.asarray(_predict(weights, statistics, inputs[rows]))[mask > 0]
    return Fit(inputs[:, :n_genes], losses)


def _first_weights(n_genes: int, width: int, n_heads: int, rng: np.random.Generator) -> Weights:
    # A bias before batch normalisation has no effect, so hidden layers carry only its shift.
    hidden = [dense_layer(*size, rng) for size in pairwise((n_genes, *_HIDDEN))]
    hidden[0] = pad_inputs(hidden[0], width)
    heads = [pad_outputs(dense_layer(_HIDDEN[-1], n_genes, rng), width) for _ in range(n_heads)]
    return jax.device_put((hidden, heads))


def _heads(weights: Weights, statistics: Any, x: Any, mask: Any = None) -> tuple[list[Any], Any]:
    """The heads' linear outputs. With a mask this is training: it uses the batch's statistics."""
    updated = []
    for (matrix, shift), running in zip(weights[0], statistics, strict=True):
        x = product(x, matrix)
        mean, variance = running
        if mask is not None:
            mean = mask @ x / mask.sum()
            variance = mask @ (x - mean) ** 2 / mask.sum()
        updated.append(jax.tree.map(_moving_average, running, (mean, variance)))
        x = jax.nn.relu((x - mean) * jax.lax.rsqrt(variance + 1e-3) + shift)
    return [product(x, matrix) + bias for matrix, bias in weights[1]], updated


def _moving_average(old: Any, new: Any) -> Any:
    return _MOMENTUM * old + (1 - _MOMENTUM) * new


def _mean(linear: Any) -> Any:
    return jnp.exp(jnp.clip(linear, np.log(1e-5), np.log(1e6)))


def negative_log_likelihood(heads: list[Any], counts: Any, factors: Any) -> Any:
    """Per entry, under the negative binomial, or the zero-inflated one if there is a third head."""
    mean = _mean(heads[0]) * factors
    theta = jnp.clip(_softplus(heads[1]), 1e-4, 1e4)
    log_ratio = _log1p(mean / theta)
    gammas = _log_rising(jnp.ones(()), counts) - _log_rising(theta, counts)
    loss = gammas + (theta + counts) * log_ratio + counts * jnp.log(theta / mean)
    if len(heads) == 2:
        return loss
    dropout = jax.nn.sigmoid(heads[2])
    zero = dropout + (1 - dropout) * jnp.exp(-theta * log_ratio)
    return jnp.where(counts > 0, loss - jnp.log(1 - dropout + _GUARD), -jnp.log(zero + _GUARD))


def likelihood_gradients(heads: list[Any], counts: Any, factors: Any) -> list[Any]:
    """The derivatives of `negative_log_likelihood` by each head.

    They are written out because automatic ones evaluate digamma twice for every entry, which
    costs more than the rest of training together.
    """
    mean = _mean(heads[0]) * factors
    decay = jnp.exp(-jnp.abs(heads[1]))
    softplus = _softplus(heads[1])
    theta = jnp.clip(softplus, 1e-4, 1e4)
    log_ratio, residual = _log1p(mean / theta), (mean - counts) / (mean + theta)
    by_mean = theta * residual * ((heads[0] > np.log(1e-5)) & (heads[0] < np.log(1e6)))
    by_theta = (log_ratio - residual - _digamma_gap(theta, counts)) * (theta == softplus)
    by_theta *= jnp.where(heads[1] > 0, 1, decay) / (1 + decay)
    if len(heads) == 2:
        return [by_mean, by_theta]
    dropout = 1 / (1 + jnp.exp(-heads[2]))
    sampled_zero = (1 - dropout) * jnp.exp(-theta * log_ratio)
    counted = jnp.where(counts > 0, 1, sampled_zero / (dropout + sampled_zero + _GUARD))
    return [counted * by_mean, counted * by_theta, dropout + counted - 1]


def _log1p(x: Any) -> Any:
    # XLA vectorises `log` on CPUs, but not `log1p`.
    return jnp.where(x < 0.01, x * (1 - x * (0.5 - x / 3)), jnp.log(1 + x))


def _softplus(x: Any) -> Any:
    return jnp.maximum(x, 0) + _log1p(jnp.exp(-jnp.abs(x)))


def _log_rising(theta: Any, x: Any) -> Any:
    """log Γ(θ + x) − log Γ(θ): two steps of the recurrence, then Stirling's series."""
    low, high = theta + 2, theta + x + 2
    recurrence = jnp.log((theta + x) / theta * ((theta + x + 1) / (theta + 1)))
    tails = [(1 / 12 - 1 / (360 * z * z)) / z for z in (low, high)]
    stirling = (low - 0.5) * _log1p(x / low) + x * (jnp.log(high) - 1) + tails[1] - tails[0]
    return stirling - recurrence


def _digamma_gap(theta: Any, x: Any) -> Any:
    """ψ(θ + x) − ψ(θ): two steps of the recurrence, then the series in 1 / (z − ½)."""
    low, high = theta + 1.5, theta + x + 1.5
    recurrence = x / (theta * (theta + x)) + x / ((theta + 1) * (theta + x + 1))
    a, b = 1 / (low * low), 1 / (high * high)
    return recurrence + _log1p(x / low) + (b - a) * (1 / 24 - 7 / 960 * (a + b))


def _surrogate_loss(
    weights: Weights, statistics: Any, x: Any, counts: Any, factors: Any, mask: Any, genes: Any
) -> tuple[Any, Any]:
    """A sum with the same gradient as the mean loss over the batch's entries."""
    heads, updated = _heads(weights, statistics, x, mask)
    share = jnp.outer(mask / mask.sum(), genes / genes.sum())
    slopes = likelihood_gradients(jax.lax.stop_gradient(heads), counts, factors[:, None])
    return sum((h * s * share).sum() for h, s in zip(heads, slopes, strict=True)), updated


@partial(jax.jit, donate_argnums=(0, 1))
def _step(weights: Weights, state: Weights, rate: float, *batch: Any) -> tuple[Any, Any, Any]:
    gradient, statistics = jax.grad(_surrogate_loss, has_aux=True)(weights, *batch)
    gradient = jax.tree.map(lambda g: jnp.clip(g, -5, 5), gradient)
    return *rmsprop(weights, gradient, jax.tree.map(jnp.square, gradient), state, rate), statistics


@jax.jit
def _summed_loss(
    weights: Weights, statistics: Any, x: Any, counts: Any, factors: Any, mask: Any, genes: Any
) -> Any:
    heads, _ = _heads(weights, statistics, x)
    return mask @ negative_log_likelihood(heads, counts, factors[:, None]) @ genes / genes.sum()


@jax.jit
def _predict(weights: Weights, statistics: Any, x: Any) -> Any:
    return _mean(_heads(weights, statistics, x)[0][0])
