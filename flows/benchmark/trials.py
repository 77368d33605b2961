"""The plan of a benchmark: the steps that run and score each method on each dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...analyses.accuracy.metrics import score_prediction, true_genes
from ...core.errors import InputError
from ...core.step_outcomes import StepOutcomes
from ...core.steps import Step
from ...core.values import Embedding
from ...methods.pipeline import Pipeline
from ...methods.plugin import Plugin
from ...methods.registry import code_of
from ..planning.step_builder import plugin_step
from ..planning.step_groups import StepGroup, pending_groups
from ..settings.options import Settings
from .cases import Case

_FOREST_SECONDS = 1.0


@dataclass(frozen=True)
class Trial:
    """One method on one dataset under one seed. `shown` is the embedding to draw it on."""

    case: Case
    method: str
    seed: int
    result: Step
    scores: Step
    shown: Step


@dataclass(frozen=True)
class BenchmarkPlan:
    """`pipelines` are by their label, and `files` are the user's files that were read."""

    cases: Sequence[Case]
    pipelines: Mapping[str, Pipeline]
    trials: Sequence[Trial]
    files: Sequence[Path]
    settings: Settings

    @property
    def plugins(self) -> list[Plugin]:
        return [plugin for pipeline in self.pipelines.values() for plugin in pipeline.plugins]


def plan_trials(
    cases: Sequence[Case], pipelines: Mapping[str, Pipeline], settings: Settings, n_seeds: int
) -> list[Trial]:
    """Every trial, by dataset. A method that is not random has the same steps for all seeds."""
    seeds = range(settings.seed, settings.seed + n_seeds)
    return [trial for case in cases for trial in _trials(case, pipelines, seeds)]


def trial_groups(trials: Sequence[Trial], outcomes: StepOutcomes) -> list[StepGroup]:
    """A group per dataset and method, after one for what the dataset's trials share."""
    wanted = []
    for trial in trials:
        if not outcomes.record(trial.scores) and "genes" in trial.scores.inputs:
            wanted.append((f"{trial.case.name} truth", trial.scores.inputs["genes"]))
        wanted.append((f"{trial.case.name} truth", trial.shown))
        wanted += [(f"{trial.case.name} {trial.method}", s) for s in (trial.result, trial.scores)]
    return pending_groups(wanted, outcomes)


def _trials(case: Case, pipelines: Mapping[str, Pipeline], seeds: range) -> Iterator[Trial]:
    against = {"truth": Step.given("truth", case.truth)}
    if isinstance(case.data, Embedding):
        shown = Step.given("points", case.data)
    else:
        assert case.builder
        builder = case.builder
        viewed = builder.steps(Pipeline.parse("none/log/umap", {}))
        shown, inputs = viewed["reduce"], against | {"expression": viewed["normalize"]}
        against["genes"] = Step.of_function(
            "truth/genes", true_genes, inputs, seconds=_FOREST_SECONDS, scratch=True
        )
        against |= {"known": Step.given("genes", case.known_genes)} if case.known_genes else {}
    for label, pipeline in pipelines.items():
        choice = pipeline.choices[pipeline.method.stage]
        method = choice.plugin
        for seed in seeds:
            if isinstance(case.data, Embedding):
                if method.spec.takes is not Embedding or method.spec.needs or label != choice.label:
                    raise InputError(f"--curves are bare points, which {label} cannot order alone.")
                result = plugin_step(
                    method,
                    label,
                    {"data": shown},
                    seed=seed,
                    shape=(case.data.n_cells, 0),
                    code=code_of(type(method)),
                )
            elif problem := builder.unmet_need(pipeline):
                raise InputError(f"{case.name}: {problem}.")
            else:
                result = [*builder.with_seed(seed).steps(pipeline).values()][-1]
            seconds = _FOREST_SECONDS if "genes" in against else 0.05
            inputs = against | {"prediction": result}
            scores = Step.of_function("scores", score_prediction, inputs, seconds=seconds)
            yield Trial(case, label, seed, result, scores, shown)
