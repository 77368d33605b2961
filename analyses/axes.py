"""The axes of a grid, its stages and varied parameters, and the pairs that isolate each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..methods.pipeline import SLOTS, split_id, split_part
from ..methods.shared.components import COMPONENT_SETTINGS


def axis_table(pipelines: Sequence[str]) -> pd.DataFrame:
    """A row per pipeline: its name at each stage, and each value in its brackets, else NaN."""
    rows = []
    for pipeline in pipelines:
        row = {}
        for stage, (name, shown) in zip(SLOTS, map(split_part, split_id(pipeline)), strict=True):
            row[stage] = name
            for key, value in shown.items():
                shared = stage == "normalize" and key in COMPONENT_SETTINGS
                row[key if shared else f"{name} {key}"] = value
        rows.append(row)
    table = pd.DataFrame(rows)
    return table[[*SLOTS, *table.columns.drop(list(SLOTS))]]


def varied_parameters(pipelines: Sequence[str]) -> dict[str, list[str]]:
    """The values of each parameter that shows in these ids."""
    table = axis_table(pipelines).drop(columns=list(SLOTS))
    return {axis: column.dropna().unique().tolist() for axis, column in table.items()}


def by_changed_axis(matrix: pd.DataFrame) -> dict[str, np.ndarray]:
    """Per axis, the scores of the pairs of pipelines that differ in it alone."""
    table, first, second, scores = _scored_pairs(matrix)
    return {axis: scores[alone] for axis, alone in _differ_alone(table, first, second).items()}


def pairs_by_changed_axis(pairs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Per axis, the rows whose pipelines `first` and `second` differ in it alone."""
    if pairs.empty:
        return {}
    codes, pipelines = pd.factorize(pairs[["first", "second"]].to_numpy().ravel())
    alone = _differ_alone(axis_table(pipelines), *codes.reshape(-1, 2).T)
    return {axis: pairs[rows] for axis, rows in alone.items()}


def _differ_alone(
    table: pd.DataFrame, first: np.ndarray, second: np.ndarray
) -> dict[str, np.ndarray]:
    codes = np.column_stack([column.factorize()[0] for _, column in table.items()])
    differs = codes[first] != codes[second]
    # A parameter that goes away with its plug-in is part of that stage's change.
    for index, axis in enumerate(table.columns[len(SLOTS) :], len(SLOTS)):
        has_plugin = (table[list(SLOTS)] == axis.partition(" ")[0]).any(axis=1).to_numpy()
        applies = has_plugin if " " in axis else codes[:, index] >= 0
        differs[:, index] &= applies[first] & applies[second]
    alone = differs.sum(axis=1) == 1
    return {axis: alone & differs[:, index] for index, axis in enumerate(table.columns)}


def by_shared_choice(matrix: pd.DataFrame, stage: str) -> dict[str, np.ndarray]:
    """Per choice at a stage, the scores of the pairs of pipelines that both make it.

    Only pairs that exist with as many of the stage's choices as any does are used, so every
    choice is judged against the same differences elsewhere.
    """
    _, first, second, scores = _scored_pairs(matrix)
    parts = np.array([split_id(pipeline) for pipeline in matrix.index])
    column = list(SLOTS).index(stage)
    elsewhere = np.unique(np.delete(parts, column, axis=1), axis=0, return_inverse=True)[1]
    ends = np.sort([elsewhere[first], elsewhere[second]], axis=0)
    pairs = pd.DataFrame(
        {"a": ends[0], "b": ends[1], "choice": parts[first, column], "score": scores}
    )
    pairs = pairs[parts[first, column] == parts[second, column]]
    n_choices = pairs.groupby(["a", "b"])["choice"].transform("size")
    balanced = pairs[(n_choices == n_choices.max()) & (n_choices > 1)]
    return {
        choice: rows["score"].to_numpy() for choice, rows in balanced.groupby("choice", sort=False)
    }


def _scored_pairs(matrix: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    values = matrix.to_numpy()
    first, second = np.nonzero(np.triu(~np.isnan(values), 1))
    return axis_table(matrix.index), first, second, values[first, second]
