"""In how many samples a group of cells occurs."""

import numpy as np
import pandas as pd

from ...core.values import Groups

COLUMNS = ("samples", "of", "largest", "largest_share")
_FEWEST_CELLS = 2  # Convention.
_OF_EXPECTED = 0.1  # Convention: a share of the cells that an even spread would give the sample.


def occurrence(labels: np.ndarray, samples: Groups) -> pd.DataFrame:
    """A row per label from 0: its `samples`, out `of` all, and the one with most of its cells.

    A few strays, such as doublets, do not make a group occur in a sample.
    """
    known, n_samples = (labels >= 0) & (samples.labels >= 0), len(samples.names)
    cells = np.zeros((labels.max() + 1, n_samples))
    np.add.at(cells, (labels[known], samples.labels[known]), 1)
    sizes, totals = np.bincount(samples.labels + 1, minlength=n_samples + 1)[1:], cells.sum(axis=1)
    least = np.maximum(_OF_EXPECTED * np.outer(totals, sizes) / max(sizes.sum(), 1), _FEWEST_CELLS)
    occurs = cells >= least
    # A group that is spread too thinly for that occurs wherever it has a cell.
    is_thin = (cells * occurs).sum(axis=1) < totals / 2
    occurs[is_thin] = cells[is_thin] > 0
    columns = (
        occurs.sum(axis=1),
        np.count_nonzero(sizes),
        samples.names[cells.argmax(axis=1)],
        cells.max(axis=1) / np.maximum(totals, 1),
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
