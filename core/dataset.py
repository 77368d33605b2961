"""A study's input: validated counts and the annotations that it uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .archives import fingerprint
from .batches.design import batches_of, correctable
from .features.model import Features
from .hashing import scrambled_order
from .reading.annotations import as_groups, as_root, find_column
from .reading.batch_columns import BatchColumns, read_batches
from .reading.copies import find_copies
from .reading.emptied_genes import find_emptied
from .reading.mito import mito_table
from .reading.own_results import read_embedding, read_result
from .reading.time_order import as_time
from .store import Record, Store
from .trajectory import Trajectory
from .values import Batches, Counts, Embedding, Groups, Table

if TYPE_CHECKING:
    import anndata

    from .reading.large import Rest

_PARTS = (
    "counts",
    "time",
    "batch",
    "clusters",
    "root",
    "mito",
    "embedding",
    "annotations",
    "kept_apart",
    "copies",
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Counts and annotations, in the order of the user's file.

    With `normalised`, `counts` are not true counts. `copies` has each cell's `original`, if some
    are duplicates. `merge_doubt` is a sentence on genes that a merge may have left empty.
    `annotations` are all of the input's, and are there only if a user's function is to get them.
    `kept_apart` has the levels, such as time points, in which the batches nest. `rest` has the
    input's other cells, if it has too many to hold.
    """

    counts: Counts
    features: Features
    time: Groups | None = None
    batch: Groups | None = None
    clusters: Groups | None = None
    root: Groups | None = None
    mito: Table | None = None
    embedding: Embedding | None = None
    own_results: Mapping[str, Groups | Trajectory] = field(default_factory=dict)
    normalised: bool = False
    annotations: Table | None = None
    kept_apart: Groups | None = None
    batch_columns: BatchColumns = field(default_factory=BatchColumns)
    copies: Table | None = None
    merge_doubt: str = ""
    rest: Rest | None = None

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
        keep_merge_artefacts: bool = False,
    ) -> Dataset:
        """Validate everything that the options name."""
        # anndata takes a second to load, and workers and reports do without it.
        from .reading.counts import counts_of, features_of, var_of

        counts = counts_of(adata, layer, normalised=normalised)
        cells = counts.cells
        features = features_of(adata, layer, counts, keep_spike_ins=keep_spike_ins)
        times = as_time(find_column(obs, time, "--time"), time_order, cells) if time else None
        samples, kept_apart, batch_columns = read_batches(obs, batch, batch_within, time, cells)
        dataset = cls(
            counts,
            features,
            times,
            samples,
            as_groups(find_column(obs, clusters, "--clusters"), cells) if clusters else None,
            as_root(obs, root, cells) if root else None,
            embedding=read_embedding(adata.obsm, embedding, cells) if embedding else None,
            own_results={name: read_result(obs, name, cells) for name in compare},
            normalised=normalised,
            kept_apart=kept_apart,
            batch_columns=batch_columns,
        )
        dataset = dataset if keep_merge_artefacts else dataset.without_merge_artefacts()
        share = mito_table(counts, dataset.features, obs, var_of(adata, layer), mito)
        return replace(dataset, mito=share)

    def without_merge_artefacts(self) -> Dataset:
        """With duplicate cells marked, and with genes that some samples lack as foreign."""
        columns = (self.batch_columns.given | self.batch_columns.suspects).values()
        samples = [groups.labels for groups in columns]
        emptied = find_emptied(self.counts, self.features, samples)
        return replace(
            self,
            features=replace(self.features, foreign=self.features.foreign | emptied.sure),
            copies=find_copies(self.counts, self.starts),
            merge_doubt=emptied.doubt,
        )

    def take(self, cells: np.ndarray, genes: np.ndarray) -> Dataset:
        """These cells and genes, with the cells' annotations but without `own_results`."""
        names = ("time", "batch", "clusters", "root", "kept_apart")
        parts = {part: getattr(self, part) for part in names}
        return Dataset(
            self.counts.take(cells, genes),
            self.features.take(genes),
            **{part: groups.take(cells) for part, groups in parts.items() if groups},
            mito=Table({"percent": self.mito_percent[cells]}),
            normalised=self.normalised,
        )

    @classmethod
    def load(cls, store: Store, about: Mapping[str, Any]) -> Dataset:
        """The dataset that a study's summary describes under `input`."""
        parts = {part: store.load(key) for part, key in about["keys"].items()}
        if "batch_within" not in about:  # stored before 0.5.0
            parts["kept_apart"] = parts.get("time")
        parts["features"] = Features.from_table(parts["counts"].genes, parts.get("features"))
        return cls(**parts, normalised=about.get("normalised", False))

    def strata(self, *, pooled: bool) -> np.ndarray:
        """The groups within which thresholds are set: time points, else batches."""
        groups = None if pooled else self.time or self.batch
        return groups.labels if groups else np.zeros(self.counts.n_cells, dtype=int)

    @property
    def n_input_cells(self) -> int:
        return self.counts.n_cells + (len(self.rest.cells) if self.rest else 0)

    @property
    def is_gene(self) -> np.ndarray:
        """Which features are the cells' own genes, and not spike-ins or antibodies."""
        return ~self.features.foreign

    @property
    def originals(self) -> np.ndarray:
        """Each cell's own position, or that of the cell that it duplicates."""
        return self.copies.columns["original"] if self.copies else np.arange(self.counts.n_cells)

    @property
    def is_original(self) -> np.ndarray:
        return self.originals == np.arange(self.counts.n_cells)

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
        return {part: fingerprint(value) for part, value in self._parts().items()}

    def save(self, store: Store) -> None:
        """Keep a copy, so that workers and later replays do not depend on the user's file."""
        for part, value in self._parts().items():
            if store.record(self.keys[part]) is None:
                store.save(self.keys[part], value, Record())

    def _parts(self) -> dict[str, Any]:
        parts = {part: getattr(self, part) for part in _PARTS}
        parts["features"] = self.features.to_table()
        return {part: value for part, value in parts.items() if value is not None}
