"""Slingshot as the dynverse benchmark wraps it (Saelens et al. 2019)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy

from ...core.errors import note
from ...core.numerics.linalg import principal_components
from ...core.trajectory import Trajectory
from ...core.values import Expression
from ..plugin import Cost
from ..registry import register
from ._cluster_tree import cluster_distances, cluster_members, lineage_paths
from ._lineage_curves import fit_lineage_curves
from ._medoids import pam

PAM_MAX_CELLS = 2000
_N_COMPONENTS = 20
_MIN_DIMENSIONS = 3
_CLUSTER_COUNTS = range(3, 11)
_MAX_ITERATIONS = 10


@register(
    "trajectory",
    name="slingshot_dyn",
    version=2,
    takes=Expression,
    scores=("geodesic",),
    libraries=("scikit-learn",),
    cites="Street et al. 2018, BMC Genomics 19:477",
    cost=Cost(cells=0.2, entries=0.15, cell_pairs=0.3, pairs_up_to=PAM_MAX_CELLS),
)
@dataclass(frozen=True, kw_only=True)
class SlingshotDyn:
    """Slingshot with its own choice of components and clusters, giving a tree of those clusters."""

    def run(self, expression: Expression, *, rng: np.random.Generator) -> Trajectory:
        most = min(_N_COMPONENTS, min(expression.values.shape) - 1)
        points = principal_components(expression.values, most).astype(np.float64)
        points = points[:, : scree_elbow(points.std(axis=0))]
        members = cluster_members(_medoid_labels(points, rng))
        distances = cluster_distances(points, members)
        paths = lineage_paths(distances, None)
        pseudotime, weights = fit_lineage_curves(points, members, paths, _MAX_ITERATIONS)
        if len(members) == 1:
            return Trajectory.line(pseudotime[:, 0], cells=expression.cells)

        edges = list(dict.fromkeys(pair for path in paths for pair in pairwise(path)))
        edge, along = np.zeros(len(points), dtype=int), np.zeros(len(points))
        for lineage, path in enumerate(paths):
            own, time = weights.argmax(axis=1) == lineage, pseudotime[:, lineage]
            stops = np.maximum.accumulate([time[members[cluster]].mean() for cluster in path])
            place = np.interp(time[own], stops, np.arange(len(path)))
            step = np.minimum(place.astype(int), len(path) - 2)
            edge[own] = np.array([edges.index(pair) for pair in pairwise(path)])[step]
            along[own] = place - step
        lengths = np.array([distances[pair] for pair in edges])
        return Trajectory.network(
            np.array(edges),
            lengths,
            edge,
            along * lengths[edge],
            cells=expression.cells,
            root=paths[0][0],
        )


def scree_elbow(deviations: np.ndarray) -> int:
    """How many components come before the earlier of two estimates of the scree plot's bend."""
    if len(deviations) <= _MIN_DIMENSIONS:
        return len(deviations)
    x = np.arange(1.0, len(deviations) + 1)
    misfits = []
    for bend in range(2, 11):
        design = np.column_stack([np.ones(len(x)), x, np.maximum(x - bend, 0)])
        residuals = deviations - design @ np.linalg.lstsq(design, deviations)[0]
        misfits.append(residuals**2 @ np.where(x > 10, 2, 1))
    chord = np.interp(x, x[[0, -1]], deviations[[0, -1]])
    before_bend = min(np.argmin(misfits) + 1, np.abs(deviations - chord).argmax())
    return max(_MIN_DIMENSIONS, int(before_bend))


def _medoid_labels(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from sklearn.metrics import silhouette_score

    sample = points
    if len(points) > PAM_MAX_CELLS:
        note(f"over {PAM_MAX_CELLS:,} cells: the medoids come from a sample")
        sample = rng.choice(points, PAM_MAX_CELLS, replace=False)
    distance = scipy.spatial.distance.cdist(sample, sample)
    n_distinct = len(np.unique(sample, axis=0))
    fits = [pam(distance, k) for k in _CLUSTER_COUNTS if k < n_distinct]
    if not fits:
        return np.unique(points, axis=0, return_inverse=True)[1].ravel()
    widths = [
        silhouette_score(distance, distance[medoids].argmin(axis=0), metric="precomputed")
        for medoids in fits
    ]
    # The wrapper takes one cluster more than the best, and the published scores rest on that.
    medoids = fits[min(int(np.argmax(widths)) + 1, len(fits) - 1)]
    return scipy.spatial.distance.cdist(points, sample[medoids]).argmin(axis=1)
