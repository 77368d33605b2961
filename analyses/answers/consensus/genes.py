"""How often, across pipelines, a gene follows the trajectory."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy

from ....core.numerics.ranks import unit_rows
from ....core.values import Batches
from ...gene_trends import (
    DIRECTIONS,
    MAX_CELLS,
    N_FUNCTIONS,
    GeneFits,
    directions,
    selection_threshold,
)

ROBUST = 0.8  # Convention: a share of the pipelines.
TRAJECTORY_COLUMNS = (
    "trajectory_frequency",
    "direction",
    "direction_agreement",
    "explained",
    "lineage",
)


def trajectory_genes(
    counts: scipy.sparse.csr_array,
    orderings: np.ndarray,
    agreed: np.ndarray,
    lineages: Mapping[str, np.ndarray],
    batches: Batches | None,
) -> pd.DataFrame:
    """Per gene, on its best lineage: the share of orderings that select it, and its direction."""
    tables = []
    for name, on in lineages.items():
        cells = np.flatnonzero(on)[:MAX_CELLS]
        signs = np.where(unit_rows(orderings.take(cells, axis=1)) @ agreed[cells] < 0, -1, 1)
        table = _selections(GeneFits(counts, cells, batches), orderings[:, cells] * signs[:, None])
        tables.append(table.assign(lineage=np.where(table["direction"] == "", "", name)))
    ranked = pd.concat(tables).sort_values(["trajectory_frequency", "explained"], ascending=False)
    return ranked[~ranked.index.duplicated()].sort_index()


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
