"""Reading an input as the settings say to."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from ...core.dataset import Dataset
from ...core.errors import InputError
from ...core.packed_annotations import packed_annotations
from ...core.reading.annotations import merge_obs, read_obs
from ...core.reading.counts import var_of
from ...core.reading.limits import MAX_CELLS, Limits
from ...core.reading.several import JOINED, SAMPLE
from ...core.reading.sources import Reader, Source, paths_of
from ...core.values import Counts
from ...methods.plugin import Plugin
from ..settings.options import Settings

MIN_CELLS = 20
MIN_GENES = 20
_NO_BATCH = ("none",)


def open_input(
    source: Source, settings: Settings, max_cells: int = MAX_CELLS
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The input's cells, and their annotations together with those in the `obs` table."""
    table = Path(settings.obs) if settings.obs else None
    # Only a table of counts needs the known cells, to tell which way round it is.
    may_be_table = not isinstance(source, anndata.AnnData)
    adata = Reader(
        **settings.model_dump(include={"genes_in", "genome", "layer"}),
        min_counts=settings.least_counts,
        known_cells=read_obs(table).iloc[:, 0].dropna().to_list() if table and may_be_table else [],
        limits=Limits(max_cells),
    ).read(source)
    return adata, merge_obs(adata.obs, table) if table else adata.obs


def input_files(source: Source, settings: Settings) -> list[Path]:
    """The user's files that are read, and so must not be written over."""
    return [*paths_of(source), *([Path(settings.obs)] if settings.obs else [])]


def batch_columns(adata: anndata.AnnData, settings: Settings) -> tuple[str, ...]:
    """Samples that were joined here are batches, unless the settings say otherwise."""
    if settings.batch == _NO_BATCH:
        return ()
    return settings.batch or ((SAMPLE,) if JOINED in adata.uns else ())


def read_dataset(
    source: Source, settings: Settings
) -> tuple[Dataset, anndata.AnnData, pd.DataFrame]:
    """The validated input, and the AnnData and annotations that it came from."""
    adata, obs = open_input(source, settings)
    return dataset_of(adata, obs, settings), adata, obs


def dataset_of(adata: anndata.AnnData, obs: pd.DataFrame, settings: Settings) -> Dataset:
    wanted = set(Dataset.from_anndata.__kwdefaults__ or ())
    options = settings.model_dump(include=wanted)
    options["batch"] = batch_columns(adata, settings)
    return Dataset.from_anndata(adata, obs, **options)


def with_annotations(
    dataset: Dataset,
    adata: anndata.AnnData,
    obs: pd.DataFrame,
    layer: str | None,
    used: Iterable[Plugin],
) -> Dataset:
    """With all of the input's annotations if a plug-in wants them. Otherwise none is stored."""
    if any(plugin.spec.uses("annotations", given=True) for plugin in used):
        packed = packed_annotations(obs, var_of(adata, layer), adata.obsm, dataset.counts)
        return replace(dataset, annotations=packed)
    return dataset


def require_enough(counts: Counts) -> None:
    """Refuse an input that is too small to say anything about."""
    n_cells, n_genes = map(np.count_nonzero, (counts.genes_per_cell(), counts.cells_per_gene()))
    if n_cells < MIN_CELLS or n_genes < MIN_GENES:
        raise InputError(
            f"scsteady needs at least {MIN_CELLS} cells and {MIN_GENES} genes with counts. "
            f"The input has {n_cells} such cells and {n_genes} such genes."
        )
