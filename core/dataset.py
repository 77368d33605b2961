"""A study's input: validated counts and the annotations that it uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd

from .archives import fingerprint
from .batches.design import batches_of, correctable
from .errors import InputError
from .hashing import scrambled_order
from .reading.annotations import as_groups, as_root, find_column, merge_obs, read_obs
from .reading.batch_columns import BatchColumns, read_batches
from .reading.counts import counts_of, matrix_of
from .reading.droplets import called_cells
from .reading.features import foreign_features
from .reading.mito import mito_table
from .reading.own_results import read_embedding, read_result
from .reading.sources import read_source
from .reading.time_order import as_time
from .store import Record, Store
from .trajectory import Trajectory
from .values import Batches, Counts, Embedding, Groups, Table

type Source = anndata.AnnData | Path | str
MAX_GENES = 500_000
_PARTS = (
    "counts",
    "time",
    "batch",
    "clusters",
    "root",
    "mito",
    "embedding",
    "features",
    "annotations",
    "kept_apart",
)


def open_source(
    source: Source,
    *,
    obs: str | None = None,
    genes_in: str | None = None,
    layer: str | None = None,
    min_counts: float | None = None,
    max_cells: float = np.inf,
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The data's cells, and their annotations together with those in the `obs` table."""
    check_cells = partial(require_at_most, max_cells)
    if isinstance(source, anndata.AnnData):
        adata = source.to_memory() if source.isbacked else source
    else:
        adata = read_source(
            Path(source).expanduser(),
            genes_in=genes_in,
            known_cells=read_obs(Path(obs)).iloc[:, 0].dropna().to_list() if obs else [],
            check_cells=partial(require_at_most, np.inf) if min_counts else check_cells,
        )
    if adata.n_vars > MAX_GENES:
        raise InputError(
            f"The input has {adata.n_vars:,} genes, and the limit is {MAX_GENES:,}. Check that "
            "cells and genes are not swapped, or drop the genes that are never detected."
        )
    if min_counts != 0:
        called = called_cells(matrix_of(adata, layer)[0], min_counts)
        adata = adata if called.all() else adata[called].copy()
    check_cells(adata.n_obs)
    return adata, merge_obs(adata.obs, Path(obs)) if obs else adata.obs


