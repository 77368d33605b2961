"""Durmaz & Scott's variational autoencoder and its training, in JAX."""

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

_HIDDEN = (1024, 512, 256)
_BATCH = 100
_PAD_ROWS = 4
_MAX_LOG_VARIANCE = 10
_MIN_UPDATES = 100  # the loss is flat at first, and few cells give few updates per epoch


@dataclass(frozen=True)
class Fit:
    """Each cell's latent mean, and the validation loss of each epoch."""

    latent: np.ndarray
    losses: list[float]


def fit_vae(
    points: np.ndarray,
    training: np.ndarray,
    validation: np.ndarray,
    *,
    n_genes: int,
    n_latent: int,
    rate: float,
    max_epochs: int,
    patience: int,
    rng: np.random.Generator,
) -> Fit:
    """Train on centred points."""
    n, d = points.shape
    width, n_genes = padded(d, 16), max(n_genes, d)
    points = np.pad(points, ((0, 0), (0, width - d)))

    encoder = [dense_layer(*size, rng) for size in pairwise((d, *_HIDDEN, 2 * n_latent))]
    decoder = [dense_layer(*size, rng) for size in pairwise((n_latent, *_HIDDEN[::-1], d))]
    # The outer layers start as they would on the genes, of which the points are a rotation.
    for matrix, _ in (encoder[0], decoder[-1]):
        matrix *= np.sqrt((d + _HIDDEN[0]) / (n_genes + _HIDDEN[0]))
    encoder[0], decoder[-1] = pad_inputs(encoder[0], width), pad_outputs(decoder[-1], width)
    weights = jax.device_put((encoder, decoder))
    # The validation noise is drawn once, so that chance does not decide when training stops.
    checks = [
        (points[rows], rng.standard_normal((len(rows), n_latent), np.float32), mask)
        for rows, mask in batches(validation, _BATCH, _PAD_ROWS)
    ]
    state, losses = zeros_like(jax.eval_shape(_squares, weights, n_genes)), []
    for _ in range(max_epochs):
        for rows, mask in batches(rng.permutation(training), _BATCH, _PAD_ROWS):
            noise = rng.standard_normal((len(rows), n_latent), np.float32)
            weights, state = _step(weights, state, rate, n_genes, points[rows], noise, mask)
        total = sum(float(_loss(weights, *check)) * check[-1].sum() for check in checks)
        losses.append(float(total) / len(validation))
        n_updates = len(losses) * -(-len(training) // _BATCH)
        if epochs_since_best(losses) >= patience and n_updates >= _MIN_UPDATES:
            break
    parts = [_apply(weights[0], points[rows]) for rows, _ in batches(np.arange(n), _BATCH, _BATCH)]
    return Fit(np.vstack(parts)[:n, :n_latent], losses)


@jax.jit
def _apply(layers: Weights, x: Any) -> Any:
    for matrix, bias in layers[:-1]:
        x = jax.nn.relu(product(x, matrix) + bias)
    return product(x, layers[-1][0]) + layers[-1][1]


@jax.jit
def _loss(weights: Weights, x: Any, noise: Any, mask: Any) -> Any:
    """The mean over cells of the summed squared error plus the KL divergence."""
    mean, log_variance = jnp.split(_apply(weights[0], x), 2, axis=1)
    # Past the limit exp continues as a line, so it cannot overflow and still pulls back.
    bounded = jnp.minimum(log_variance, _MAX_LOG_VARIANCE)
    variance = jnp.exp(bounded) * (1 + log_variance - bounded)
    error = _apply(weights[1], mean + jnp.exp(bounded / 2) * noise) - x
    divergence = (variance + mean**2 - 1 - log_variance).sum(axis=1) / 2
    return mask @ ((error**2).sum(axis=1) + divergence) / mask.sum()


@jax.jit
def _squares(gradient: Weights, n_genes: int) -> Weights:
    """The squared gradient, with the outer layers' spread evenly over the genes.

    RMSprop gives every coordinate an equal step. On genes that moves fastest along the leading
    components. On the components themselves it would learn their noise as fast as their signal.
    """
    encoder, decoder = jax.tree.map(jnp.square, gradient)
    encoder[0] = (encoder[0][0].sum(axis=0, keepdims=True) / n_genes, encoder[0][1])
    decoder[-1] = tuple(part.sum(axis=-1, keepdims=True) / n_genes for part in decoder[-1])
    return encoder, decoder


@partial(jax.jit, donate_argnums=(0, 1))
def _step(weights: Weights, state: Weights, rate: float, n_genes: int, *batch: Any) -> Any:
    gradient = jax.grad(_loss)(weights, *batch)
    return rmsprop(weights, gradient, _squares(gradient, n_genes), state, rate)
