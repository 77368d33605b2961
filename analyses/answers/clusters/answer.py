"""Each cluster's standing and markers, the tree that they form, and what resolution does."""

import numpy as np
import pandas as pd

from ....core.values import Groups
from ...clusters import markers, tree
from ..audit.trials import references_of
from ..consensus.answer import consensus_of
from ..interface import Answer, Findings, StudyResults
from ..kinds import stacked
from . import resolutions, tables

_COLUMNS = {
    "clusters": ("column", *tables.CLUSTER_COLUMNS),
    "subclusters": tables.SUBCLUSTER_COLUMNS,
    "splits": tree.COLUMNS,
    "markers": ("column", *markers.COLUMNS),
    "resolutions": resolutions.COLUMNS,
}
_OF_AGREEMENT = ["stability", "distinct"]


def _own_groupings(results: StudyResults) -> dict[str, Groups]:
    """The clusters of `--compare` and of audited pipelines, on the most lenient subset."""
    data, placement = results.plan.dataset, results.plan.placement
    found = {name: own for name, own in data.own_results.items() if isinstance(own, Groups)}
    for pipeline, own in results.shared(references_of).items():
        if isinstance(own, Groups):
            found[pipeline] = own.take(pd.Index(own.cells).get_indexer(data.counts.cells))
    found = {name: placement.groups(own) for name, own in found.items()}
    return {
        name: own for name, own in found.items() if own.labels[: placement.n_sketched].max() >= 0
    }


def _conclude(results: StudyResults) -> Findings:
    if not (clusters := results.shared(consensus_of).clusters):
        empty = {name: pd.DataFrame(columns=list(own)) for name, own in _COLUMNS.items()}
        return Findings(empty, {"clusters": None})
    hierarchy = clusters.hierarchy
    names = np.arange(hierarchy.n_clusters).astype(str)
    batch = results.plan.dataset.batch
    batch = batch and results.plan.placement.groups(batch)
    rows = {"": tables.consensus_table(clusters, batch)}
    marking = {"": clusters.markers.by_cluster(names)}
    for column, own in _own_groupings(results).items():
        largest = tables.largest_of(own.take(np.arange(len(clusters.labels))))
        rows[column] = tables.own_table(own, largest, clusters, batch)
        marking[column] = clusters.markers_of(largest.labels).by_cluster(largest.names)
    found = {
        "clusters": stacked(rows, _COLUMNS["clusters"]),
        "subclusters": tables.subcluster_table(clusters, batch),
        "splits": tree.split_table(hierarchy, clusters.deciding, clusters.splits),
        "markers": stacked(marking, _COLUMNS["markers"]),
        "resolutions": resolutions.resolution_table(results),
    }
    if results.shared(consensus_of).has_one_clustering:
        found["clusters"].loc[found["clusters"]["column"] == "", _OF_AGREEMENT] = np.nan
        found["subclusters"]["distinct"] = found["splits"]["apart"] = np.nan
    facts = {
        "count": hierarchy.n_clusters,
        "subclusters": len(found["subclusters"]),
        "too_coarse": sorted(clusters.too_coarse),
    }
    return Findings(found, {"clusters": facts})


ANSWER = Answer(tables=tuple(_COLUMNS), conclude=_conclude, early=True)
