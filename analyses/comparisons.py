"""Which results are compared with which, by which score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.trajectory import Trajectory
from ..core.values import Table
from ..methods.pipeline import Pipeline
from .repeatability import ALL_TRAJECTORIES
from .scores import compare

VERSION = 1  # raise it when a score changes, so that studies compare again
_SPEARMAN_SCORES = ("pseudotime", "geodesic", "transport")


@dataclass(frozen=True)
class Comparison:
    """One score between all pairs of the results labelled `members`."""

    name: str
    score: str
    members: tuple[str, ...]
    method: str | None = None
    directed: bool = False


def matrix_comparisons(pipelines: Sequence[Pipeline]) -> list[Comparison]:
    """A matrix per method and declared score, and one across all trajectory methods."""
    specs = {pipeline.id: pipeline.plugins[-1].spec for pipeline in pipelines}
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


@dataclass(frozen=True)
class ScoreTable:
    """A step that gives a row per comparison and pair of members, each with itself included."""

    comparisons: tuple[Comparison, ...]

    def __call__(self, *, rng: np.random.Generator, **results: Any) -> Table:
        blocks = []
        for comparison in self.comparisons:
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
        return Table(
            {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        )
