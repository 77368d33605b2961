"""Names for lineages and subclusters."""

import pandas as pd


def lineage_members(lineage: pd.Series) -> pd.DataFrame:
    """Cells × lineages, from text such as `A` or `A+B`. A missing value is on none."""
    return lineage.astype("string").fillna("").str.get_dummies("+").astype(bool)


def letters(number: int) -> str:
    """`a` to `z` from 0, and then `aa`."""
    return (letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)
