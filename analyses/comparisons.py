"""Which results are compared with which, by which score."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.steps import Step
from ..core.trajectory import Trajectory
from ..core.values import Clusters, Table, Transport, Value
from ..methods.pipeline import Pipeline
from .repeatability import ALL_TRAJECTORIES
from .scores import compare

# The score that every result of a type can be compared by.
COMMON_SCORES: dict[type[Value], str] = {
    Clusters: "ari",
    Trajectory: "geodesic",
    Transport: "transport",
}
_SECONDS_PER_RESULT = 0.006
_SPEARMAN_SCORES = ("pseudotime", "geodesic", "transport")


@dataclass(frozen=True)
class Comparison:
    """One score between all pairs of the results labelled `members`."""

    name: str
    score: str
    members: tuple[str, ...]
    method: str | None = None
    directed: bool = False


@dataclass(frozen=True)
class Scores:
    """A study's matrices, its scores of pairs of pipelines `within` each subset, and those of each
    pipeline with itself `across` two subsets."""

    matrices: list[Comparison]
    within: pd.DataFrame
    across: pd.DataFrame


def matrix_comparisons(pipelines: Sequence[Pipeline]) -> list[Comparison]:
    """A matrix per method and declared score, and one across all trajectory methods."""
    specs = {pipeline.id: pipeline.method for pipeline in pipelines}
    comparisons = [
        Comparison(
            f"{spec.name}_{'spearman' if score in _SPEARMAN_SCORES else score}",
            score,
            tuple(label for label in specs if specs[label] == spec),
            spec.name,
            "root" in spec.needs,
        )
        for spec in dict.fromkeys(specs.values())
        for score in spec.scores
    ]
    if orderings := tuple(label for label in specs if specs[label].gives is Trajectory):
        comparisons.append(Comparison(ALL_TRAJECTORIES, "geodesic", orderings))
    return comparisons


def comparison_step(comparisons: Sequence[Comparison], results: Mapping[str, Step]) -> Step:
    """The step that makes these comparisons of the `results`, which are by label."""
    return Step.of_function(
        "comparison",
        partial(_score_table, tuple(comparisons)),
        results,
        seconds=_SECONDS_PER_RESULT * len(results),
        settings=[astuple(comparison) for comparison in comparisons],
    )


def _score_table(
    comparisons: Sequence[Comparison], /, *, rng: np.random.Generator, **results: Any
) -> Table:
    """A row per comparison and pair of members, each with itself included."""
    blocks = []
    for comparison in comparisons:
        members = np.array(comparison.members)
        first, second = np.triu_indices(len(members))
        values = [results[member] for member in comparison.members]
        blocks += [
            {
                "comparison": np.full(len(first), comparison.name),
                "first": members[first],
                "second": members[second],
                "detail": np.full(len(first), part.detail),
                "score": part.score[first, second],
                "cells": part.cells[first, second],
                "pairs": part.pairs[first, second],
            }
            for part in compare(comparison.score, values, directed=comparison.directed)
        ]
    return Table({name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]})
