"""How alike two networks are, whatever their cells."""

from itertools import combinations, pairwise
from math import comb

import numpy as np
import scipy

from .milestones import Milestones

_WIDTH = 0.1
_MAX_FLIPS = 5
_MAX_COMBINATIONS = 12_650


def topology_scores(truth: Milestones, prediction: Milestones) -> dict[str, float]:
    """`him`, `edge_flip` and `isomorphic`."""
    matrices = [_length_matrix(network) for network in (truth, prediction)]
    size = max(map(len, matrices))
    first, second = (np.pad(matrix, (0, size - len(matrix))) for matrix in matrices)
    return {
        "him": _him(first, second),
        "edge_flip": _edge_flip(first > 0, second > 0),
        "isomorphic": float(_isomorphic(first > 0, second > 0)),
    }


def _length_matrix(network: Milestones) -> np.ndarray:
    """Symmetric, and with a sum of 1. New nodes halve parallel edges and a lone edge."""
    pairs = [tuple(sorted(pair)) for pair in network.edges.tolist()]
    n_nodes, pieces = network.edges.max() + 1, []
    for (a, b), length in zip(pairs, network.lengths, strict=True):
        middle = [n_nodes] if pairs.count((a, b)) > 1 else []
        path = [0, 1, 2] if len(pairs) == 1 else [a, *middle, b]
        n_nodes = max(n_nodes, max(path) + 1)
        pieces += [(*pair, max(length, 1e-300) / (len(path) - 1)) for pair in pairwise(path)]
    matrix = np.zeros((n_nodes, n_nodes))
    for a, b, length in pieces:
        matrix[a, b] = matrix[b, a] = length
    return matrix / matrix.sum()


def _him(first: np.ndarray, second: np.ndarray) -> float:
    """One less the Hamming–Ipsen–Mikhailov distance."""
    n = len(first)
    hamming = np.abs(first - second).sum() / (n * (n - 1))
    laplacians = np.array([np.diag(matrix.sum(axis=1)) - matrix for matrix in (first, second)])
    modes = np.sqrt(np.abs(np.linalg.eigvalsh(laplacians).round(5)))[:, 1:]
    areas = (np.pi / 2 + np.arctan(modes / _WIDTH)).sum(axis=1)

    def squared_difference(frequency: float) -> float:
        densities = (_WIDTH / ((frequency - modes) ** 2 + _WIDTH**2)).sum(axis=1) / areas
        return (densities[0] - densities[1]) ** 2

    spectral = scipy.integrate.quad(squared_difference, 0, np.inf, limit=200)[0]
    return max(0.0, 1 - float(np.sqrt((hamming**2 + spectral) / 2)))


def _edge_flip(first: np.ndarray, second: np.ndarray) -> float:
    present, absent = np.argwhere(np.triu(first, 1)), np.argwhere(np.triu(~first, 1))
    surplus, wanted = second.sum() // 2 - len(present), np.sort(second.sum(axis=1))
    for n_flips in range(abs(surplus), _MAX_FLIPS + 1, 2):
        n_added, n_removed = (n_flips + surplus) // 2, (n_flips - surplus) // 2
        ways = comb(len(absent), n_added), comb(len(present), n_removed)
        if not 0 < min(ways) <= max(ways) <= _MAX_COMBINATIONS:
            break
        additions, gained = _choices(absent, n_added, len(first))
        for removal, lost in zip(*_choices(present, n_removed, len(first)), strict=True):
            possible = (np.sort(first.sum(axis=1) + gained - lost) == wanted).all(axis=1)
            for addition in additions[possible]:
                flipped, (a, b) = first.copy(), np.vstack([removal, addition]).T
                flipped[a, b] = flipped[b, a] = ~first[a, b]
                if _isomorphic(flipped, second):
                    return max(0.0, 1 - n_flips / max(2 * len(present) + surplus - 2, 1))
    return 0.0


def _choices(pairs: np.ndarray, count: int, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Every choice of `count` pairs, and how often each choice touches each node."""
    chosen = pairs[np.array(list(combinations(range(len(pairs)), count)), dtype=int)]
    return chosen, (chosen[..., None] == np.arange(n_nodes)).sum(axis=(1, 2))


def _isomorphic(first: np.ndarray, second: np.ndarray) -> bool:
    import igraph

    a, b = (igraph.Graph(len(m), np.argwhere(np.triu(m)).tolist()) for m in (first, second))
    return a.isomorphic(b)
