"""Which end of an ordering is its start."""

import numpy as np

from .correlation import spearman

ARBITRARY = "arbitrary"


def find_direction(
    pseudotime: np.ndarray, root: np.ndarray | None, time: np.ndarray | None
) -> tuple[bool, str]:
    """Whether to reverse the ordering, and what says so: `root`, `time` or `arbitrary`.

    `root` marks cells, and `time` is NaN where it is unknown.
    """
    if root is not None and len(rooted := pseudotime[root & ~np.isnan(pseudotime)]):
        middle = (np.nanmin(pseudotime) + np.nanmax(pseudotime)) / 2
        return bool(np.median(rooted) > middle), "root"
    if time is not None and (rho := np.nan_to_num(spearman(pseudotime, time))):
        return bool(rho < 0), "time"
    return False, ARBITRARY
