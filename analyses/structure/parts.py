"""The parts of the data: sets of cells with next to no neighbours between them."""

import numpy as np
import scipy

from ...core.numerics.neighbors import nearest_among, nearest_neighbors, neighbor_matrix
from ...core.numerics.ranks import labels_by_size
from ...methods.shared.graphs import weighted_communities
from ..clusters.partitions import indicator

FEWEST_CELLS = 12  # Convention.
_N_NEIGHBORS = 20  # Convention.
_RESOLUTION = 1.5  # Convention.
_FEWEST_LINKS = 0.01  # Tuned: of the squared number of neighbours. An even line has about 0.1.
_DOUBLED, _BETWEEN, _MOST_DOUBLETS = 1.35, 0.4, 0.05  # Tuned: see `_is_doublets`.


def find_parts(points: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Label the parts, largest first. Stray cells and clumps of doublets are −1.

    Only mutual neighbours are linked. A doublet's nearest cells have nearer ones of their own, so
    neither it nor a cell of mostly ambient RNA makes a bridge.
    """
    k = min(_N_NEIGHBORS, len(points) // 4)
    near = nearest_neighbors(points, k + 1)[0][:, 1:]
    links = neighbor_matrix(near, np.ones(near.shape))
    links = links.minimum(links.T).tocsr()
    labels = weighted_communities(links, rng, resolution=_RESOLUTION)
    members = indicator(labels)
    joined = _joined((members @ links @ members.T).toarray() / k**2)
    return sound_parts(joined[labels], points, depth)


def sound_parts(labels: np.ndarray, points: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The labels by size, with −1 for groups of a few cells and for clumps of doublets."""
    labels = labels_by_size(labels)
    sizes = np.bincount(labels)
    is_part = sizes >= min(FEWEST_CELLS, int(sizes.max()))
    for part in np.flatnonzero(is_part)[:1:-1]:
        is_part[part] = not _is_doublets(part, labels, points, depth)
    return np.where(is_part, np.cumsum(is_part) - 1, -1)[labels]


def with_strays(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each cell with no part takes that of its nearest cell."""
    labels, known = labels.copy(), labels >= 0
    if not known.all():
        labels[~known] = labels[known][nearest_among(points[~known], points[known], 1)[:, 0]]
    return labels


def _joined(flux: np.ndarray) -> np.ndarray:
    """Each community's part. The best linked join first, and their links add up."""
    part = np.arange(len(flux))
    np.fill_diagonal(flux, 0)
    while flux.max() >= _FEWEST_LINKS:
        first, second = np.unravel_index(flux.argmax(), flux.shape)
        flux[first] += flux[second]
        flux[:, first] = flux[first]
        flux[second] = flux[:, second] = flux[first, first] = 0
        part[part == second] = first
    return part


def _is_doublets(part: int, labels: np.ndarray, points: np.ndarray, depth: np.ndarray) -> bool:
    """Whether a small part is deep, and lies between the cells of two larger ones."""
    own, larger = labels == part, labels < part
    if own.mean() > _MOST_DOUBLETS or np.median(depth[own]) < _DOUBLED * np.median(depth[larger]):
        return False
    centre = points[own].mean(axis=0)
    steps = np.array([points[labels == other].mean(axis=0) for other in range(part)]) - centre
    # The nearest that any mixture of the larger parts comes, against the nearest of them alone.
    scale = 1e3 * np.abs(steps).max()
    target = np.append(np.zeros(len(centre)), scale)
    miss = scipy.optimize.nnls(np.vstack([steps.T, np.full(part, scale)]), target)[1]
    return bool(miss < (1 - _BETWEEN) * np.linalg.norm(steps, axis=1).min())
