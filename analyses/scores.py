"""Every score, as a function from aligned results to a result × result matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from ..core.hashing import scrambled_order
from ..core.trajectory import Trajectory
from ..core.values import Clusters, Transport
from . import lineages
from .correlation import MIN_SHARED, spearman_matrix
from .partitions import adjusted_rand

_N_SOURCES = 200  # Budget: with the targets, 10,000 pairs of cells.
_N_TARGETS_EACH = 50


@dataclass(frozen=True)
class PairScores:
    """Per pair of results: the score, and the cells and the pairs (of cells, lineages or runs)
    behind it. `detail` names a part of the comparison; the whole has none."""

    score: np.ndarray
    cells: np.ndarray
    pairs: np.ndarray
    detail: str = ""


Positions = Sequence[np.ndarray]
type _Names = tuple[np.dtype, bytes]


def compare(score: str, results: Sequence[Any], *, directed: bool = False) -> list[PairScores]:
    """Score all pairs of results on the cells that all of them have, matched by name.

    With `directed`, an ordering and its reverse disagree.
    """
    keys = [(result.cells.dtype, result.cells.tobytes()) for result in results]
    found = _shared_cells(tuple(dict.fromkeys(keys)))
    positions = [found[key] for key in keys]
    if len(shared := positions[0]) < MIN_SHARED:
        square = np.zeros((len(results), len(results)), dtype=int)
        return [PairScores(square * np.nan, square + len(shared), square)]
    if score == "pseudotime":
        return _pseudotime(results, positions, directed)
    return _SCORERS[score](results, positions)


@lru_cache(maxsize=4)  # a study compares many results on the same cells
def _shared_cells(packed: tuple[_Names, ...]) -> dict[_Names, np.ndarray]:
    """Where each list of names has those that all have, in an order that owes nothing to any."""
    lists = {key: pd.Index(np.frombuffer(key[1], key[0])) for key in packed}
    shared = reduce(pd.Index.intersection, lists.values())
    shared = shared[scrambled_order(shared)]
    return {key: cells.get_indexer(shared) for key, cells in lists.items()}


def _in_both(present: Sequence[np.ndarray]) -> np.ndarray:
    rows = np.array(present, dtype=np.float32)
    return (rows @ rows.T).astype(int)


def _placed_in_both(results: Sequence[Trajectory], positions: Positions) -> np.ndarray:
    return _in_both([~np.isnan(r.pseudotime[p]) for r, p in zip(results, positions, strict=True)])


def _ari(results: Sequence[Clusters], positions: Positions) -> list[PairScores]:
    labels = [result.labels[p] for result, p in zip(results, positions, strict=True)]
    score = np.empty((len(labels), len(labels)))
    for a, b in combinations_with_replacement(range(len(labels)), 2):
        score[a, b] = score[b, a] = adjusted_rand(labels[a], labels[b])
    cells = _in_both([row >= 0 for row in labels])
    return [PairScores(score, cells, cells * (cells - 1) // 2)]


def _pseudotime(
    results: Sequence[Trajectory], positions: Positions, directed: bool
) -> list[PairScores]:
    runs = [
        (result.pseudotime[:, None] if result.replicates is None else result.replicates)[p].T
        for result, p in zip(results, positions, strict=True)
    ]
    rho = np.array([spearman_matrix(np.array(run))[0] for run in zip(*runs, strict=False)])
    rho = np.ma.masked_invalid(rho if directed else np.abs(rho))
    cells = _placed_in_both(results, positions)
    return [PairScores(rho.mean(axis=0).filled(np.nan), cells, rho.count(axis=0))]


def _geodesic(results: Sequence[Trajectory], positions: Positions) -> list[PairScores]:
    first, second = sample_pairs(len(positions[0]))
    distances = [r.geodesic(p[first], p[second]) for r, p in zip(results, positions, strict=True)]
    # Single precision, so that rounding along different routes does not split a tie.
    rho, pairs = spearman_matrix(np.array(distances, dtype=np.float32))
    cells = _placed_in_both(results, positions)
    return [PairScores(np.where(cells < MIN_SHARED, np.nan, rho), cells, pairs)]


def sample_pairs(n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of a few cells, else a fixed sample with few enough sources to search from."""
    n_pairs = _N_SOURCES * _N_TARGETS_EACH
    if n_cells * (n_cells - 1) // 2 <= n_pairs:
        first, second = np.triu_indices(n_cells, 1)
        return first, second
    first = np.arange(n_pairs) % min(_N_SOURCES, n_cells)
    return first, (first + np.random.default_rng(0).integers(1, n_cells, n_pairs)) % n_cells


def _by_lineage(
    summarise: Callable[..., tuple[float, int]], results: Sequence[Trajectory], positions: Positions
) -> list[PairScores]:
    blocks = [
        (result.pseudotime[:, None] if result.lineages is None else result.lineages)[p].T
        for result, p in zip(results, positions, strict=True)
    ]
    rho, shared = spearman_matrix(np.vstack(blocks))
    jaccard = shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()) - shared, 1)
    bounds = np.cumsum([0, *map(len, blocks)])
    score, pairs = np.empty((2, len(blocks), len(blocks)))
    for a, b in combinations_with_replacement(range(len(blocks)), 2):
        block = np.s_[bounds[a] : bounds[a + 1], bounds[b] : bounds[b + 1]]
        score[a, b], pairs[a, b] = summarise(rho[block], shared[block], jaccard[block])
        score[b, a], pairs[b, a] = score[a, b], pairs[a, b]
    return [PairScores(score, _placed_in_both(results, positions), pairs.astype(int))]


def _transport(results: Sequence[Transport], positions: Positions) -> list[PairScores]:
    """Per source cell, Spearman's correlation of its transition probabilities; their median."""
    shape = (len(results), len(results))
    by_interval: dict[str, list[np.ndarray]] = {}
    intervals = [{name: cells for name, *cells in result.intervals()} for result in results]
    # A result on fewer cells may have lost a time point.
    for name in (name for name in intervals[0] if all(name in own for own in intervals)):
        rows_of, target_names = [], []
        for result, own in zip(results, intervals, strict=True):
            rows, targets = own[name]
            rows_of.append(dict(zip(result.cells[result.sources[rows]], rows, strict=True)))
            target_names.append(result.cells[targets])
        common = reduce(np.intersect1d, target_names, target_names[0])
        columns = [np.intersect1d(names, common, return_indices=True)[1] for names in target_names]
        views = list(zip(results, rows_of, columns, strict=True))
        by_interval[name] = [
            spearman_matrix(np.array([r.log_probability[row[cell], c] for r, row, c in views]))[0]
            for cell in sorted(set.intersection(*map(set, rows_of)))
        ]
    every_cell = [rho for interval in by_interval.values() for rho in interval]
    scores = []
    for detail, per_cell in {"": every_cell, **by_interval}.items():
        rho = np.ma.masked_invalid([*per_cell, np.full(shape, np.nan)])
        cells = rho.count(axis=0)
        median = np.where(cells < MIN_SHARED, np.nan, np.ma.median(rho, axis=0).filled(np.nan))
        scores.append(PairScores(median, cells, cells, detail))
    return scores


_SCORERS: dict[str, Callable[[Any, Positions], list[PairScores]]] = {
    "ari": _ari,
    "geodesic": _geodesic,
    "entropy": partial(_by_lineage, lineages.rank_entropy),
    "jaccard_entropy": partial(_by_lineage, lineages.jaccard_entropy),
    "matched_lineages": partial(_by_lineage, lineages.matched),
    "transport": _transport,
}
