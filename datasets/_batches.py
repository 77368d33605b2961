"""Dealing simulated cells into batches, and what a batch does to them."""

from dataclasses import dataclass

import numpy as np

MAKE_UPS = ("even", "uneven", "private", "nested")
_RESPONSE_SPREAD = 0.25
_DEPTH_SPREAD = 0.5  # of the log depth, as a share of the genes' effect


def assign_batches(
    make_up: str,
    n_batches: int,
    label: np.ndarray,
    position: np.ndarray,
    day: np.ndarray,
    private: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each cell's batch, from 0."""
    odds = np.zeros((len(label), n_batches))
    if make_up == "uneven":
        kinds, kind = np.unique(label, return_inverse=True)
        leaning = rng.permutation(np.linspace(-3, 3, n_batches))
        odds += rng.normal(0, 1, (len(kinds), n_batches))[kind] + np.outer(position - 0.5, leaning)
    if make_up == "nested":
        odds[day[:, None] != np.arange(n_batches) % (day.max() + 1)] = -np.inf
    return np.where(private, 0, (odds + rng.gumbel(size=odds.shape)).argmax(axis=1))


@dataclass(frozen=True)
class BatchEffect:
    """Each cell's `batch`, how strongly its state `responds`, and its factor on `depth`."""

    batch: np.ndarray
    by_gene: np.ndarray
    responds: np.ndarray
    depth: np.ndarray

    @classmethod
    def of(
        cls,
        batch: np.ndarray,
        biology: np.ndarray,
        n_genes: int,
        size: float,
        rng: np.random.Generator,
    ) -> BatchEffect:
        """`biology` has each cell's log fold changes, which decide its state."""
        n_batches = batch.max() + 1
        state = biology @ rng.normal(size=biology.shape[1])
        responds = np.exp(_RESPONSE_SPREAD * (state - state.mean()) / (state.std() or 1))
        depth = np.exp(_DEPTH_SPREAD * size * rng.normal(size=n_batches))
        return cls(batch, size * rng.normal(size=(n_batches, n_genes)), responds, depth[batch])

    def log_fold_changes(self, rows: np.ndarray) -> np.ndarray:
        return self.by_gene[self.batch[rows]] * self.responds[rows, None]
