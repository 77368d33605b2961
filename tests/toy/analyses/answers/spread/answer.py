"""A toy answer: how unevenly deep are the cells?"""

import numpy as np
import pandas as pd

from scsteady.analyses.answers.interface import Answer, Findings
from scsteady.core.steps import Step
from scsteady.core.values import Table


def totals(*, counts, rng):
    return Table({"total": np.sort(counts.totals())})


def step(plan):
    return Step.of_function(
        "totals", totals, {"counts": plan.counts_step(plan.subsets[0])}, seconds=0
    )


def conclude(results):
    table = pd.DataFrame(results.outcomes.load(step(results.plan)).columns)
    return Findings({"depths": table}, {"deepest": table["total"].max()})


ANSWER = Answer(
    steps=lambda plan: {"answers spread": [step(plan)]}, tables=("depths",), conclude=conclude
)
