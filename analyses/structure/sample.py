"""The cells that the verdict is drawn from, with what could pass for structure among them."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from ...core.batches.design import batch_basis
from ...core.numerics.splines import rank_basis
from ...core.values import Batches
from .halves import Halves
from .views import overdispersed

_VARIABLE = 0.3  # Convention: a share of the genes.


@dataclass(frozen=True)
class Sample:
    """`halves` have the batches aligned, and `unaligned` do not. NaN is unknown."""

    counts: scipy.sparse.csr_array
    halves: Halves
    unaligned: Halves
    depth: np.ndarray
    detected: np.ndarray
    mito: np.ndarray
    time: np.ndarray
    batches: Batches | None

    def learnt_from(self, cells: np.ndarray, rng: np.random.Generator) -> Sample:
        """With these cells' own genes and axes, which those of all cells can leave out."""
        halves = Halves.of(self.counts, cells, overdispersed(self.counts[cells], _VARIABLE), rng)
        if not self.batches:
            return replace(self, halves=halves, unaligned=halves)
        between = batch_basis(self.batches.take(cells))
        basis = np.zeros((len(self.depth), between.shape[1]))
        basis[cells] = between
        return replace(self, halves=halves.less(basis), unaligned=halves)

    def beyond_technique(self, cells: np.ndarray) -> tuple[Halves, float, float]:
        """What the halves share that depth and batch do not explain, as `paired` gives it.

        An alignment draws on both halves, and so could make them agree on noise.
        """
        depth = self.depth[cells], self.detected[cells]
        columns = [*(rank_basis(values, 5) for values in depth), *np.log(depth)]
        if self.batches:
            # A batch effect grows with depth, since shallow cells show less of everything.
            between = batch_basis(self.batches.take(cells))
            columns += [between, between * np.log(depth[1] / np.median(depth[1]))[:, None]]
        technical = scipy.linalg.orth(np.column_stack(columns), 1e-8)
        return self.unaligned.take(cells).less(technical).directions().paired()

    def share_of_mito(self, halves: Halves, cells: np.ndarray) -> float:
        """The share of these cells' signal that their mitochondrial share explains."""
        if np.isnan(self.mito[cells]).all():
            return 0.0
        return halves.share_in(rank_basis(np.nan_to_num(self.mito[cells]), 5))
