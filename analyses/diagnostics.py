"""Facts about a single result that show when its agreement with others means little."""

from typing import Any

import numpy as np

from ..core.trajectory import Trajectory
from ..core.values import Clusters
from .correlation import spearman
from .partitions import homogeneity

COLUMNS = (
    "coverage",
    "n_clusters",
    "n_lineages",
    "largest_tie",
    "homogeneity",
    "time_spearman",
    "depth_spearman",
)


def diagnose(result: Any, depth: np.ndarray, time: np.ndarray | None) -> dict[str, float]:
    """The `COLUMNS` that apply to a result. `depth` and `time` (−1 if unknown) follow its cells."""
    if isinstance(result, Clusters):
        values = result.labels[result.labels >= 0]
        facts = {"n_clusters": float(len(np.unique(values)))}
        if time is not None:
            facts["homogeneity"] = homogeneity(time, result.labels)
    elif isinstance(result, Trajectory):
        values = result.pseudotime[~np.isnan(result.pseudotime)]
        facts = {"depth_spearman": abs(spearman(result.pseudotime, depth))}
        if result.lineages is not None:
            facts["n_lineages"] = result.lineages.shape[1]
        if time is not None:
            facts["time_spearman"] = abs(
                spearman(result.pseudotime, np.where(time < 0, np.nan, time))
            )
    else:
        return {}
    largest = np.unique(values, return_counts=True)[1].max(initial=0)
    return facts | {
        "coverage": len(values) / result.n_cells,
        "largest_tie": largest / max(len(values), 1),
    }
