"""Separate populations of simulated cells, and droplets that hold two cells."""

from collections.abc import Sequence

import numpy as np

_SWITCHED_SHARE = 0.08  # of the informative genes, at each step of the types' descent
_N_STATES, _STATE_SHARE, _STATE_SIZE = 2, 0.1, 0.4


def dealt(
    n_cells: int, n_parts: int, shares: Sequence[float] | None, rng: np.random.Generator
) -> np.ndarray:
    """Each cell's part, from 0. The parts are even, or as near to `shares` as whole cells allow."""
    order = rng.permutation(n_cells)
    if shares is None:
        return order % n_parts
    return np.searchsorted(np.cumsum(shares) / np.sum(shares) * n_cells, order + 0.5)


def related_types(part: np.ndarray, n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """Each cell's log fold changes. Sister types differ in few genes, and every type varies."""
    types = [np.zeros(n_genes)]
    while len(types) <= part.max():
        parent = types.pop(rng.integers(len(types)))
        for _ in range(2):
            sizes = rng.uniform(0.7, 2.5, n_genes) * rng.choice([-1, 1], n_genes, p=[0.3, 0.7])
            types.append(parent + sizes * (rng.random(n_genes) < _SWITCHED_SHARE))
    effect = rng.permutation(types)[part]
    for own in (part == each for each in np.unique(part)):
        responding = rng.random((_N_STATES, n_genes)) < _STATE_SHARE
        loadings = rng.normal(0, _STATE_SIZE, responding.shape) * responding
        effect[own] += rng.normal(size=(own.sum(), _N_STATES)) @ loadings
    return effect


def partners(batch: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """For a `share` of the cells, a cell of their batch whose like is in their droplet; else −1."""
    partner = np.full(len(batch), -1)
    for cell in rng.permutation(len(batch))[: round(share * len(batch))]:
        partner[cell] = rng.choice(np.flatnonzero(batch == batch[cell]))
    return partner
