"""A study's matrices as a few figures, so that datasets can be set side by side."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.pipeline_table import PipelineTable
from .axes import by_changed_axis, by_shared_choice
from .repeatability import ALL_TRAJECTORIES, ENTROPIES, between_pipelines, by_method

COLUMNS = ("matrix", "method", "score", "among", "axis", "choice", "pairs", "low", "median", "high")


def repeatability_rows(
    matrices: Mapping[str, tuple[Mapping[str, Any], pd.DataFrame]], table: PipelineTable
) -> Iterator[tuple[Any, ...]]:
    """Each matrix's quartiles among `all` pairs, those `changing` an axis or `sharing` a choice.

    Entropies are turned into 1 − entropy, so that higher always means more repeatable.
    """
    for name, (about, matrix) in matrices.items():
        views = {about["method"] or "": 1 - matrix if about["score"] in ENTROPIES else matrix}
        if name == ALL_TRAJECTORIES:
            views |= by_method(matrix, table)
        for method, view in views.items():
            groups = {("all", "", ""): between_pipelines(view)}
            groups |= {
                ("changing", axis, ""): x for axis, x in by_changed_axis(view, table).items()
            }
            for stage in table.stages:
                groups |= {
                    ("sharing", stage, c): x
                    for c, x in by_shared_choice(view, table, stage).items()
                }
            for group, scores in groups.items():
                if len(scores):
                    quartiles = np.quantile(scores, [0.25, 0.5, 0.75])
                    yield (name, method, about["score"], *group, len(scores), *quartiles)
