"""Reading a study's input, of which a sample is held if it has very many cells."""

from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from ...core.dataset import Dataset
from ...core.errors import InputError, collect_notes, note
from ...core.hashing import digest, scrambled_order
from ...core.reading.annotations import as_root, find_column, merge_obs
from ...core.reading.counts import matrix_of, unique_names, var_of
from ...core.reading.droplets import with_enough_counts
from ...core.reading.failures import explaining
from ...core.reading.large import Rest, Rows, with_like_annotations
from ...core.reading.limits import MAX_CELLS, Limits, TooManyCellsError
from ...core.reading.sources import Source, paths_of
from ...core.values import Groups
from ..settings.options import Settings
from .inputs import batch_columns, dataset_of, open_input, read_dataset

MAX_PLACED_CELLS = 2_000_000
HELD = 100_000  # Budget: cells.
_HELD_ROOTS = 1000  # Budget: cells.
_POSITION = "scsteady_position"


def read_study_input(
    source: Source, settings: Settings
) -> tuple[Dataset, anndata.AnnData, pd.DataFrame]:
    """As `read_dataset`. Beyond its limit, the dataset has a `rest`."""
    if settings.exhaustive:
        try:
            return read_dataset(source, settings)
        except TooManyCellsError as error:
            raise InputError(
                f"{error} Without --exhaustive, which the presets paper and full imply, a study "
                f"takes {MAX_PLACED_CELLS:,}."
            ) from None
    if rows := rows_on_disk(source, settings):
        Limits(np.inf if settings.min_counts else MAX_PLACED_CELLS).check(*rows.matrix.shape)
        obs = merge_obs(rows.obs, Path(settings.obs)) if settings.obs else rows.obs
    else:
        adata, obs = open_input(source, settings, MAX_PLACED_CELLS)
        if adata.n_obs <= MAX_CELLS:
            return dataset_of(adata, obs, settings), adata, obs
        rows = Rows.in_memory(adata, matrix_of(adata, settings.layer)[0], settings.layer)
        changes = {"batch": batch_columns(adata, settings), "min_counts": 0, "genome": None}
        settings = settings.model_copy(update=changes)
    rows = replace(rows, obs=obs.set_axis(unique_names(obs.index)))
    stats = (file.stat() for path in paths_of(source) for file in (path, *path.rglob("*")))
    return _held(rows, settings, [(each.st_size, each.st_mtime_ns) for each in stats])


def rows_on_disk(source: Source, settings: Settings) -> Rows | None:
    """If the input is too large to hold, and can be read in blocks."""
    if isinstance(source, anndata.AnnData):
        if not source.isbacked or source.is_view or source.n_obs <= MAX_CELLS:
            return None
        rows = Rows.on_disk(Path(source.filename), settings.layer, MAX_CELLS)
        return rows and replace(rows, obs=source.obs)
    if len(paths := paths_of(source)) == 1 and paths[0].exists():
        with explaining(paths[0], "an AnnData file"):
            return Rows.on_disk(paths[0], settings.layer, MAX_CELLS)
    return None


def _held(
    rows: Rows, settings: Settings, stamp: object
) -> tuple[Dataset, anndata.AnnData, pd.DataFrame]:
    names, called = rows.obs.index.to_numpy(str), np.arange(len(rows.obs))
    if settings.min_counts:
        called = np.flatnonzero(with_enough_counts(rows.totals, settings.min_counts))
        Limits(MAX_PLACED_CELLS).check(len(called))
    held = order = called[scrambled_order(names[called])]
    if len(called) > MAX_CELLS:
        with collect_notes():  # reading the held cells gives them
            is_root = as_root(rows.obs, settings.root, names).labels == 0 if settings.root else None
        roots = [] if is_root is None else order[is_root[order]][:_HELD_ROOTS]
        held = np.append(order[:HELD], roots).astype(int)
    held = np.unique(held)
    obsm = rows.obsm if settings.embedding else {}
    var = rows.var.assign(**{_POSITION: np.arange(len(rows.var))})
    sample = replace(rows, var=var, obsm=obsm).take(held, settings.layer)
    dataset, adata, obs = read_dataset(sample, settings.model_copy(update={"obs": None}))
    genes = var_of(adata, settings.layer).pop(_POSITION).to_numpy()
    if not len(others := np.setdiff1d(called, held)):
        return dataset, adata, obs
    note(
        f"A random {len(held):,} of the {len(called):,} cells are held, and the study's copy of "
        "the counts, its subsets and Scrublet have only those. The others are read in blocks."
    )
    grouped = [name for name, own in dataset.own_results.items() if isinstance(own, Groups)]
    columns = filter(None, [*dataset.batch_columns.given, settings.time, *grouped])
    like = with_like_annotations(rows.obs, [find_column(rows.obs, n, "") for n in columns], held)
    rest = Rest(
        source=rows,
        cells=others,
        genes=genes,
        features=dataset.features,
        like=like[others],
        strata=dataset.strata(pooled=settings.subsets.pooled),
        normalised=settings.normalised,
        mito=settings.mito,
        stamp=digest(stamp, names[others], like),
    )
    return replace(dataset, rest=rest), adata, obs
