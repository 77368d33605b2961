"""The cells and genes that one combination of filters keeps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.values import Counts
from .choice import Choice


@dataclass(frozen=True, eq=False)
class Subset:
    """The filters are by their axis in the attribution, and None where one is left out.

    Positions follow a hash of the names, so that neither the file's order nor a sorting by time
    can reach a method. `n_emptied` cells passed, but had counts only in genes that did not.
    """

    name: str
    cell_filters: Mapping[str, Choice | None]
    gene_filters: Mapping[str, Choice | None]
    cells: np.ndarray
    genes: np.ndarray
    n_emptied: int
    content: str

    @property
    def filters(self) -> dict[str, Choice | None]:
        return {**self.cell_filters, **self.gene_filters}


def take_counts(
    cells: np.ndarray, genes: np.ndarray, *, counts: Counts, rng: np.random.Generator
) -> Counts:
    """A subset's counts, as a step of a study."""
    return counts.take(cells, genes)
