"""How large an input may be."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError

MAX_CELLS = 200_000  # that a study holds
MAX_GENES = 500_000


class TooManyCellsError(InputError):
    """For a caller that knows another remedy."""


@dataclass(frozen=True)
class Limits:
    """Readers ask as soon as they know a size, and before they read the counts."""

    cells: float = np.inf

    def check(self, n_cells: int, n_genes: int = 0, *, so_far: bool = False) -> None:
        has = f"The input has {'at least ' * so_far}"
        if n_genes > MAX_GENES:
            raise InputError(
                f"{has}{n_genes:,} genes, and the limit is {MAX_GENES:,}. Check that cells and "
                "genes are not swapped, or drop the genes that are never detected."
            )
        if n_cells > self.cells:
            raise TooManyCellsError(
                f"{has}{n_cells:,} cells, and the limit is {self.cells:,}. If these are "
                "unfiltered droplets, use the filtered matrix, or drop the empty ones with "
                "--min-counts 500. Otherwise take a random sample."
            )
