"""Features that are not the cell's own genes: spike-ins, and other modalities."""

import re

import numpy as np
import pandas as pd

from ..errors import listing, note
from ..values import Table

EXPRESSION = "Gene Expression"
# ERCC1 to ERCC8 are real genes, so a spike-in needs its five digits.
_SPIKE_IN = re.compile(r"(g?spike_?)?(ERCC[-_.]?\d{5}|SIRV\d+)(\W\w+)?", re.I)


def foreign_features(genes: np.ndarray, var: pd.DataFrame, *, keep_spike_ins: bool) -> Table | None:
    """Which features to leave out of every subset, as `foreign`; None if there are none."""
    foreign = np.zeros(len(genes), dtype=bool)
    if not keep_spike_ins:
        foreign |= [bool(_SPIKE_IN.fullmatch(gene)) for gene in genes]
    if foreign.any():
        note(
            f"{foreign.sum()} spike-ins ({listing(genes[foreign], 2)}) are left out of the "
            "analyses, because they measure no cell's own expression."
        )
    if "feature_types" in var and len(var) == len(genes):
        foreign |= other_modalities(var["feature_types"])
    return Table({"foreign": foreign}) if foreign.any() else None


def other_modalities(kinds: pd.Series) -> np.ndarray:
    """Which features 10x marks as antibodies, guides or peaks, beside gene expression."""
    other = (kinds != EXPRESSION).to_numpy(bool) & bool((kinds == EXPRESSION).any())
    if other.any():
        note(f"{other.sum():,} features ({listing(kinds[other].unique())}) are left out.")
    return other
