"""A row for each cluster. Its cells and samples count those outside a sketch too."""

import numpy as np
import pandas as pd
from natsort import index_natsorted

from ....core.values import Groups
from ...clusters import tree
from ...clusters.artefacts import POOR
from ...clusters.matching import distinctness, stability
from ...clusters.own import HIDES, MIXED, TINY, judge_clusters
from ...partitions import overlaps
from ..consensus.clusters import ClusterConsensus
from ..replication import occurrence

_MOST_JUDGED = 200  # Budget: of a user's clusters.
SEPARATE, ADJOINING = "separate", "adjoining"
CLUSTER_COLUMNS = (
    *("cluster", "cells", "stability", "samples"),
    *("distinct", "merges_with", "finding", "concerns"),
)
SUBCLUSTER_COLUMNS = ("subcluster", "cluster", "cells", "distinct", "flag", "samples")


def consensus_table(clusters: ClusterConsensus, batch: Groups | None) -> pd.DataFrame:
    """Each consensus cluster, with what sets it apart."""
    hierarchy, labels = clusters.hierarchy, clusters.labels
    population = overlaps(labels, hierarchy.populations).argmax(axis=1)
    touching = tree.CUT if hierarchy.is_continuum else ADJOINING
    finding = pd.Series(np.where(np.bincount(population)[population] > 1, touching, SEPARATE))
    finding[list(hierarchy.rare)] = tree.RARE
    finding[overlaps(labels, 1 * (hierarchy.cell_flags == POOR)).argmax(axis=1) == 1] = POOR
    names = np.arange(hierarchy.n_clusters).astype(str)
    table = _standing(labels[clusters.everyone], names, clusters, batch)
    return table.join(_distinct(labels, names, clusters)).assign(finding=finding)


def largest_of(own: Groups) -> Groups:
    """The clusters that are worth judging, without the cells of the others."""
    sizes = np.bincount(own.labels + 1, minlength=len(own.names) + 1)[1:]
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_JUDGED)])
    return Groups(pd.Index(kept).get_indexer(own.labels), own.names[kept], cells=own.cells)


def own_table(
    own: Groups, largest: Groups, clusters: ClusterConsensus, batch: Groups | None
) -> pd.DataFrame:
    """Each of a user's clusters, with what the `largest` of them are beside the consensus."""
    names = largest.names
    judged = judge_clusters(
        largest.labels, clusters.hierarchy, clusters.deciding, clusters.splits, clusters.doublet
    )
    findings = _distinct(largest.labels, names, clusters).assign(
        cluster=names,
        finding=[finding for finding, _ in judged],
        concerns=[
            "+".join(map(str, others if finding in (HIDES, MIXED) else names[others]))
            for finding, others in judged
        ],
    )
    table = _standing(own.labels, own.names, clusters, batch).query("cells > 0")
    table = table.merge(findings, on="cluster", how="left").fillna({"finding": TINY})
    return table.iloc[index_natsorted(table["cluster"])]


def subcluster_table(clusters: ClusterConsensus, batch: Groups | None) -> pd.DataFrame:
    """In the order of their clusters."""
    hierarchy = clusters.hierarchy
    names, parents = hierarchy.subcluster_names, hierarchy.parents(hierarchy.clusters)
    labels = hierarchy.subclusters
    table = _standing(labels[clusters.everyone], names, clusters, batch)
    table = table.join(_distinct(labels, names, clusters))
    table = table.assign(subcluster=names, cluster=parents, flag=table.index.map(hierarchy.flags))
    return table.sort_values("cluster", kind="stable").reindex(columns=list(SUBCLUSTER_COLUMNS))


def _standing(
    labels: np.ndarray, names: np.ndarray, clusters: ClusterConsensus, batch: Groups | None
) -> pd.DataFrame:
    sizes = np.bincount(labels[labels >= 0])
    table = pd.DataFrame({"cluster": names[: len(sizes)], "cells": sizes})
    table["stability"] = pd.Series(stability(labels[: len(clusters.labels)], clusters.partitions))
    if batch:
        table["samples"] = occurrence(labels, batch)["samples"]
    return table


def _distinct(labels: np.ndarray, names: np.ndarray, clusters: ClusterConsensus) -> pd.DataFrame:
    table = distinctness(labels, clusters.fine_enough)
    return table.assign(merges_with=np.append(names, "")[table["merges_with"]])
