"""How often, across pipelines, a gene follows the trajectory or marks a cluster."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy

from ....core.numerics.ranks import unit_rows
from ....core.values import Batches
from ...gene_trends import DIRECTIONS, MAX_CELLS, N_FUNCTIONS, GeneFits, directions
from .clusters import best_matches

ROBUST = 0.8  # Convention: a share of the pipelines.
TRAJECTORY_COLUMNS = (
    "trajectory_frequency",
    "direction",
    "direction_agreement",
    "explained",
    "lineage",
)
CLUSTER_COLUMNS = ("cluster", "cluster_frequency", "cluster_correlation")
_LEAST_EXPLAINED = 0.05  # Convention: a share of a gene's variance.
_AT_ONCE = 12  # Budget.
_CHANCE = 1e-4  # Convention: about one gene in a transcriptome passes by chance.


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
    threshold = _threshold(fits.n_free, N_FUNCTIONS - 1)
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


def marker_genes(
    values: scipy.sparse.csr_array,
    labels: np.ndarray,
    partitions: np.ndarray,
    batches: Batches | None,
) -> pd.DataFrame:
    """Each gene's best consensus cluster, and how often it is high in that cluster's best match."""
    fits = GeneFits(values, np.arange(len(labels))[:MAX_CELLS], batches)
    threshold = np.sqrt(_threshold(fits.n_free, 1))
    counts, total = np.zeros((2, labels.max() + 1, len(fits.means)))
    for some in np.array_split(partitions, -(-len(partitions) // _AT_ONCE)):
        matches = [each[:MAX_CELLS, None] == best_matches(labels, each)[0] for each in some]
        for correlations in np.split(fits.correlations(np.hstack(matches)), len(some)):
            counts += correlations >= threshold
            total += correlations
    best, genes = total.argmax(axis=0), np.arange(total.shape[1])
    frequency, correlation = (each[best, genes] / len(partitions) for each in (counts, total))
    columns = np.where(frequency > 0, best.astype(str), ""), frequency, correlation
    return pd.DataFrame(dict(zip(CLUSTER_COLUMNS, columns, strict=True)))


def _threshold(n_free: int, freedom: int) -> float:
    """The explained share that selects a gene: one that matters, and that chance rarely gives."""
    by_chance = scipy.stats.beta.isf(_CHANCE, freedom / 2, max(n_free - freedom, 1) / 2)
    return max(_LEAST_EXPLAINED, float(by_chance))
