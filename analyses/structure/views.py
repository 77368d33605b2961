"""Coordinates for the same cells under several preprocessings, corrections and seeds."""

from dataclasses import dataclass

import numpy as np
import scipy

from ...core.batches.alignment import align, spare_axes
from ...core.numerics.linalg import left_singular_pairs, principal_components
from ...core.numerics.ranks import unit_ranks
from ...core.numerics.variable_genes import median_depth, sparse_logs
from ...core.values import Batches
from ...shaper.signal_space import block_of, log_profile, project_cells, without_depth

N_AXES = 30  # Budget.
_N_STRONG = 8  # Convention: the components that are taken out to see a gene's noise.
_NOISE_FLOOR = 0.2  # Convention: of the median gene's noise, so that silent genes are not blown up.
_LIKE_GENES, _FEWEST_GENES = 75, 150  # Convention.
_KEPT_GENES = 0.9  # Convention: the share that a seed draws.
_ABOVE_NOISE = 1.25  # Tuned: a ratio of variances.


@dataclass(frozen=True)
class Recipe:
    """Logs or `ranks` of a `share` of the genes, each `scaled` to its noise or not.

    Batches are shifted, and then by default also go through `harmony`.
    """

    share: float
    ranks: bool = False
    scaled: bool = True
    harmony: bool = True


RECIPES = (
    Recipe(0.4),
    Recipe(0.4, ranks=True),
    Recipe(0.2),
    Recipe(0.3, scaled=False),
    Recipe(1, harmony=False),
    Recipe(0.25, ranks=True, harmony=False),
    Recipe(0.3),
    Recipe(0.6),
)


@dataclass(frozen=True)
class View:
    """Cells × principal components, in units in which the strongest noise has a variance of 1."""

    points: np.ndarray

    @classmethod
    def of(
        cls,
        counts: scipy.sparse.csr_array,
        sample: np.ndarray,
        genes: np.ndarray,
        recipe: Recipe,
        batches: Batches | None,
        rng: np.random.Generator,
    ) -> View:
        """Of every cell of `counts`, learnt from those in `sample`, with any batches aligned."""
        genes = genes[overdispersed(block_of(counts, sample, genes), recipe.share)]
        genes = genes[np.sort(rng.permutation(len(genes))[: 1 + int(_KEPT_GENES * len(genes))])]
        block = block_of(counts, sample, genes)
        profile = unit_ranks if recipe.ranks else log_profile(block)
        values = without_depth(profile, block, rng)
        strong = _leading(values, _N_STRONG)[1].astype(np.float32)
        rest = values - strong @ (strong.T @ values)
        noise = rest.std(axis=0) if recipe.scaled else np.ones(len(genes), dtype=np.float32)
        scale = noise + _NOISE_FLOOR * np.median(noise) + np.float32(1e-6)
        values /= scale
        # Random signs leave the noise of every gene and cell, and no structure.
        rest *= (2 * rng.integers(2, size=rest.shape, dtype=np.int8) - 1) / scale
        lengths, vectors = _leading(values, N_AXES + spare_axes(batches))
        level = max(_leading(rest, 1)[0][0], 1e-3 * lengths[0], 1e-9) / np.sqrt(len(values))
        points = np.empty((counts.shape[0], len(lengths)))
        if len(sample) < len(points):
            axes = values.T @ (vectors / np.maximum(lengths, 1e-9)).astype(np.float32)
            points = project_cells(counts, sample, genes, profile, axes / scale[:, None]) / level
            points -= points[sample].mean(axis=0)
        points[sample] = vectors * lengths / level
        if batches:
            points = align(points, batches, sample, rng, harmony=recipe.harmony).points
        return cls(points)

    @classmethod
    def pooled(cls, views: list[View]) -> View:
        """All side by side. Their noise partly cancels, so the unit is set again."""
        together = np.hstack([view.points for view in views])
        points = principal_components(together, min(view.points.shape[1] for view in views))
        weakest = np.mean([view.points[:, points.shape[1] - 1].std() for view in views])
        least = 1 / np.sqrt(len(views))
        return cls(points * np.clip(weakest / (points[:, -1].std() or 1), least, 1.2 * least))

    def signal(self, cells: np.ndarray) -> np.ndarray:
        """These cells on the axes along which they vary beyond noise; on one at least.

        Each axis keeps the root of its spread, so that one strong process hides no weaker one.
        """
        own = self.points[cells] - self.points[cells].mean(axis=0)
        variances, axes = np.linalg.eigh(own.T @ own / len(own))
        # Noise varies more among a few of the cells than among all.
        chance = (1 + np.sqrt(len(axes) * max(1 / len(own) - 1 / len(self.points), 0))) ** 2
        kept = variances > _ABOVE_NOISE * chance
        kept[-1], variances = True, np.maximum(variances, 1e-12)
        spreads = np.maximum(variances - 0.8, 0.1 * variances) ** 0.25
        return (own @ axes * spreads / np.sqrt(variances))[:, kept][:, ::-1].copy()


def overdispersed(counts: scipy.sparse.csr_array, share: float) -> np.ndarray:
    """The genes that vary most beyond those of a like mean. A branch moves only a few."""
    logs = sparse_logs(counts, median_depth(counts))
    mean = logs.mean(axis=0)
    variance, order = logs.power(2).mean(axis=0) - mean**2, np.argsort(mean, kind="stable")
    usual = scipy.ndimage.median_filter(variance[order], _LIKE_GENES, mode="reflect")
    ranked = order[np.argsort(-variance[order] / (usual + 1e-9), kind="stable")]
    return np.sort(ranked[: max(int(share * len(ranked)), _FEWEST_GENES)])


def _leading(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    return left_singular_pairs(values, max(1, min(k, min(values.shape) // 2)))
