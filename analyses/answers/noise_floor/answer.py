"""How well pipelines agree, beside how well each agrees with itself when only chance changes."""

import pandas as pd

from ....core.steps import Step
from ....methods.pipeline import Pipeline
from ..audit.trials import PARAMETER, SUBSET, trial_scores
from ..interface import Answer, Findings, StudyPlan, StudyResults
from ..kinds import CLUSTERING, kind_of, stacked
from .agreement import Agreement, agreement_by_kind
from .granularity import like_agreement
from .repeats import SAMPLE_OUT, SEED, SUBSAMPLE, plan_repeats, repeat_scores

_SCORES = (SEED, SUBSAMPLE, SAMPLE_OUT, "subsets", "pipelines")
_COLUMNS = ("result", "method", *_SCORES, "failed", "audited", *(f"merged_{s}" for s in _SCORES))


def noise_floor(agreement: Agreement, method_of: pd.Series) -> pd.DataFrame:
    """Per method, its mean agreement under new seeds, fewer cells, other subsets and pipelines."""
    pairs, repeats = agreement.pairs, agreement.repeats
    within = pairs[pairs["first"].map(method_of) == pairs["second"].map(method_of)]
    sources = {
        **{
            change: repeats[repeats["change"] == change] for change in (SEED, SUBSAMPLE, SAMPLE_OUT)
        },
        "subsets": agreement.across,
        "pipelines": within.rename(columns={"first": "pipeline"}),
    }
    methods = repeats["pipeline"].map(method_of)
    table = pd.DataFrame(index=pd.Index(methods.unique(), name="method"))
    for name, rows in sources.items():
        table[name] = rows["score"].groupby(rows["pipeline"].map(method_of)).mean()
    return table.assign(failed=(repeats["reason"] != "").groupby(methods).sum()).reset_index()


def _audited_floor(results: StudyResults, pipeline: Pipeline) -> pd.DataFrame:
    """The audit's scores, under its method's name unless other pipelines have that too."""
    trials = results.shared(trial_scores)
    trials = trials[(trials["pipeline"] == pipeline.id) & (trials["change"] != PARAMETER)]
    means = trials[trials["counts"]].groupby("change")["score"].mean().rename({SUBSET: "subsets"})
    is_alone = (results.plan.table.methods == pipeline.method.name).sum() == 1
    name = (
        pipeline.method.name if is_alone and pipeline.id in results.plan.outsiders else pipeline.id
    )
    failed = (trials["reason"] != "").sum()
    return pd.DataFrame([{"method": name, **means, "failed": failed, "audited": True}])


def _steps(plan: StudyPlan) -> dict[str, list[Step]]:
    tasks: dict[str, list[Step]] = {}
    repeats = plan_repeats(plan)
    for repeat in repeats:
        tasks.setdefault(f"{repeat.change}{repeat.number} repeat", []).append(repeat.again)
    return tasks | {"repeats compare": [repeat.score for repeat in repeats]}


def _conclude(results: StudyResults) -> Findings:
    kinds, methods = results.shared(agreement_by_kind), results.plan.table.methods
    floors = {kind: noise_floor(agreement, methods) for kind, agreement in kinds.items()}
    floors = {kind: floor.assign(audited=False) for kind, floor in floors.items()}
    like = results.shared(like_agreement)
    if like is not kinds:
        merged = noise_floor(like[CLUSTERING], methods).set_index("method").add_prefix("merged_")
        floors[CLUSTERING] = floors[CLUSTERING].join(merged, on="method")
    for pipeline in results.plan.audited:
        kind = kind_of(pipeline.method.gives)
        floors[kind] = pd.concat([floors.get(kind), _audited_floor(results, pipeline)])
    means = {kind: float(a.pairs["score"].mean()) for kind, a in like.items() if len(a.pairs)}
    tables = {
        "noise_floor": stacked(floors, _COLUMNS),
        "scores/repeats": results.shared(repeat_scores),
    }
    return Findings(tables, {"agreement": means})


ANSWER = Answer(steps=_steps, tables=("noise_floor", "scores/repeats"), conclude=_conclude)
