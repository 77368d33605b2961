"""Moving whole batches until their like cells meet, which changes no distance within a batch."""

from dataclasses import dataclass

import numpy as np

from ..numerics.kmeans import best_kmeans
from ..numerics.neighbors import group_means
from ..numerics.sampling import evenly
from .mingling import Mingling

_MOST_MOVED, _MOST_FIXED = 400, 800  # Budget: cells.
_N_NEIGHBORS = 10  # Convention.
_MOST_LANDMARKS = 12  # Budget.
_ONE_PLACE = 2  # Convention: a squared distance, relative to that of the neighbours.
_N_ROUNDS = 6  # Budget.
_CLEARLY_BETTER = 1.05  # Tuned: the overlap that justifies the larger of two shifts.
_MET = 0.5  # Convention: a ratio of squared distances.
_ONE_STATE = 0.15  # Tuned: a share of the variance on the leading axis.
_LEADING = 0.2  # Convention: the same share, from which an axis tells states apart.
_CHANGES_STATE = 0.5  # Tuned: standard deviations along those axes.


@dataclass(frozen=True)
class Shifted:
    """The points, and which batches were left where they are because they may hold other
    populations than the rest."""

    points: np.ndarray
    unmatched: np.ndarray


def shift_batches(
    points: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
) -> Shifted:
    """Batches that mingle move as one. The groups join in order of their scatter, largest first.

    `groups` are those of `Mingling`, if the caller has them already.
    """
    if groups is None:
        groups = Mingling(points, labels).groups()
    members = [np.flatnonzero(groups[labels] == group) for group in range(groups.max() + 1)]
    first, *others = np.argsort([-len(own) * points[own].var(axis=0).sum() for own in members])
    moved, joined, unmatched = points.copy(), members[first], np.zeros(len(groups), dtype=bool)
    for group in others:
        own = members[group]
        shift = _shift(
            points[own[evenly(len(own), _MOST_MOVED)]],
            moved[joined[evenly(len(joined), _MOST_FIXED)]],
        )
        if shift is None:
            unmatched |= groups == group
        else:
            moved[own] += shift
            joined = np.concatenate([joined, own])
    if others:
        moved -= moved[joined].mean(axis=0)
    return Shifted(moved, unmatched)


def _shift(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray | None:
    """The shift from where the cells are, unless another start overlays them clearly better.

    None if it might as well turn one population into another.
    """
    overlay = _Overlay(moving, fixed)
    near = overlay.settled(np.zeros(fixed.shape[1]))
    starts = fixed.mean(axis=0) - moving.mean(axis=0), _by_landmarks(moving, fixed)
    far = max(map(overlay.settled, starts), key=lambda fit: fit[1])
    shift, _, matched = far if far[1] > _CLEARLY_BETTER * near[1] else near
    variances, axes = np.linalg.eigh(_covariance(fixed))
    widest = max(variances[-1], np.linalg.eigvalsh(_covariance(moving))[-1])
    if np.linalg.eigvalsh(_covariance(moving[matched]))[-1] < _ONE_STATE * widest:
        leading = variances > _LEADING * variances[-1]
        if np.linalg.norm(shift @ axes[:, leading] / np.sqrt(variances[leading])) > _CHANGES_STATE:
            return None
    return shift


def _by_landmarks(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Of the shifts that put one k-means centre on another, that which suits the others best."""
    ours, theirs = _landmarks(moving), _landmarks(fixed)
    shifts = (theirs[:, None] - ours).reshape(-1, ours.shape[1])
    misfits = np.sqrt(_squared_distances(shifts, shifts)).reshape(len(shifts), len(theirs), -1)
    return shifts[misfits.min(axis=1).mean(axis=1).argmin()]


def _landmarks(points: np.ndarray) -> np.ndarray:
    k = int(np.clip(len(points) // _N_NEIGHBORS, 1, _MOST_LANDMARKS))
    labels, _ = best_kmeans(points, k, n_starts=1, rng=np.random.default_rng(0))
    return group_means(points, labels)


class _Overlay:
    """Two sets of cells, and how far each cell's neighbours reach in its own set."""

    def __init__(self, moving: np.ndarray, fixed: np.ndarray) -> None:
        self._moving, self._fixed = moving, fixed
        own = [_squared_distances(each, each) for each in (moving, fixed)]
        self._reaches = list(map(_reach, own))
        # So that a state counts the same, however many cells it has.
        self._weights = [
            1 / (squared <= _ONE_PLACE * reach[:, None]).sum(axis=1)
            for squared, reach in zip(own, self._reaches, strict=True)
        ]

    def settled(self, shift: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """The shift that mutual neighbours lead to, the overlap from 0 to 1, and which moving
        cells have met a fixed one."""
        for _ in range(_N_ROUNDS):
            squared = _squared_distances(self._moving + shift, self._fixed)
            across = _reach(squared), _reach(squared.T)
            i, j = np.nonzero((squared <= across[0][:, None]) & (squared <= across[1]))
            # Far pairs count little: they join populations that each side has alone.
            relative = (squared[i, j] + 1e-12) / (self._reaches[0][i] + self._reaches[1][j])
            weights = np.exp(-2 * relative / np.median(relative))
            shift = np.average(self._fixed[j] - self._moving[i], axis=0, weights=weights)
        # By the nearest cell alone, so that a type counts as met however few of it the other has.
        overlaps = [
            reach / np.maximum(squared.min(axis=1 - side), reach)
            for side, reach in enumerate(self._reaches)
        ]
        matched = overlaps[0] > _MET
        matched[i] = True
        means = (np.average(o, weights=w) for o, w in zip(overlaps, self._weights, strict=True))
        return shift, float(sum(means)) / 2, matched


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    norms = [np.einsum("ij,ij->i", each, each) for each in (first, second)]
    return np.maximum(norms[0][:, None] + norms[1] - 2 * first @ second.T, 0).astype(np.float32)


def _reach(squared: np.ndarray) -> np.ndarray:
    k = min(_N_NEIGHBORS, squared.shape[1] // 2)
    return np.maximum(np.partition(squared, k, axis=1)[:, k], np.float32(1e-12))


def _covariance(points: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.cov(points.T, bias=True))