def require_at_most(max_cells: float, n_cells: int) -> None:
    """Refuse an input with too many cells."""
    if n_cells > max_cells:
        raise InputError(
            f"The input has {n_cells:,} cells, and the limit is {max_cells:,}. If these are "
            "unfiltered droplets, use the filtered matrix, or drop the empty ones with "
            "--min-counts 500. Otherwise take a random sample."
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """Counts and annotations, in the order of the user's file.

    `features` marks those that are not genes. With `normalised`, `counts` are not true counts.
    `annotations` are all of the input's, and are there only if a user's function is to get them.
    `kept_apart` has the levels, such as time points, in which the batches nest.
    """

    counts: Counts
    time: Groups | None = None
    batch: Groups | None = None
    clusters: Groups | None = None
    root: Groups | None = None
    mito: Table | None = None
    embedding: Embedding | None = None
    features: Table | None = None
    own_results: Mapping[str, Groups | Trajectory] = field(default_factory=dict)
    normalised: bool = False
    annotations: Table | None = None
    kept_apart: Groups | None = None
    batch_columns: BatchColumns = field(default_factory=BatchColumns)

    @classmethod
    def from_anndata(
        cls,
        adata: anndata.AnnData,
        obs: pd.DataFrame,
        *,
        layer: str | None = None,
        time: str | None = None,
        time_order: Sequence[str] | None = None,
        batch: Sequence[str] = (),
        batch_within: str | None = None,
        clusters: str | None = None,
        root: str | None = None,
        mito: str | None = None,
        embedding: str | None = None,
        compare: Sequence[str] = (),
        normalised: bool = False,
        keep_spike_ins: bool = False,
    ) -> Dataset:
        """Validate everything that the options name."""
        counts = counts_of(adata, layer, normalised=normalised)
        cells = counts.cells
        features = foreign_features(counts.genes, adata.var, keep_spike_ins=keep_spike_ins)
        totals = counts.totals(cls(counts, features=features).is_gene)
        times = as_time(find_column(obs, time, "--time"), time_order, cells) if time else None
        samples, kept_apart, batch_columns = read_batches(obs, batch, batch_within, time, cells)
        return cls(
            counts,
            times,
            samples,
            as_groups(find_column(obs, clusters, "--clusters"), cells) if clusters else None,
            as_root(obs, root, cells) if root else None,
            mito_table(counts, totals, obs, adata.var, mito),
            read_embedding(adata.obsm, embedding, cells) if embedding else None,
            features,
            {name: read_result(obs, name, cells) for name in compare},
            normalised,
            kept_apart=kept_apart,
            batch_columns=batch_columns,
        )

    def take(self, cells: np.ndarray, genes: np.ndarray) -> Dataset:
        """These cells and genes, with the cells' annotations and clusters."""
        names = ("time", "batch", "clusters", "root", "kept_apart")
        parts = {part: getattr(self, part) for part in names}
        return Dataset(
            self.counts.take(cells, genes),
            **{part: groups.take(cells) for part, groups in parts.items() if groups},
            mito=Table({"percent": self.mito_percent[cells]}),
            own_results={
                name: own.take(cells)
                for name, own in self.own_results.items()
                if isinstance(own, Groups)
            },
            normalised=self.normalised,
        )

    @classmethod
    def load(cls, store: Store, about: Mapping[str, Any]) -> Dataset:
        """The dataset that a study's summary describes under `input`."""
        parts = {part: store.load(key) for part, key in about["keys"].items()}
        if "batch_within" not in about:  # stored before 0.5.0
            parts["kept_apart"] = parts.get("time")
        return cls(**parts, normalised=about.get("normalised", False))

    @property
    def is_gene(self) -> np.ndarray:
        """Which features are the cells' own genes, and not spike-ins or antibodies."""
        if self.features is None:
            return np.ones(len(self.counts.genes), dtype=bool)
        return ~self.features.columns["foreign"]

    @cached_property
    def depth(self) -> np.ndarray:
        """Each cell's total. Normalising erases that, and then its detected genes stand in."""
        measure = self.counts.genes_per_cell if self.normalised else self.counts.totals
        return measure(self.is_gene).astype(np.float64)

    @property
    def mito_percent(self) -> np.ndarray:
        """Each cell's mitochondrial share of counts; NaN where it is unknown."""
        return self.mito.columns["percent"] if self.mito else np.full(self.counts.n_cells, np.nan)

    @property
    def time_ranks(self) -> np.ndarray:
        """The number of each cell's time point; NaN where it is unknown."""
        labels = self.time.labels if self.time else np.full(self.counts.n_cells, -1)
        return np.where(labels >= 0, labels, np.nan)

    @cached_property
    def batches(self) -> Batches | None:
        """The batches as corrections and answers take them: small ones pooled, and in blocks."""
        return batches_of(self.batch, self.kept_apart) if self.batch else None

    @cached_property
    def can_be_corrected(self) -> bool:
        """Whether some block has several batches."""
        return self.batches is not None and any(correctable(self.batches))

    @property
    def starts(self) -> np.ndarray:
        """Which cells are the root's, else the first time point's. Without either, none is."""
        start = self.root or self.time
        return start.labels == 0 if start else np.zeros(self.counts.n_cells, dtype=bool)

    @cached_property
    def content_hash(self) -> str:
        """A digest of the counts and their names that ignores the order of cells and genes."""
        counts = self.counts
        return fingerprint(
            counts.take(scrambled_order(counts.cells), scrambled_order(counts.genes))
        )

    @cached_property
    def keys(self) -> dict[str, str]:
        """The store key of each part that is present."""
        parts = {part: getattr(self, part) for part in _PARTS}
        return {part: fingerprint(value) for part, value in parts.items() if value is not None}

    def save(self, store: Store) -> None:
        """Keep a copy, so that workers and later replays do not depend on the user's file."""
        for part, key in self.keys.items():
            if store.record(key) is None:
                store.save(key, getattr(self, part), Record())
