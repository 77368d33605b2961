"""The plan of a benchmark: the steps that run and score each method on each dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...analyses.accuracy.metrics import VERSION, score_prediction, true_genes
from ...core.errors import InputError
from ...core.values import Embedding
from ...methods.pipeline import Pipeline
from ..schedule import Batch, Ledger, pending_batches
from ..settings import Settings
from ..steps import Step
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


def plan_trials(
    cases: Sequence[Case], pipelines: Mapping[str, Pipeline], settings: Settings, n_seeds: int
) -> list[Trial]:
    """Every trial, by dataset. A method that is not random has the same steps for all seeds."""
    seeds = range(settings.seed, settings.seed + n_seeds)
    return [trial for case in cases for trial in _trials(case, pipelines, seeds)]


def trial_batches(trials: Sequence[Trial], ledger: Ledger) -> list[Batch]:
    """A batch per dataset and method, after one for what the dataset's trials share."""
    wanted = []
    for trial in trials:
        if not ledger.record(trial.scores) and "genes" in trial.scores.inputs:
            wanted.append((f"{trial.case.name} truth", trial.scores.inputs["genes"]))
        wanted.append((f"{trial.case.name} truth", trial.shown))
        wanted += [(f"{trial.case.name} {trial.method}", s) for s in (trial.result, trial.scores)]
    return pending_batches(wanted, ledger)


def _trials(case: Case, pipelines: Mapping[str, Pipeline], seeds: range) -> Iterator[Trial]:
    against = {"truth": Step.given("truth", case.truth)}
    if isinstance(case.data, Embedding):
        shown = Step.given("points", case.data)
    else:
        assert case.wiring
        wiring = case.wiring
        viewed = wiring.steps(Pipeline.parse("none/log/umap", {}))
        shown, inputs = viewed["reduce"], against | {"expression": viewed["normalize"]}
        against["genes"] = Step.of_function(
            "truth/genes", true_genes, inputs, VERSION, seconds=_FOREST_SECONDS, scratch=True
        )
        against |= {"known": Step.given("genes", case.known_genes)} if case.known_genes else {}
    for label, pipeline in pipelines.items():
        method = pipeline.plugins[-1]
        for seed in seeds:
            if isinstance(case.data, Embedding):
                if method.spec.takes is not Embedding or method.spec.needs or "/" in label:
                    raise InputError(f"--curves are bare points, which {label} cannot order alone.")
                result = Step.of_plugin(
                    label, method, {"data": shown}, seed, (case.data.n_cells, 0)
                )
            elif problem := wiring.unmet_need(pipeline):
                raise InputError(f"{case.name}: {problem}.")
            else:
                result = wiring.with_seed(seed).steps(pipeline)["trajectory"]
            seconds = _FOREST_SECONDS if "genes" in against else 0.05
            inputs = against | {"prediction": result}
            scores = Step.of_function("scores", score_prediction, inputs, VERSION, seconds=seconds)
            yield Trial(case, label, seed, result, scores, shown)
