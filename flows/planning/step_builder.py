"""From a pipeline to its steps, by what each plug-in declares."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ...core.code_digest import code_digest
from ...core.dataset import Dataset
from ...core.hashing import digest, scrambled_order
from ...core.pipeline_table import NORMALIZE, PREPROCESSING
from ...core.steps import Step, store_key
from ...core.values import (
    Clusters,
    Components,
    Counts,
    Embedding,
    Expression,
    GeneRanking,
    Root,
    Value,
)
from ...methods.choice import single_values
from ...methods.pipeline import Pipeline
from ...methods.plugin import Plugin, Spec, call
from ...methods.registry import code_of, create, validated
from ...methods.shared.components import PrincipalComponents
from ...methods.shared.quick_cluster import QuickCluster
from ...methods.stages import STAGES, stages_by_name
from ...methods.subset import Subset, take_counts
from ..settings.options import Settings

_OPTION_FOR_NEED = {
    "time": "each cell's time point: add --time COLUMN",
    "batch": "each cell's batch: add --batch COLUMN",
    "embedding": "your embedding: add --embedding NAME",
}
_LARGE = (Counts, Expression)
_Latest = dict[type[Value], Step]  # the last step so far that gives each type of value


@dataclass(frozen=True)
class StepBuilder:
    """Builds the steps of pipelines on some of a dataset's cells. Equal steps are one object."""

    dataset: Dataset
    settings: Settings
    name: str
    counts: Step
    cells: np.ndarray
    genes: np.ndarray
    _steps: dict[str, Step] = field(default_factory=dict)
    _code: dict[type[Plugin], str] = field(default_factory=dict)

    @classmethod
    def of_everything(cls, dataset: Dataset, settings: Settings) -> StepBuilder:
        """All cells and genes, in the file's order."""
        counts = Step.given("counts", dataset.counts, dataset.keys["counts"])
        n_cells, n_genes = dataset.counts.values.shape
        return cls(dataset, settings, "input", counts, np.arange(n_cells), np.arange(n_genes))

    @classmethod
    def of_subset(cls, dataset: Dataset, settings: Settings, subset: Subset) -> StepBuilder:
        """One subset. Its identity is its content, so identical subsets share all their steps."""
        identity = digest(dataset.content_hash, subset.content)
        counts = Step(
            "subset",
            identity,
            store_key(identity, {}, code_digest(Counts)),
            partial(take_counts, subset.cells, subset.genes),
            {"counts": Step.given("counts", dataset.counts, dataset.keys["counts"])},
            scratch=True,
            seconds=len(subset.cells) * len(subset.genes) * 1e-8,
            own_task=f"{subset.name} subset",
        )
        return cls(dataset, settings, subset.name, counts, subset.cells, subset.genes)

    def with_seed(self, seed: int) -> StepBuilder:
        """The same cells, with every random step reseeded."""
        return replace(self, settings=self.settings.model_copy(update={"seed": seed}), _steps={})

    def unmet_need(self, pipeline: Pipeline) -> str | None:
        """Why this pipeline cannot run on these cells, if it cannot."""
        time, root = self.dataset.time, self.dataset.root
        for spec in (plugin.spec for plugin in pipeline.plugins):
            if self.dataset.normalised and spec.needs_counts:
                return f"{spec.name} needs counts, and the input is normalised"
            for need, remedy in _OPTION_FOR_NEED.items():
                if need in spec.needs and getattr(self.dataset, need) is None:
                    return f"{spec.name} needs {remedy}"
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
        """The step of each stage that the pipeline names, by stage and in order."""
        steps: dict[str, Step] = {}
        latest: _Latest = {Counts: self.counts}
        for stage, choice in pipeline.choices.items():
            name = pipeline.up_to(stage).id
            step = self._applied(choice.plugin, name, choice.label, latest, pipeline)
            steps[stage] = latest[choice.plugin.spec.gives] = step
        return steps

    def _applied(
        self, plugin: Plugin, name: str, short_name: str, latest: _Latest, pipeline: Pipeline
    ) -> Step:
        spec = plugin.spec
        if spec.takes is Components:
            latest = latest | {Components: self._components(latest, pipeline)}
        inputs = {"data": latest[spec.takes]}
        for need in (*spec.needs, *spec.honours):
            if not spec.uses(need, given=getattr(self.dataset, need) is not None):
                continue
            if need == "clusters":
                inputs[need] = self._clusters(latest, spec, pipeline)
            else:
                inputs[need] = self._given(need)
        return self._step(plugin, name, inputs, short_name=short_name)

    def _step(
        self,
        plugin: Plugin,
        name: str,
        inputs: dict[str, Step],
        implied: tuple[str, ...] = (),
        **changes: Any,
    ) -> Step:
        if type(plugin) not in self._code:
            self._code[type(plugin)] = code_of(type(plugin))
        shape, code = (len(self.cells), len(self.genes)), self._code[type(plugin)]
        step = plugin_step(
            plugin, name, inputs, seed=self.settings.seed, shape=shape, code=code, implied=implied
        )
        if step.key not in self._steps:
            own_task = f"{self.name} {name}" if plugin.spec.gives is Counts else ""
            self._steps[step.key] = replace(step, own_task=own_task, **changes)
        return self._steps[step.key]

    def _components(self, latest: _Latest, pipeline: Pipeline) -> Step:
        """Those of an earlier stage if it gave any, else the selected genes'."""
        if Components in latest:
            return latest[Components]
        expression, ranking = latest[Expression], latest.get(GeneRanking)
        name, usual = f"{(ranking or expression).name}/components", ranking is None
        if ranking is None:
            selection = next(stage.usual for stage in STAGES if stage.usual)
            ranking = self._applied(
                create(selection), f"{expression.name}/{selection}", selection, latest, pipeline
            )
        given = single_values(self.settings.components_of(pipeline.takes_components))
        plugin = validated(
            PrincipalComponents, given | dict(pipeline.choices[NORMALIZE].components)
        )
        return self._step(
            plugin,
            name,
            {"data": expression, "ranking": ranking},
            implied=("ranking",) if usual else (),
            short_name="components",
            scratch=plugin.is_wide,
            memory=plugin.memory(len(self.cells), len(self.genes)),
        )

    def _clusters(self, latest: _Latest, spec: Spec, pipeline: Pipeline) -> Step:
        # The user's clusters describe biology. Those for preprocessing only pool similar cells.
        for_pooling = (
            stages_by_name()[spec.stage].part in PREPROCESSING and "clusters" in spec.needs
        )
        if self.dataset.clusters is not None and not for_pooling:
            return self._given("clusters")
        if spec.takes is Counts or self.settings.clusters_from == "counts":
            return self._helper(QuickCluster(), latest[Counts])
        if spec.takes is Expression:
            return self._helper(create("leiden"), self._components(latest, pipeline))
        return self._helper(create("leiden"), latest[spec.takes])

    def _helper(self, plugin: Plugin, data: Step) -> Step:
        name = plugin.spec.name
        return self._step(plugin, f"{data.name}/{name}", {"data": data}, short_name=name)

    def _given(self, need: str) -> Step:
        if need not in self._steps:
            self._steps[need] = Step.given(need, self._annotation(need))
        return self._steps[need]

    def _annotation(self, need: str) -> Value:
        names = self.dataset.counts.cells[self.cells]
        if need == "root":
            early = self.early_cells()
            order = scrambled_order(f"{self.settings.seed}:{name}" for name in names[early])
            return Root(early[order], cells=names)
        if need == "embedding" and self.dataset.embedding:
            return Embedding(self.dataset.embedding.values[self.cells], cells=names)
        groups = getattr(self.dataset, need).take(self.cells)
        return groups if need == "time" else Clusters(groups.labels, cells=names)


def plugin_step(
    plugin: Plugin,
    name: str,
    inputs: dict[str, Step],
    *,
    seed: int,
    shape: tuple[int, int],
    code: str,
    implied: tuple[str, ...] = (),
) -> Step:
    """A plug-in applied to data of this `shape`. `code` is the digest of its code.

    The `implied` inputs come from a stage's usual plug-in. They count in the key, but as in an id,
    not in the identity. So adding a stage reseeds no pipeline that does not vary it.
    """
    spec = plugin.spec
    what = (spec.name, repr(asdict(plugin)), seed if spec.random else None)
    identity = digest(what, {role: s.identity for role, s in inputs.items() if role not in implied})
    return Step(
        name,
        identity,
        store_key(identity, inputs, (spec.version, code), spec.libraries),
        partial(call, plugin),
        inputs,
        scratch=spec.gives in (*_LARGE, GeneRanking),
        seconds=spec.cost.seconds(*shape),
        memory=spec.cost.dense * prod(shape) if spec.takes in _LARGE else 0,
    )
