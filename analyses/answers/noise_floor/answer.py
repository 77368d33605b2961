"""How well pipelines agree, beside how well each agrees with itself when only chance changes."""

import pandas as pd

from ....core.steps import Step
from ..interface import Answer, Findings, StudyPlan, StudyResults
from ..kinds import stacked
from .agreement import Agreement, agreement_by_kind
from .repeats import SEED, SUBSAMPLE, plan_repeats, repeat_scores

_COLUMNS = ("result", "method", SEED, SUBSAMPLE, "subsets", "pipelines", "failed")


def noise_floor(agreement: Agreement, method_of: pd.Series) -> pd.DataFrame:
    """Per method, its mean agreement under new seeds, subsamples, other subsets and pipelines."""
    pairs, repeats = agreement.pairs, agreement.repeats
    within = pairs[pairs["first"].map(method_of) == pairs["second"].map(method_of)]
    sources = {
        SEED: repeats[repeats["change"] == SEED],
        SUBSAMPLE: repeats[repeats["change"] == SUBSAMPLE],
        "subsets": agreement.across,
        "pipelines": within.rename(columns={"first": "pipeline"}),
    }
    methods = repeats["pipeline"].map(method_of)
    table = pd.DataFrame(index=pd.Index(methods.unique(), name="method"))
    for name, rows in sources.items():
        table[name] = rows["score"].groupby(rows["pipeline"].map(method_of)).mean()
    return table.assign(failed=(repeats["reason"] != "").groupby(methods).sum()).reset_index()


def _steps(plan: StudyPlan) -> dict[str, list[Step]]:
    tasks: dict[str, list[Step]] = {}
    repeats = plan_repeats(plan)
    for repeat in repeats:
        tasks.setdefault(f"{repeat.change}{repeat.number} repeat", []).append(repeat.again)
    return tasks | {"repeats compare": [repeat.score for repeat in repeats]}


def _conclude(results: StudyResults) -> Findings:
    kinds, methods = results.shared(agreement_by_kind), results.plan.table.methods
    floors = {kind: noise_floor(agreement, methods) for kind, agreement in kinds.items()}
    means = {kind: float(a.pairs["score"].mean()) for kind, a in kinds.items() if len(a.pairs)}
    tables = {
        "noise_floor": stacked(floors, _COLUMNS),
        "scores/repeats": results.shared(repeat_scores),
    }
    return Findings(tables, {"agreement": means})


ANSWER = Answer(steps=_steps, tables=("noise_floor", "scores/repeats"), conclude=_conclude)
