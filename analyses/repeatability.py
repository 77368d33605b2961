"""From per-subset scores to pipeline × pipeline matrices."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..core.pipeline_table import IMPUTE, NONE, PipelineTable

ALL_TRAJECTORIES = "trajectory_geodesic"
# Durmaz & Scott average the entropies, and take the median of every other score.
ENTROPIES = ("entropy", "jaccard_entropy")


def aggregate(
    scores: pd.DataFrame, pipelines: Sequence[str], score: str
) -> dict[str, pd.DataFrame]:
    """Symmetric matrices over subsets, by name ending: the centre, its variance and its count."""
    whole = scores[scores["detail"] == ""]
    by_pair = whole.groupby(["first", "second"])["score"]
    centre = "mean" if score in ENTROPIES else "median"
    summary = by_pair.agg([centre, "var", "count"]).reset_index()
    index = pd.Index(pipelines)
    first, second = index.get_indexer(summary["first"]), index.get_indexer(summary["second"])
    matrices = {}
    for ending, column, empty in (
        ("", centre, np.nan),
        ("_variance", "var", np.nan),
        ("_subsets", "count", 0),
    ):
        square = np.full((len(index), len(index)), empty)
        square[first, second] = square[second, first] = summary[column]
        matrices[ending] = pd.DataFrame(square, index=index, columns=index)
    return matrices


def without_free_agreement(
    scores: pd.DataFrame, unchanged: Collection[tuple[str, str]], table: PipelineTable
) -> pd.DataFrame:
    """Blank the scores across imputations that left a subset's counts as they were.

    `unchanged` holds (subset, imputation). Such a pair had identical input, so its agreement
    says nothing about imputation.
    """
    if not unchanged:
        return scores
    imputation = table.labels[IMPUTE].to_dict()

    def is_free(subset: str, *pair: str) -> bool:
        imputations = {imputation[pipeline] for pipeline in pair}
        return len(imputations) == 2 and all(
            i == NONE or (subset, i) in unchanged for i in imputations
        )

    free = [is_free(*row) for row in scores[["subset", "first", "second"]].itertuples(index=False)]
    return scores.assign(score=scores["score"].mask(np.array(free, dtype=bool)))


def between_pipelines(matrix: pd.DataFrame) -> np.ndarray:
    """The scores of all pairs of different pipelines that have one."""
    values = matrix.to_numpy()[np.triu_indices(len(matrix), 1)]
    return values[~np.isnan(values)]


def by_method(matrix: pd.DataFrame, table: PipelineTable) -> dict[str, pd.DataFrame]:
    """The block of each method in a matrix across methods."""
    methods = pd.Index(table.methods[matrix.index])
    return {name: matrix.loc[methods == name, methods == name] for name in methods.unique()}
