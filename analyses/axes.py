"""The axes of a grid, its stages and varied parameters, and the pairs that isolate each."""

import numpy as np
import pandas as pd

from ..core.pipeline_table import METHOD, REDUCE, PipelineTable


def by_changed_axis(matrix: pd.DataFrame, table: PipelineTable) -> dict[str, np.ndarray]:
    """Per axis, the scores of the pairs of pipelines that differ in it alone."""
    first, second, scores = _scored_pairs(matrix)
    alone = _differ_alone(table, matrix.index, first, second)
    return {axis: scores[pairs] for axis, pairs in alone.items()}


def pairs_by_changed_axis(pairs: pd.DataFrame, table: PipelineTable) -> dict[str, pd.DataFrame]:
    """Per axis, the rows whose pipelines `first` and `second` differ in it alone."""
    if pairs.empty:
        return {}
    codes, pipelines = pd.factorize(pairs[["first", "second"]].to_numpy().ravel())
    alone = _differ_alone(table, pd.Index(pipelines), *codes.reshape(-1, 2).T)
    return {axis: pairs[rows] for axis, rows in alone.items()}


def by_shared_choice(
    matrix: pd.DataFrame, table: PipelineTable, stage: str
) -> dict[str, np.ndarray]:
    """Per choice at a stage, the scores of the pairs of pipelines that both make it.

    Only pairs that exist with as many of the stage's choices as any does are used, so every
    choice is judged against the same differences elsewhere.
    """
    first, second, scores = _scored_pairs(matrix)
    labels = table.labels.loc[matrix.index]
    choices = labels[stage].to_numpy()
    elsewhere = labels.groupby(list(labels.columns.drop(stage))).ngroup().to_numpy()
    ends = np.sort([elsewhere[first], elsewhere[second]], axis=0)
    pairs = pd.DataFrame({"a": ends[0], "b": ends[1], "choice": choices[first], "score": scores})
    pairs = pairs[choices[first] == choices[second]]
    n_choices = pairs.groupby(["a", "b"])["choice"].transform("size")
    balanced = pairs[(n_choices == n_choices.max()) & (n_choices > 1)]
    return {
        choice: rows["score"].to_numpy() for choice, rows in balanced.groupby("choice", sort=False)
    }


def _differ_alone(
    table: PipelineTable, pipelines: pd.Index, first: np.ndarray, second: np.ndarray
) -> dict[str, np.ndarray]:
    """`first` and `second` are positions among the `pipelines`."""

    def differ(column: pd.Series) -> np.ndarray:
        codes = column.factorize()[0]
        return codes[first] != codes[second]

    names = table.names.loc[pipelines]
    differs = {stage: differ(column) for stage, column in names.items()}
    for axis, column in table.parameters.loc[pipelines].dropna(axis=1, how="all").items():
        # A parameter that goes away with its plug-in is part of that stage's change.
        owner = table.owners.get(axis)
        # A setting of the components has its default where the ids of the same family show none.
        is_varied = column.notna().groupby([names[REDUCE], names[METHOD]]).transform("any")
        applies = ((names == owner).any(axis=1) if owner else is_varied).to_numpy()
        differs[axis] = differ(column) & applies[first] & applies[second]
    alone = sum(differs.values()) == 1
    return {axis: alone & pairs for axis, pairs in differs.items()}


def _scored_pairs(matrix: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = matrix.to_numpy()
    first, second = np.nonzero(np.triu(~np.isnan(values), 1))
    return first, second, values[first, second]
