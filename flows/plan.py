"""The plan: a pure function from data and settings to analyses and the steps they share."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import anndata
import numpy as np
import pandas as pd

from ..core.dataset import Dataset, Source, open_source
from ..core.errors import InputError
from ..methods.pipeline import Pipeline
from ..methods.shared.subsets import Subset, make_subsets
from .settings import Settings
from .steps import Step
from .wiring import Wiring

MIN_CELLS = 20
MIN_GENES = 20
MAX_CELLS = 200_000
_MIN_SUBSET_SIZE = 10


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
    dataset: Dataset
    settings: Settings
    pipelines: list[Pipeline]
    subsets: list[Subset]
    same_as: dict[str, str]
    analyses: list[Analysis]

    @property
    def distinct_subsets(self) -> list[Subset]:
        return [subset for subset in self.subsets if subset.name not in self.same_as]

    @property
    def to_compute(self) -> list[Analysis]:
        """The analyses that are neither skipped nor repeats."""
        return [a for a in self.analyses if not a.skipped and not a.same_as]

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
                "cells": len(subset.cells),
                "genes": len(subset.genes),
                "cells_emptied": subset.n_emptied,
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


def read_dataset(
    source: Source, settings: Settings
) -> tuple[Dataset, anndata.AnnData, pd.DataFrame]:
    """The validated input, and the AnnData and annotations that it came from."""
    adata, obs = open_source(source, obs=settings.obs, genes_in=settings.genes_in)
    if adata.n_obs > MAX_CELLS:
        raise InputError(
            f"The input has {adata.n_obs:,} cells, and the limit is {MAX_CELLS:,}. If these are "
            "unfiltered droplets, use the filtered matrix. Otherwise take a random sample."
        )
    options = {"layer", "time", "time_order", "batch", "clusters", "root"}
    return Dataset.from_anndata(adata, obs, **settings.model_dump(include=options)), adata, obs


def subsets_of(dataset: Dataset, settings: Settings) -> list[Subset]:
    """Thresholds are taken within time points, else batches: pooled ones delete whole stages."""
    groups = dataset.time or dataset.batch
    labels = groups.labels if groups else np.zeros(dataset.counts.n_cells, dtype=int)
    return make_subsets(
        dataset.counts, labels, settings.subsets.mads, settings.subsets.gene_percents
    )


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    """Lay out every analysis of a study. Nothing is computed or written."""
    counts = dataset.counts
    n_cells, n_genes = map(np.count_nonzero, (counts.genes_per_cell(), counts.cells_per_gene()))
    if n_cells < MIN_CELLS or n_genes < MIN_GENES:
        raise InputError(
            f"A study needs at least {MIN_CELLS} cells and {MIN_GENES} genes with counts. "
            f"The input has {n_cells} such cells and {n_genes} such genes."
        )
    pipelines, subsets = settings.pipelines(), subsets_of(dataset, settings)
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
        raise InputError(f"No analysis can run: {'; '.join(plan.skip_reasons())}.")
    return plan
