"""Whether a column of samples that nobody named is one of the main differences between cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from ...core.batches.design import batch_basis, batches_of
from ...core.numerics.sampling import evenly
from ...core.values import Clusters, Groups
from .halves import Halves
from .verdict import MAX_CELLS

_LEADING_AXES = 5  # Convention.
_EXPLAINED = 0.6  # Tuned: the variance that the column explains in the best direction among those.
_LEAST_SHARE = 0.08  # Tuned: its share of all the signal.


def splitting_column(
    components: Halves, cells: np.ndarray, columns: Mapping[str, Groups], time: Clusters | None
) -> dict[str, Any] | None:
    """The `column` with the largest `share` of the signal, and its number of `samples`.

    `cells` are the positions in the columns of the components' cells. What time explains of samples
    that nest in it does not count.
    """
    if not columns:
        return None
    rows, found = evenly(len(cells), MAX_CELLS), []
    halves = components.take(rows).paired()[0]
    if not halves.n_axes:
        return None
    axes = scipy.linalg.orth(halves.mean[:, :_LEADING_AXES])
    for name, column in columns.items():
        basis = batch_basis(batches_of(column, time).take(cells[rows]))
        if basis.size and scipy.linalg.svdvals(basis.T @ axes)[0] ** 2 >= _EXPLAINED:
            found.append((round(halves.share_in(basis), 2), -len(column.names), name))
    share, fewer, name = max(found, key=lambda each: each[:2], default=(0, 0, ""))
    return {"column": name, "share": share, "samples": -fewer} if share >= _LEAST_SHARE else None
