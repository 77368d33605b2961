"""The plan: a pure function from data and settings to analyses and the steps they share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd

from ..core.dataset import Dataset, Source, open_source
from ..core.errors import InputError, collect_notes
from ..core.values import Counts
from ..methods.pipeline import Pipeline
from ..methods.shared.subsets import Subset, make_subsets
from ..reports.findings import lost_groups
from ..reports.glossary import counted
from .grid import pipelines_of
from .settings import Settings
from .steps import Step
from .wiring import Wiring

MIN_CELLS = 20
MIN_GENES = 20
MAX_CELLS = 200_000
MAX_SUBSETS = 200
_MIN_SUBSET_SIZE = 10
_READING = {
    *("layer", "time", "time_order", "batch", "clusters", "root", "mito", "embedding"),
    *("compare", "normalised", "keep_spike_ins"),
}


@dataclass(frozen=True)
class Analysis:
    """One pipeline on one subset: its steps by stage, or the reason that it is skipped."""

    subset: Subset
    pipeline: Pipeline
    steps: dict[str, Step]
    skipped: str | None
    same_as: str | None

    @property
    def result(self) -> Step:
        return list(self.steps.values())[-1]


@dataclass(frozen=True)
class Plan:
    """`notes` are those from reading the input, and `files` the user's files that were read."""

    dataset: Dataset
    settings: Settings
    pipelines: list[Pipeline]
    subsets: list[Subset]
    same_as: dict[str, str]
    analyses: list[Analysis]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def distinct_subsets(self) -> list[Subset]:
        return [subset for subset in self.subsets if subset.name not in self.same_as]

    @property
    def to_compute(self) -> list[Analysis]:
        """The analyses that are neither skipped nor repeats."""
        return [a for a in self.analyses if not a.skipped and not a.same_as]

    @property
    def plugins(self) -> dict[str, Any]:
        """One instance of each plug-in in the grid, by name."""
        return {p.spec.name: p for pipeline in self.pipelines for p in pipeline.plugins}

    def to_toml(self) -> str:
        """The resolved settings."""
        return self.settings.to_toml(self.plugins)

    def outline(self) -> list[str]:
        """Lines on the input, the grid, and what is skipped or lost."""
        counts, time = self.dataset.counts, self.dataset.time
        return [
            f"Input: {counts.n_cells:,} cells × {len(counts.genes):,} genes",
            *([f"Time order: {' < '.join(time.names)}"] if time else []),
            *(f"Note: {text}" for text in self.notes),
            f"Grid: {counted(len(self.subsets), 'subset')} ({len(self.distinct_subsets)} distinct) "
            f"× {len(self.pipelines)} pipelines = {len(self.analyses):,} analyses",
            *(f"Skipped ({n} analyses): {reason}." for reason, n in self.skip_reasons().items()),
            *(f"Warning: {text}" for text in lost_groups(self.group_table())),
        ]

    def skip_reasons(self) -> Counter[str]:
        """How many analyses are skipped for each reason."""
        return Counter(analysis.skipped for analysis in self.analyses if analysis.skipped)

    def subset_table(self) -> pd.DataFrame:
        """What each subset keeps."""
        return pd.DataFrame(
            {
                "subset": subset.name,
                "mads": subset.mads,
                "gene_percent": subset.gene_percent,
                "mito_percent": subset.mito_percent,
                "cells": len(subset.cells),
                "genes": len(subset.genes),
                "cells_emptied": subset.n_emptied,
                "median_mito_percent": pd.Series(self.dataset.mito_percent[subset.cells])
                .dropna()
                .median(),
                "same_as": self.same_as.get(subset.name, ""),
            }
            for subset in self.subsets
        )

    def group_table(self) -> pd.DataFrame:
        """What each subset keeps of each time point, batch, given cluster and the root."""
        rows = []
        for column in ("time", "batch", "clusters", "root"):
            if (groups := getattr(self.dataset, column)) is None:
                continue
            size = len(groups.names) + 1
            totals = np.bincount(groups.labels + 1, minlength=size)[1:]
            for subset in self.subsets:
                kept = np.bincount(groups.labels[subset.cells] + 1, minlength=size)[1:]
                rows += [
                    (subset.name, column, *row)
                    for row in zip(groups.names, kept, totals, strict=True)
                ]
        return pd.DataFrame(rows, columns=["subset", "column", "group", "kept", "total"])


