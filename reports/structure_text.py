"""The verdict on the data's structure, in sentences."""

from collections.abc import Mapping
from typing import Any

from ..analyses.structure.verdict import CONTINUOUS, GROUPS

_STRONG_CYCLE = 0.7  # Convention: a correlation that explains about half of the variance.
_FEW_APART = 0.05  # Convention: a share of the cells.
_FEW_CELLS = 100  # Convention: the verdict was tested from 150 cells up.


def verdict_sentence(facts: Mapping[str, Any], n_clusters: int = 0) -> str:
    """What the cells form, from `Structure.facts`. Any clusters give the only count."""
    if facts["verdict"] == CONTINUOUS:
        n = facts["lineages"]
        shape = "one line" if n == 1 else f"a trajectory that branches into {n} lineages"
        support = facts["lineage_support"][str(n)]
        return f"The cells form a continuum: {shape} (in {support:.0%} of trees on half the genes)."
    if facts["verdict"] == GROUPS:
        what = "batches" if facts["because"] == "batches" else "separate groups"
        count = "" if n_clusters and facts["because"] != "batches" else f"{facts['parts']} "
        return f"A pseudotime is not supported: the cells form {count}{what}."
    if n_clusters > 1:
        return "A pseudotime is not supported: no path runs through the cells."
    if facts["because"] == "cloud":
        return "A pseudotime is not supported: the cells form a diffuse cloud, with no path or gap."
    return "A pseudotime is not supported: beyond depth, the cells differ only by noise."


def structure_cautions(facts: Mapping[str, Any]) -> list[str]:
    """What qualifies the verdict."""
    cautions = []
    if facts["cells"] < _FEW_CELLS:
        cautions.append(f"With only {facts['cells']} cells, this verdict is uncertain.")
    if facts["verdict"] == CONTINUOUS and (apart := 1 - facts["largest_part"]) >= _FEW_APART:
        cautions.append(
            f"A gap sets {apart:.0%} of the cells apart, so their place in an ordering is a guess."
        )
    if facts["verdict"] == CONTINUOUS and facts.get("cycle", 0) >= _STRONG_CYCLE:
        cautions.append(
            f"The cell cycle is a main difference between these cells (r = {facts['cycle']:.2f})."
            " Check that the trajectory is more than proliferation."
        )
    return cautions
