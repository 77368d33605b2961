"""A study's input: validated counts and the annotations that it uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import anndata
import numpy as np
import pandas as pd

from .hashing import scrambled_order
from .reading.annotations import as_groups, as_root, find_column, merge_obs, read_obs
from .reading.counts import counts_of
from .reading.mito import mito_table
from .reading.own_results import read_embedding, read_result
from .reading.sources import read_source
from .reading.time_order import as_time
from .store import Record, Store, fingerprint
from .trajectory import Trajectory
from .values import Counts, Embedding, Groups, Table

Source: TypeAlias = anndata.AnnData | Path | str
_PARTS = ("counts", "time", "batch", "clusters", "root", "mito", "embedding")


def open_source(
    source: Source, *, obs: str | None = None, genes_in: str | None = None
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The data, and its cell annotations together with those in the `obs` table."""
    if isinstance(source, anndata.AnnData):
        adata = source
    else:
        known = read_obs(Path(obs)).iloc[:, 0].dropna().to_list() if obs else []
        adata = read_source(Path(source).expanduser(), genes_in=genes_in, known_cells=known)
    return adata, merge_obs(adata.obs, Path(obs)) if obs else adata.obs


@dataclass(frozen=True, eq=False)
class Dataset:
    """Counts and annotations, in the order of the user's file."""

    counts: Counts
    time: Groups | None = None
    batch: Groups | None = None
    clusters: Groups | None = None
    root: Groups | None = None
    mito: Table | None = None
    embedding: Embedding | None = None
    own_results: Mapping[str, Groups | Trajectory] = field(default_factory=dict)

    @classmethod
    def from_anndata(
        cls,
        adata: anndata.AnnData,
        obs: pd.DataFrame,
        *,
        layer: str | None = None,
        time: str | None = None,
        time_order: Sequence[str] | None = None,
        batch: str | None = None,
        clusters: str | None = None,
        root: str | None = None,
        mito: str | None = None,
        embedding: str | None = None,
        compare: Sequence[str] = (),
    ) -> Dataset:
        """Validate everything that the options name."""
        counts = counts_of(adata, layer)
        cells = counts.cells
        return cls(
            counts,
            as_time(find_column(obs, time, "--time"), time_order, cells) if time else None,
            as_groups(find_column(obs, batch, "--batch"), cells) if batch else None,
            as_groups(find_column(obs, clusters, "--clusters"), cells) if clusters else None,
            as_root(obs, root, cells) if root else None,
            mito_table(counts, obs, adata.var, mito),
            read_embedding(adata.obsm, embedding, cells) if embedding else None,
            {name: read_result(obs, name, cells) for name in compare},
        )

    def take(self, cells: np.ndarray, genes: np.ndarray) -> Dataset:
        """These cells and genes, with the cells' annotations and clusters."""
        parts = {part: getattr(self, part) for part in ("time", "batch", "clusters", "root")}
        return Dataset(
            self.counts.take(cells, genes),
            **{part: groups.take(cells) for part, groups in parts.items() if groups},
            mito=Table({"percent": self.mito_percent[cells]}),
            own_results={
                name: own.take(cells)
                for name, own in self.own_results.items()
                if isinstance(own, Groups)
            },
        )

    @classmethod
    def load(cls, store: Store, keys: Mapping[str, str]) -> Dataset:
        """The dataset that `save` returned these keys for."""
        return cls(**{part: store.load(key) for part, key in keys.items()})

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
    def batch_nests_in_time(self) -> bool:
        """Whether every batch lies within one time point, so that the two cannot be told apart."""
        if not (self.batch and self.time):
            return False
        pairs = np.unique([self.batch.labels, self.time.labels], axis=1)
        batches = pairs[0, (pairs >= 0).all(axis=0)]
        return len(set(batches)) == len(batches)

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