def open_input(
    source: Source, settings: Settings, max_cells: int = MAX_CELLS
) -> tuple[anndata.AnnData, pd.DataFrame]:
    """The input's cells and their annotations, as the settings say to read them."""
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
    return Dataset.from_anndata(adata, obs, **settings.model_dump(include=_READING)), adata, obs


def plan_study(source: Source, options: Mapping[str, Any]) -> Plan:
    """Read an input, and plan its study under these options."""
    settings = Settings.resolve(**options)
    with collect_notes() as notes:
        plan = make_plan(read_dataset(source, settings)[0], settings)
    files = (file for file in (source, settings.obs) if isinstance(file, str | Path))
    return replace(plan, notes=tuple(notes), files=tuple(map(Path, files)))


def subsets_of(dataset: Dataset, settings: Settings) -> list[Subset]:
    """Thresholds are taken within time points, else batches: pooled ones delete whole stages."""
    limits = settings.subsets
    groups = None if limits.pooled else dataset.time or dataset.batch
    if limits.mito_percents and dataset.mito is None:
        raise InputError(
            "subsets.mito_percents is set, but the mitochondrial share is unknown: no such genes "
            "were recognised. Give their prefix, or a column of shares, with --mito."
        )
    return make_subsets(
        dataset.counts,
        groups.labels if groups else np.zeros(dataset.counts.n_cells, dtype=int),
        dataset.mito_percent,
        mads=limits.mads,
        gene_percents=limits.gene_percents,
        mito_percents=limits.mito_percents,
        is_gene=dataset.is_gene,
    )


def require_enough(counts: Counts) -> None:
    """Refuse an input that is too small to say anything about."""
    n_cells, n_genes = map(np.count_nonzero, (counts.genes_per_cell(), counts.cells_per_gene()))
    if n_cells < MIN_CELLS or n_genes < MIN_GENES:
        raise InputError(
            f"scsteady needs at least {MIN_CELLS} cells and {MIN_GENES} genes with counts. "
            f"The input has {n_cells} such cells and {n_genes} such genes."
        )


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    """Lay out every analysis of a study. Nothing is computed or written."""
    require_enough(dataset.counts)
    pipelines, limits = pipelines_of(settings), settings.subsets
    n_subsets = len(limits.mads) * len(limits.gene_percents) * (len(limits.mito_percents) or 1)
    if n_subsets > MAX_SUBSETS:
        raise InputError(
            f"There are {n_subsets} subsets, and the limit is {MAX_SUBSETS}. List fewer thresholds."
        )
    subsets = subsets_of(dataset, settings)
    originals: dict[str, tuple[Subset, Wiring]] = {}
    same_as, analyses = {}, []
    for subset in subsets:
        own = (subset, Wiring.of_subset(dataset, settings, subset))
        original, wiring = originals.setdefault(subset.content, own)
        if original is not subset:
            same_as[subset.name] = original.name
        too_small = None
        if min(len(subset.cells), len(subset.genes)) < _MIN_SUBSET_SIZE:
            too_small = f"this subset keeps fewer than {_MIN_SUBSET_SIZE} cells or genes"
        for pipeline in pipelines:
            skipped = too_small or wiring.unmet_need(pipeline)
            steps = {} if skipped else wiring.steps(pipeline)
            analyses.append(Analysis(subset, pipeline, steps, skipped, same_as.get(subset.name)))
    plan = Plan(dataset, settings, pipelines, subsets, same_as, analyses)
    if not plan.to_compute:
        remedy = " Put none/log or none/rank in grid.preprocess." * dataset.normalised
        raise InputError(f"No analysis can run: {'; '.join(plan.skip_reasons())}.{remedy}")
    return plan
