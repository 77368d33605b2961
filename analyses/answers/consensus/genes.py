"""How often, across pipelines, a gene follows the trajectory."""

import numpy as np
import pandas as pd

from ....core.dataset import Dataset
from ....core.numerics.ranks import unit_rows
from ...gene_trends import (
    DIRECTIONS,
    MAX_CELLS,
    N_FUNCTIONS,
    GeneFits,
    directions,
    selection_threshold,
)
from .ordering import OrderingConsensus, PartOrdering

ROBUST = 0.8  # Convention: a share of the pipelines.
TRAJECTORY_COLUMNS = (
    "trajectory_frequency",
    "direction",
    "direction_agreement",
    "explained",
    "lineage",
)


def lineage_genes(
    data: Dataset, orderings: np.ndarray, consensus: OrderingConsensus
) -> pd.DataFrame:
    """A row per lineage and gene, by the gene's position: how often the orderings select it there.

    `specificity` is the gene's correlation with being on this lineage and no other of its tree.
    """
    counts, agreed, tables = data.counts.values, consensus.trajectory.pseudotime, []
    for number, part in consensus.parts.items():
        specificities = _specificities(data, part)
        for name, own, specificity in zip(
            consensus.letters[number], part.on.T, specificities, strict=True
        ):
            if len(cells := part.rows[own][:MAX_CELLS]) > N_FUNCTIONS:
                along = orderings.take(cells, axis=1)
                signs = np.where(unit_rows(along.copy()) @ agreed[cells] < 0, -1, 1)
                table = _selections(GeneFits(counts, cells, data.batches), along * signs[:, None])
                tables.append(table.assign(lineage=name, specificity=specificity))
    return (
        pd.concat(tables) if tables else pd.DataFrame(columns=[*TRAJECTORY_COLUMNS, "specificity"])
    )


def on_best_lineage(table: pd.DataFrame) -> pd.DataFrame:
    """One of those rows for each gene."""
    ranked = table.sort_values(["trajectory_frequency", "explained"], ascending=False)
    best = ranked[~ranked.index.duplicated()].sort_index().drop(columns="specificity")
    return best.assign(lineage=best["lineage"].where(best["direction"] != "", ""))


def _specificities(data: Dataset, part: PartOrdering) -> np.ndarray:
    """Lineages × genes, among the cells that are on one lineage alone. NaN is mere chance."""
    committed = np.flatnonzero(part.on.sum(axis=1) == 1)[:MAX_CELLS]
    if part.on.shape[1] == 1 or len(committed) <= N_FUNCTIONS:
        return np.full((part.on.shape[1], len(data.counts.genes)), np.nan)
    fits = GeneFits(data.counts.values, part.rows[committed], data.batches)
    found = fits.correlations(part.on[committed])
    return np.where(found**2 >= selection_threshold(fits.n_free, 1), found, np.nan)


def _selections(fits: GeneFits, orderings: np.ndarray) -> pd.DataFrame:
    threshold = selection_threshold(fits.n_free, N_FUNCTIONS - 1)
    counts, total = np.zeros((len(DIRECTIONS), len(fits.means))), np.zeros(len(fits.means))
    for explained, curves in fits.along(orderings):
        counts += (np.arange(len(counts))[:, None] == directions(curves)) & (explained >= threshold)
        total += explained
    selected = counts.sum(axis=0)
    columns = (
        selected / len(orderings),
        np.where(selected > 0, DIRECTIONS[counts.argmax(axis=0)], ""),
        counts.max(axis=0) / np.where(selected > 0, selected, np.nan),
        total / len(orderings),
    )
    return pd.DataFrame(dict(zip(TRAJECTORY_COLUMNS[:-1], columns, strict=True)))
