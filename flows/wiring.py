"""From a pipeline to its steps, by what each plug-in declares."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..core.dataset import Dataset
from ..core.hashing import digest, scrambled_order
from ..core.values import Clusters, Components, Counts, Embedding, Expression, Root
from ..methods.pipeline import Pipeline, single_values
from ..methods.registry import create, validated
from ..methods.shared.components import VariableComponents
from ..methods.shared.quick_cluster import QuickCluster
from ..methods.shared.subsets import Subset, make_subsets
from .settings import Settings
from .steps import Step, versioned_key


@dataclass(frozen=True)
class Wiring:
    """Builds the steps of pipelines on some of a dataset's cells. Equal steps are one object."""

    dataset: Dataset
    settings: Settings
    counts: Step
    cells: np.ndarray
    genes: np.ndarray
    _steps: dict[Any, Step] = field(default_factory=dict)

    @classmethod
    def of_everything(cls, dataset: Dataset, settings: Settings) -> Wiring:
        """All cells and genes, in the file's order."""
        counts = Step.given("counts", dataset.counts, dataset.keys["counts"])
        n_cells, n_genes = dataset.counts.values.shape
        return cls(dataset, settings, counts, np.arange(n_cells), np.arange(n_genes))

    @classmethod
    def of_subset(cls, dataset: Dataset, settings: Settings, subset: Subset) -> Wiring:
        """One subset. Its identity is its content, so identical subsets share all their steps."""
        identity = digest(dataset.content_hash, subset.content)
        counts = Step(
            "subset",
            identity,
            versioned_key(identity, {}, code_version=1),
            subset.take,
            {"counts": Step.given("counts", dataset.counts, dataset.keys["counts"])},
            scratch=True,
            seconds=len(subset.cells) * len(subset.genes) * 1e-8,
        )
        return cls(dataset, settings, counts, subset.cells, subset.genes)

    @classmethod
    def of_detected(cls, dataset: Dataset, settings: Settings) -> Wiring:
        """The cells and genes with any counts, in an order that owes nothing to the file's."""
        no_groups = np.zeros(dataset.counts.n_cells, dtype=int)
        (subset,) = make_subsets(
            dataset.counts,
            no_groups,
            dataset.mito_percent,
            mads=[np.inf],
            gene_percents=[0],
            mito_percents=[],
            is_gene=dataset.is_gene,
        )
        return cls.of_subset(dataset, settings, subset)

    def with_seed(self, seed: int) -> Wiring:
        """The same cells, with every random step reseeded."""
        return replace(self, settings=self.settings.model_copy(update={"seed": seed}), _steps={})

    def unmet_need(self, pipeline: Pipeline) -> str | None:
        """Why this pipeline cannot run on these cells, if it cannot."""
        time, root = self.dataset.time, self.dataset.root
        for spec in (plugin.spec for plugin in pipeline.plugins):
            if self.dataset.normalised and spec.needs_counts:
                return f"{spec.name} needs counts, and the input is normalised"
            if "time" in spec.needs and time is None:
                return f"{spec.name} needs each cell's time point: add --time COLUMN"
            if "embedding" in spec.needs and self.dataset.embedding is None:
                return f"{spec.name} needs your embedding: add --embedding NAME"
            if "root" in spec.needs and root is None and time is None:
                return f"{spec.name} needs to know where cells start: add --root or --time"
            if spec.uses("root", given=root is not None) and not len(self.early_cells()):
                lost = f"the root {str(root.names[0])!r}" if root else "the first time point"
                return f"this subset's filter removes {lost}: name a group with --root COLUMN=VALUE"
        return None

    def early_cells(self) -> np.ndarray:
        """Positions of the root's cells, else of the first time point's."""
        return np.flatnonzero(self.dataset.starts[self.cells])

    def steps(self, pipeline: Pipeline) -> dict[str, Step]:
        """The step of each stage that is not `none`, by the stage's name."""
        steps, current, holds = {}, self.counts, Counts
        counts = current
        for depth, choice in enumerate(pipeline.choices):
            if choice.plugin is None:
                continue
            spec = choice.plugin.spec
            if spec.takes is Components and holds is Expression:
                current = steps["components"] = self._components(current, pipeline)
            inputs = {"data": current}
            for need in (*spec.needs, *spec.honours):
                if spec.uses(need, given=getattr(self.dataset, need) is not None):
                    inputs[need] = (
                        self._clusters(current, counts, spec, pipeline)
                        if need == "clusters"
                        else self._given(need)
                    )
            name = "/".join(choice.label for choice in pipeline.choices[: depth + 1])
            current = steps[spec.stage] = self._step(name, choice.plugin, inputs)
            holds = spec.gives
            counts = current if holds is Counts else counts
        return steps

    def _step(self, name: str, plugin: Any, inputs: dict[str, Step], **changes: Any) -> Step:
        shape = (len(self.cells), len(self.genes))
        step = Step.of_plugin(name, plugin, inputs, self.settings.seed, shape)
        return self._steps.setdefault(step.key, replace(step, **changes))

    def _components(self, expression: Step, pipeline: Pipeline) -> Step:
        given = self.settings.components_of(pipeline.takes_components)
        plugin = validated(
            VariableComponents, single_values(given) | pipeline.choices[1].components
        )
        return self._step(
            f"{expression.name}/components",
            plugin,
            {"data": expression},
            scratch=plugin.is_wide,
            memory=plugin.memory(len(self.cells), len(self.genes)),
        )

    def _clusters(self, data: Step, counts: Step, spec: Any, pipeline: Pipeline) -> Step:
        # The user's clusters describe biology. Those for preprocessing only pool similar cells.
        preprocessing = spec.stage in ("impute", "normalize") and "clusters" in spec.needs
        if self.dataset.clusters is not None and not preprocessing:
            return self._given("clusters")
        if spec.takes is Counts or self.settings.clusters_from == "counts":
            return self._step(f"{counts.name}/quickcluster", QuickCluster(), {"data": counts})
        points = self._components(data, pipeline) if spec.takes is Expression else data
        return self._step(f"{points.name}/leiden", create("leiden"), {"data": points})

    def _given(self, need: str) -> Step:
        if need not in self._steps:
            self._steps[need] = Step.given(need, self._annotation(need))
        return self._steps[need]

    def _annotation(self, need: str) -> Any:
        names = self.dataset.counts.cells[self.cells]
        if need == "root":
            early = self.early_cells()
            order = scrambled_order(f"{self.settings.seed}:{name}" for name in names[early])
            return Root(early[order], cells=names)
        if need == "embedding" and self.dataset.embedding:
            return Embedding(self.dataset.embedding.values[self.cells], cells=names)
        groups = getattr(self.dataset, need).take(self.cells)
        return groups if need == "time" else Clusters(groups.labels, cells=names)
