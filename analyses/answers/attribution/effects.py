"""How far each choice moves a result, beyond what a new seed does."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ....core.pipeline_table import PipelineTable
from ...axes import pairs_by_changed_axis
from ..noise_floor.agreement import Agreement
from ..noise_floor.repeats import SEED, families

COLUMNS = ("axis", "effect", "agreement", "floor", "pairs")


def attribute(
    agreement: Agreement,
    thresholds: Mapping[str, Collection[frozenset[str]]],
    pipelines: PipelineTable,
) -> pd.DataFrame:
    """A row per axis, the largest effect first. A threshold that barely bites has none.

    `thresholds` has the pairs of subsets that differ in each filter alone.
    """
    across, repeats, family = agreement.across, agreement.repeats, families(pipelines)
    seeded = repeats[repeats["change"] == SEED]
    floors = seeded["score"].groupby(seeded["pipeline"].map(family)).mean()
    pairs = pd.concat([agreement.pairs, agreement.set_aside], ignore_index=True)
    changes = {
        axis: rows.melt("score", ["first", "second"], value_name="pipeline")
        for axis, rows in pairs_by_changed_axis(pairs, pipelines).items()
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
    found = pd.DataFrame(table, columns=list(COLUMNS))
    return found.sort_values("effect", ascending=False, kind="stable")
