"""How far each choice moves a result, beyond what a new seed does."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ...methods.pipeline import method_of, split_id
from ..axes import pairs_by_changed_axis

ATTRIBUTION_COLUMNS = ("result", "axis", "effect", "agreement", "floor", "pairs")
FLOOR_COLUMNS = ("method", "seed", "subsample", "subsets", "pipelines", "failed")
SEED, SUBSAMPLE = "seed", "subsample"


def family(pipeline: str) -> str:
    """A pipeline's embedding and method, which is where most of its randomness lies."""
    return "/".join(split_id(pipeline)[2:])


def voted_pairs(scores: pd.DataFrame, votes: Mapping[str, float]) -> pd.DataFrame:
    """`first`, `second` and `score` of different pipelines, averaged by the subsets' votes."""
    scores = scores[(scores["detail"] == "") & (scores["first"] != scores["second"])]
    weights = scores["subset"].map(votes).astype(float).where(scores["score"].notna())
    sums = scores.assign(score=scores["score"] * weights, weight=weights)
    sums = sums.groupby(["first", "second"], sort=False)[["score", "weight"]].sum()
    return (sums["score"] / sums["weight"]).dropna().rename("score").reset_index()


def attribute(
    pairs: pd.DataFrame,
    across: pd.DataFrame,
    thresholds: Mapping[str, Collection[frozenset[str]]],
    repeats: pd.DataFrame,
) -> pd.DataFrame:
    """A row per axis, the largest effect first. A threshold that barely bites has none.

    `pairs` compares pipelines of one kind, `across` has each against itself in two subsets, and
    `repeats` under new seeds.
    """
    seeded = repeats[repeats["change"] == SEED]
    floors = seeded["score"].groupby(seeded["pipeline"].map(family)).mean()
    changes = {
        axis: rows.melt("score", ["first", "second"], value_name="pipeline")
        for axis, rows in pairs_by_changed_axis(pairs).items()
        if len(rows)
    }
    subsets = [frozenset(pair) for pair in zip(across["first"], across["second"], strict=True)]
    for axis, chosen in thresholds.items():
        changes[axis] = across[np.array([pair in chosen for pair in subsets], dtype=bool)].dropna(
            subset="score"
        )
    table = []
    for axis, rows in changes.items():
        # Families are taken apart, so that one with an unsteady seed cannot hide another's change.
        groups = rows["score"].groupby(rows["pipeline"].map(family)).agg(["mean", "size"])
        groups = groups.assign(floor=floors).dropna()
        drop = (groups["floor"] - groups["mean"]).clip(lower=0)
        means = (
            np.average(values, weights=groups["size"]) if len(groups) else np.nan
            for values in (drop, groups["mean"], groups["floor"])
        )
        table.append((axis, *means, len(rows) // (1 if axis in thresholds else 2)))
    found = pd.DataFrame(table, columns=list(ATTRIBUTION_COLUMNS[1:]))
    return found.sort_values("effect", ascending=False, kind="stable")


def noise_floor(pairs: pd.DataFrame, across: pd.DataFrame, repeats: pd.DataFrame) -> pd.DataFrame:
    """Per method, its mean agreement under new seeds, subsamples, other subsets and pipelines."""
    within = pairs[pairs["first"].map(method_of) == pairs["second"].map(method_of)]
    sources = {
        SEED: repeats[repeats["change"] == SEED],
        SUBSAMPLE: repeats[repeats["change"] == SUBSAMPLE],
        "subsets": across,
        "pipelines": within.rename(columns={"first": "pipeline"}),
    }
    methods = repeats["pipeline"].map(method_of)
    table = pd.DataFrame(index=pd.Index(methods.unique(), name="method"))
    for name, rows in sources.items():
        table[name] = rows["score"].groupby(rows["pipeline"].map(method_of)).mean()
    return table.assign(failed=(repeats["reason"] != "").groupby(methods).sum()).reset_index()
