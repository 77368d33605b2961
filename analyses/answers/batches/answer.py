"""What each correction did and what recurs across samples, or else a column to pass as --batch."""

from typing import Any

import numpy as np
import pandas as pd

from ....core.pipeline_table import NONE
from ...structure.samples import splitting_column
from ...structure.verdict import CONTINUOUS
from .. import replication
from ..consensus.answer import consensus_of, flat_embedding
from ..consensus.ordering import OrderingConsensus
from ..interface import Answer, Findings, StudyResults
from ..noise_floor.repeats import without_each_sample
from ..structure.answer import structure_of
from .corrections import correction_table, corrections_of

_REPLICATION = ("kind", "name", "cells", "column", *replication.COLUMNS)


def _conclude(results: StudyResults) -> Findings:
    tables = {
        "corrections": correction_table(results),
        "replication": _replication_table(results),
        "batch_map": _batch_map(results),
    }
    return Findings(
        tables, {"batches": _about_batches(results), "unnamed_batch": _unnamed(results)}
    )


def _about_batches(results: StudyResults) -> dict[str, Any] | None:
    plan, batch = results.plan, results.lenient_data.batch
    if batch is None:
        return None
    return {
        "count": len(np.unique(batch.labels[batch.labels >= 0])),
        "can_be_corrected": plan.dataset.can_be_corrected,
        **plan.dataset.batch_columns.facts(batch, results.shared(structure_of).unmatched),
        "left_out": list(without_each_sample(plan, plan.subsets[0])),
    }


def _unnamed(results: StudyResults) -> dict[str, Any] | None:
    plan, data = results.plan, results.plan.dataset
    structure, cells = results.shared(structure_of), plan.subsets[0].cells
    found = splitting_column(structure.components, cells, data.batch_columns.suspects, data.time)
    return found and found | {"input": plan.source}


def _replication_table(results: StudyResults) -> pd.DataFrame:
    """For each `--batch` column."""
    consensus = results.shared(consensus_of)
    groupings: dict[str, tuple[np.ndarray, list[str]]] = {}
    if clusters := consensus.clusters:
        groupings["cluster"] = (
            clusters.labels[clusters.everyone],
            list(map(str, range(clusters.labels.max() + 1))),
        )
    if consensus.ordering and consensus.structure.verdict == CONTINUOUS:
        ordering = consensus.ordering[0]
        arms = _arms(ordering)[consensus.along_parts]
        groupings["lineage"] = arms, list(ordering.lineages)[: arms.max() + 1]
    tables = [
        replication.occurrence(labels, consensus.placement.groups(samples)).assign(
            kind=kind, name=names, cells=np.bincount(labels[labels >= 0]), column=column
        )
        for column, samples in results.plan.dataset.batch_columns.given.items()
        for kind, (labels, names) in groupings.items()
    ]
    return pd.concat(tables or [pd.DataFrame()]).reindex(columns=list(_REPLICATION))


def _arms(ordering: OrderingConsensus) -> np.ndarray:
    """Each cell's lineage, or −1. A branch counts by its later half, since forks are blurred."""
    arms = np.where(ordering.on.sum(axis=1) == 1, ordering.on.argmax(axis=1), -1)
    if ordering.on.shape[1] > 1:
        pseudotime = pd.Series(ordering.trajectory.pseudotime)
        arms[pseudotime < pseudotime.groupby(arms).transform("median")] = -1
    return arms


def _batch_map(results: StudyResults) -> pd.DataFrame:
    """Each cell's batch, and where it lies without correction."""
    table = pd.DataFrame(columns=["cell", "sample", "x", "y"])
    if batch := results.lenient_data.batch:
        corrections = corrections_of(results)
        flat = flat_embedding(results, set(corrections.index[corrections == NONE]))
        table["cell"], table["sample"] = batch.cells, np.append(batch.names, "")[batch.labels]
        table[["x", "y"]] = np.full((len(table), 2), np.nan) if flat is None else flat[1]
    return table


ANSWER = Answer(tables=("corrections", "replication", "batch_map"), conclude=_conclude, early=True)
