"""The plan: a pure function from data and settings to analyses and the steps they share."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...analyses.analysis import Analysis
from ...analyses.answers.table import answers
from ...analyses.sketch.choosing import ENOUGH, Sketch
from ...analyses.sketch.placement import Placement
from ...core.dataset import Dataset
from ...core.errors import InputError, collect_notes
from ...core.hashing import digest, scrambled_order
from ...core.pipeline_table import PipelineTable
from ...core.reading.sources import Source, paths_of
from ...core.steps import Step
from ...methods.pipeline import Pipeline, pipeline_table
from ...methods.plugin import Plugin
from ...methods.registry import create
from ...methods.subset import Subset
from ...reports.words.findings import lost_groups
from ...reports.words.glossary import SHORTENED, counted, sketch_sentence
from ..settings.options import Settings
from ..settings.resolving import resolve_settings, to_toml, usual_selection
from .audited import audited_pipelines
from .engine import engine_libraries, note_missing_libraries
from .fraction import Turn, turns
from .grid import pipelines_of
from .inputs import input_files, require_enough, with_annotations
from .large_inputs import read_study_input
from .step_builder import StepBuilder
from .subsets import filters_of, subsets_of

_MIN_SUBSET_SIZE = 10
_THRESHOLDS = ("mads", "gene_percent", "mito_percent")


@dataclass(frozen=True)
class Plan:
    """`notes` are those from reading the input, and `files` the user's files that were read.

    `outsiders` are the ids of the `audited` pipelines that the grid would not have had.
    `source` is the input's path as it was given. With a `sketch`, subsets have only its cells.
    """

    dataset: Dataset
    settings: Settings
    pipelines: list[Pipeline]
    subsets: list[Subset]
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    audited: tuple[Pipeline, ...] = ()
    outsiders: frozenset[str] = frozenset()
    source: str | None = None
    sketch: Sketch | None = None
    _builders: dict[tuple[str, int, bool], StepBuilder] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def n_repeats(self) -> int:
        return self.settings.repeats

    @cached_property
    def table(self) -> PipelineTable:
        return pipeline_table(self.pipelines, self.settings.usual_selection)

    @cached_property
    def same_as(self) -> dict[str, str]:
        """For each subset that repeats an earlier one, that one's name."""
        first = {subset.content: subset.name for subset in reversed(self.subsets)}
        return {s.name: first[s.content] for s in self.subsets if first[s.content] != s.name}

    @property
    def distinct_subsets(self) -> list[Subset]:
        return [subset for subset in self.subsets if subset.name not in self.same_as]

    @cached_property
    def turns(self) -> dict[str, Turn]:
        """For each subset that runs a part of the grid, that part."""
        if self.settings.exhaustive:
            return {}
        grid = (each for each in self._lenient if each.pipeline.id not in self.outsiders)
        own = turns(list(grid), self.distinct_subsets[1:])
        return own | {name: own[same] for name, same in self.same_as.items() if same in own}

    @cached_property
    def analyses(self) -> list[Analysis]:
        others = (self.analysis(p, s) for s in self.subsets[1:] for p in self._pipelines_on(s))
        return [*self._lenient, *others]

    @cached_property
    def _lenient(self) -> list[Analysis]:
        return [self.analysis(pipeline, self.subsets[0]) for pipeline in self.pipelines]

    def _pipelines_on(self, subset: Subset) -> list[Pipeline]:
        if subset.name not in self.turns:
            return self.pipelines
        kept = self.turns[subset.name].pipelines | {pipeline.id for pipeline in self.audited}
        return [pipeline for pipeline in self.pipelines if pipeline.id in kept]

    @cached_property
    def to_compute(self) -> list[Analysis]:
        """The analyses that are neither skipped nor on a subset that repeats another."""
        return [a for a in self.analyses if not a.skipped and not a.same_as]

    @cached_property
    def answer_steps(self) -> list[tuple[str, Step]]:
        """What the answers need beyond the grid, each step with the name of its task."""
        return [*self.early_steps, *self._steps_of_answers(early=False)]

    @cached_property
    def early_steps(self) -> list[tuple[str, Step]]:
        """Those of the early answers."""
        return self._steps_of_answers(early=True)

    def _steps_of_answers(self, *, early: bool) -> list[tuple[str, Step]]:
        tasks = (a.steps(self) for a in answers().values() if a.early == early)
        return [(name, step) for own in tasks for name, steps in own.items() for step in steps]

    @property
    def further_filters(self) -> list[Plugin]:
        """Those that some subsets go without."""
        axes = [axis for axis, choice in self.subsets[0].filters.items() if choice is None]
        choices = dict.fromkeys(subset.filters[axis] for subset in self.subsets for axis in axes)
        return [choice.plugin for choice in choices if choice]

    @property
    def plugins(self) -> dict[str, Plugin]:
        """One instance of each plug-in that the settings choose, by name."""
        chosen = self.further_filters
        chosen += [plugin for pipeline in self.pipelines for plugin in pipeline.plugins]
        chosen.append(create(usual_selection(self.settings)))
        return {plugin.spec.name: plugin for plugin in chosen}

    @property
    def libraries(self) -> list[str]:
        """The distributions whose versions decide the results."""
        scrublet = [create("doublets")] if self.scores_doublets else []
        harmony = [create("harmony")] if self.dataset.can_be_corrected else []
        return engine_libraries([*self.plugins.values(), *scrublet, *harmony], self.settings)

    @property
    def scores_doublets(self) -> bool:
        return self.settings.doublets and not self.dataset.normalised

    @property
    def placement(self) -> Placement:
        """Of the most lenient subset's cells that no pipeline runs on."""
        return self.sketch.placement if self.sketch else Placement.of_none(self.subsets[0].cells)

    def about_sketch(self) -> dict[str, int] | None:
        """Its cells, those of them that are random, and the input's cells that are held."""
        if not self.sketch:
            return None
        return {
            "cells": len(self.sketch.cells),
            "random": self.sketch.n_random,
            "held": self.dataset.counts.n_cells,
        }

    def counts_step(self, subset: Subset) -> Step:
        return self._builder(subset, self.seed).counts

    def analysis(
        self, pipeline: Pipeline, subset: Subset, seed: int | None = None, as_written: bool = False
    ) -> Analysis:
        builder = self._builder(subset, self.seed if seed is None else seed, as_written)
        skipped = builder.unmet_need(pipeline)
        is_listed = any(subset in (each, each.whole) for each in self.subsets)
        if is_listed and min(len(subset.cells), len(subset.genes)) < _MIN_SUBSET_SIZE:
            skipped = f"this subset keeps fewer than {_MIN_SUBSET_SIZE} cells or genes"
        steps = {} if skipped else builder.steps(pipeline)
        return Analysis(subset, pipeline, steps, skipped, self.same_as.get(subset.name))

    def selections(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The cell and gene positions of every subset in use, the answers' own included."""
        _ = self.analyses, self.answer_steps  # planning them makes their builders
        return [(each.cells, each.genes) for each in (self._unpacked, *self._builders.values())]

    @cached_property
    def _unpacked(self) -> StepBuilder:
        """All that the subsets hold, in their order, so that the stored input is read once."""
        cells = pd.unique(np.concatenate([subset.cells for subset in self.subsets]))
        counts = self.dataset.counts
        genes = scrambled_order(counts.genes)
        everything = Subset("input", {}, {}, cells, genes, 0, digest("all", counts.cells[cells]))
        return StepBuilder.of_subset(self.dataset, self.settings, everything)

    def _builder(self, subset: Subset, seed: int, as_written: bool = False) -> StepBuilder:
        if (key := (subset.content, seed, as_written)) not in self._builders:
            among = self._unpacked if np.isin(subset.cells, self._unpacked.cells).all() else None
            builder = StepBuilder.of_subset(self.dataset, self.settings, subset, among)
            self._builders[key] = replace(builder.with_seed(seed), as_written=as_written)
        return self._builders[key]

    def to_toml(self) -> str:
        """The resolved settings."""
        return to_toml(self.settings, self.plugins)

    def outline(self) -> list[str]:
        """Lines on the input, the grid, and what is skipped or lost."""
        counts, time, sketch = self.dataset.counts, self.dataset.time, self.about_sketch()
        n_all = len(self.subsets) * len(self.pipelines)
        return [
            f"Input: {self.dataset.n_input_cells:,} cells × {len(counts.genes):,} genes",
            *([f"Time order: {' < '.join(time.names)}"] if time else []),
            *([self._batch_line()] if self.dataset.batch else []),
            *(f"Note: {text}" for text in self.notes),
            f"Grid: {counted(len(self.subsets), 'subset')} ({len(self.distinct_subsets)} distinct) "
            f"× {counted(len(self.pipelines), 'pipeline')} = {counted(n_all, 'analysis')}",
            *([f"Shortened to {len(self.analyses):,}. {SHORTENED}"] if self.turns else []),
            *([sketch_sentence(sketch)] if sketch else []),
            *(f"Skipped ({n} analyses): {reason}." for reason, n in self.skip_reasons().items()),
            *(f"Warning: {text}" for text in lost_groups(self.group_table())),
        ]

    def _batch_line(self) -> str:
        batch, columns = self.dataset.batch, self.dataset.batch_columns
        assert batch
        within = f", corrected only within {columns.within!r}" if columns.within else ""
        return f"Batches: {len(batch.names):,} in {columns.name!r}{within}"

    def skip_reasons(self) -> Counter[str]:
        """How many analyses are skipped for each reason."""
        return Counter(analysis.skipped for analysis in self.analyses if analysis.skipped)

    def subset_table(self) -> pd.DataFrame:
        """What each subset keeps."""
        return pd.DataFrame(
            {
                "subset": subset.name,
                **{name: subset.threshold(name) for name in _THRESHOLDS},
                "cells": len(subset.whole.cells),
                "genes": len(subset.genes),
                "cells_emptied": subset.n_emptied,
                "median_mito_percent": pd.Series(self.dataset.mito_percent[subset.whole.cells])
                .dropna()
                .median(),
                "same_as": self.same_as.get(subset.name, ""),
                "only": turn.preprocessing if (turn := self.turns.get(subset.name)) else "",
                "analysed_cells": len(subset.cells),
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
                kept = np.bincount(groups.labels[subset.whole.cells] + 1, minlength=size)[1:]
                rows += [
                    (subset.name, column, *row)
                    for row in zip(groups.names, kept, totals, strict=True)
                ]
        return pd.DataFrame(rows, columns=["subset", "column", "group", "kept", "total"])


def plan_study(source: Source, options: Mapping[str, Any]) -> Plan:
    """Read an input, and lay out every analysis under these options. Nothing is written."""
    settings = resolve_settings(**options)
    with collect_notes() as notes:
        dataset, adata, obs = read_study_input(source, settings)
        require_enough(dataset.counts)
        grid = pipelines_of(settings, corrected=dataset.can_be_corrected)
        audited = audited_pipelines(settings)
        outsiders = frozenset({p.id for p in audited} - {p.id for p in grid})
        pipelines = [*grid, *(pipeline for pipeline in audited if pipeline.id in outsiders)]
        used = [plugin for pipeline in pipelines for plugin in pipeline.plugins]
        dataset = with_annotations(
            dataset, adata, obs, settings.layer, [*used, *filters_of(settings)]
        )
        subsets = subsets_of(dataset, settings)
        note_missing_libraries(used, settings)
    sketch = None
    n_cells = len(subsets[0].cells)
    if not settings.exhaustive and (
        n_cells > settings.sketch or (dataset.rest and n_cells > ENOUGH)
    ):
        sketch = Sketch.of(dataset, subsets[0], min(settings.sketch, n_cells))
        subsets = list(map(sketch.within, subsets))
    paths, files = paths_of(source), tuple(input_files(source, settings))
    path = str(paths[0]) if len(paths) == 1 else None
    plan = Plan(
        dataset,
        settings,
        pipelines,
        subsets,
        (*notes,),
        files,
        (*audited,),
        outsiders,
        path,
        sketch,
    )
    for pipeline in audited:
        if reason := plan.analysis(pipeline, subsets[0]).skipped:
            raise InputError(f"--audit: {pipeline.id} cannot run: {reason}.")
    if not plan.to_compute:
        remedy = " Put none/log or none/rank in grid.preprocess." if dataset.normalised else ""
        raise InputError(f"No analysis can run: {'; '.join(plan.skip_reasons())}.{remedy}")
    return plan
