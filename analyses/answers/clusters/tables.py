"""A row for each cluster."""

import numpy as np
import pandas as pd
from natsort import index_natsorted

from ....core.values import Groups
from ...clusters import tree
from ...clusters.artefacts import POOR
from ...clusters.matching import distinctness, stability
from ...clusters.own import HIDES, MIXED, judge_clusters
from ...partitions import overlaps
from ..consensus.clusters import ClusterConsensus
from ..replication import occurrence

SEPARATE, ADJOINING = "separate", "adjoining"
CLUSTER_COLUMNS = (
    *("cluster", "cells", "stability", "samples"),
    *("distinct", "merges_with", "finding", "concerns"),
)
SUBCLUSTER_COLUMNS = ("subcluster", "cluster", "cells", "distinct", "flag", "samples")


def consensus_table(clusters: ClusterConsensus) -> pd.DataFrame:
    """Each consensus cluster, with what sets it apart."""
    hierarchy, labels = clusters.hierarchy, clusters.labels
    population = overlaps(labels, hierarchy.populations).argmax(axis=1)
    touching = tree.CUT if hierarchy.is_continuum else ADJOINING
    finding = pd.Series(np.where(np.bincount(population)[population] > 1, touching, SEPARATE))
    finding[list(hierarchy.rare)] = tree.RARE
    finding[overlaps(labels, 1 * (hierarchy.cell_flags == POOR)).argmax(axis=1) == 1] = POOR
    names = np.arange(hierarchy.n_clusters).astype(str)
    return _standing(labels, names, clusters).assign(finding=finding)


def own_table(own: Groups, clusters: ClusterConsensus) -> pd.DataFrame:
    """Each of a user's clusters, with what it is beside the consensus."""
    names = own.names.astype(str)
    table = _standing(own.labels, names, clusters).query("cells > 0")
    judged = judge_clusters(
        own.labels, clusters.hierarchy, clusters.partitions, clusters.splits, clusters.doublet
    )
    concerns = [
        "+".join(map(str, others if finding in (HIDES, MIXED) else names[others]))
        for finding, others in judged.values()
    ]
    table = table.assign(finding=[finding for finding, _ in judged.values()], concerns=concerns)
    return table.iloc[index_natsorted(table["cluster"])]


def subcluster_table(clusters: ClusterConsensus) -> pd.DataFrame:
    """In the order of their clusters."""
    hierarchy = clusters.hierarchy
    names, parents = hierarchy.subcluster_names, hierarchy.parents(hierarchy.clusters)
    table = _standing(hierarchy.subclusters, names, clusters)
    table = table.assign(subcluster=names, cluster=parents, flag=table.index.map(hierarchy.flags))
    return table.sort_values("cluster", kind="stable").reindex(columns=list(SUBCLUSTER_COLUMNS))


def _standing(labels: np.ndarray, names: np.ndarray, clusters: ClusterConsensus) -> pd.DataFrame:
    table = distinctness(labels, clusters.fine_enough)
    table = table.assign(
        cluster=names[: len(table)],
        cells=np.bincount(labels[labels >= 0]),
        stability=stability(labels, clusters.partitions),
        merges_with=np.append(names, "")[table["merges_with"]],
    )
    if batch := clusters.splits.data.batch:
        table["samples"] = occurrence(labels, batch)["samples"]
    return table
