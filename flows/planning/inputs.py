"""Reading an input as the settings say to."""

import inspect
from collections.abc import Iterable
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd

from ...core.dataset import Dataset, Source, open_source
from ...core.errors import InputError
from ...core.packed_annotations import packed_annotations
from ...core.values import Counts
from ...methods.plugin import Plugin
from ..settings.options import Settings

MIN_CELLS = 20
MIN_GENES = 20
MAX_CELLS = 200_000


def open_input(
    source: Source, settings: Settings, max_cells: int = MAX_CELLS
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The input's cells and their annotations."""
    return open_source(
        source,
        **settings.model_dump(include={"obs", "genes_in", "layer"}),
        min_counts=settings.least_counts,
        max_cells=max_cells,
    )


def read_dataset(
    source: Source, settings: Settings
) -> tuple[Dataset, anndata.AnnData, pd.DataFrame]:
    """The validated input, and the AnnData and annotations that it came from."""
    adata, obs = open_input(source, settings)
    wanted = set(inspect.getfullargspec(Dataset.from_anndata).kwonlyargs)
    return Dataset.from_anndata(adata, obs, **settings.model_dump(include=wanted)), adata, obs


def with_annotations(
    dataset: Dataset, adata: anndata.AnnData, obs: pd.DataFrame, used: Iterable[Plugin]
) -> Dataset:
    """With all of the input's annotations if a plug-in wants them. Otherwise none is stored."""
    if any(plugin.spec.uses("annotations", given=True) for plugin in used):
        return replace(dataset, annotations=packed_annotations(adata, obs, dataset.counts))
    return dataset


def require_enough(counts: Counts) -> None:
    """Refuse an input that is too small to say anything about."""
    n_cells, n_genes = map(np.count_nonzero, (counts.genes_per_cell(), counts.cells_per_gene()))
    if n_cells < MIN_CELLS or n_genes < MIN_GENES:
        raise InputError(
            f"scsteady needs at least {MIN_CELLS} cells and {MIN_GENES} genes with counts. "
            f"The input has {n_cells} such cells and {n_genes} such genes."
        )
