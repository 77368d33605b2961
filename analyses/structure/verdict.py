"""The verdict: `continuous`, `groups` or `none`, with its evidence."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from ...core.batches.alignment import spare_axes
from ...core.batches.design import batch_basis, renumbered
from ...core.numerics.neighbors import nearest_among
from ...core.numerics.splines import rank_basis
from ...core.trajectory import Trajectory
from ...core.values import Batches, Counts, Table
from ...shaper.signal_space import choose_sample
from ..cell_cycle import cycle_scores
from .branches import find_branching
from .gaps import point_masses, separate_parts
from .halves import Halves
from .paths import N_AXES, misfit_ratio, path_threshold
from .skeleton import Skeleton

CONTINUOUS, GROUPS, NONE = "continuous", "groups", "none"
BATCHES, PATH = "batches", "path"  # why the verdict is `groups`, and why it is `continuous`
MAIN_PART = 2 / 3  # Tuned: the share of cells in one part, for the rest to count as a minority.
MAX_CELLS, _MAX_GENES = 2000, 3000  # Budget.
_GAP_AXES = 10  # Tuned.
_ONE_AXIS = 0.85  # Tuned: a share of the signal.
_ALL_BATCH = 0.85  # Tuned: a share of the signal.
_MOSTLY_BATCH = 0.5  # Convention: the same.
_CELLS_PER_CLUSTER, _MOST_CLUSTERS = 30, 12  # Convention: the clusters that a subset must keep.
_NETWORK = ("edges", "lengths", "edge", "offset")


@dataclass(frozen=True)
class Structure:
    """The verdict, the test that decided it, and the figures behind it.

    `components` and `points` place every cell: by each half of the genes, and on the axes that
    they share. `parts` labels separate groups. `tree` is a coarse tree through a continuum.
    All of these have the batches aligned, apart from the `unmatched` cells' batches.
    """

    verdict: str
    because: str
    evidence: dict[str, Any]
    components: Halves
    points: np.ndarray
    parts: np.ndarray
    tree: Trajectory | None = None
    lineage_support: dict[int, float] = field(default_factory=dict)
    unmatched: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))

    @property
    def n_lineages(self) -> int:
        return max(self.lineage_support, key=self.lineage_support.__getitem__, default=0)

    @property
    def preliminary(self) -> np.ndarray:
        """Coarse clusters that a filter should not wipe out. Noise alone makes one."""
        if self.because == "no signal":
            return self.parts
        k = int(np.clip(len(self.points) // _CELLS_PER_CLUSTER, 2, _MOST_CLUSTERS))
        return Skeleton.of(self.points, k, np.random.default_rng(0)).labels

    def to_table(self) -> Table:
        """As arrays, for the store."""
        text = json.dumps(
            [self.verdict, self.because, self.evidence, self.lineage_support], default=float
        )
        arrays = {"text": np.array(text), "points": self.points, "parts": self.parts}
        arrays["unmatched"] = self.unmatched
        network = {name: getattr(self.tree, name) for name in _NETWORK} if self.tree else {}
        return Table(arrays | vars(self.components) | network)

    @classmethod
    def from_table(cls, table: Table, cells: np.ndarray) -> Structure:
        arrays, tree = table.columns, None
        verdict, because, evidence, support = json.loads(str(arrays["text"]))
        if "edges" in arrays:
            tree = Trajectory.network(
                **{name: arrays[name] for name in _NETWORK}, cells=cells, root=None
            )
        components = Halves(arrays["first"], arrays["second"])
        support = {int(n): share for n, share in support.items()}
        points, parts, unmatched = (arrays[name] for name in ("points", "parts", "unmatched"))
        return cls(verdict, because, evidence, components, points, parts, tree, support, unmatched)

    def facts(self) -> dict[str, Any]:
        """The verdict and its evidence as plain values."""
        evidence = {
            name: round(np.asarray(value).item(), 4) for name, value in self.evidence.items()
        }
        support = {str(n): share for n, share in self.lineage_support.items()}
        lineages = {"lineages": self.n_lineages, "lineage_support": support} if support else {}
        return {"verdict": self.verdict, "because": self.because, **evidence, **lineages}


def judge_structure(
    counts: Counts, *, batch: Batches | None = None, rng: np.random.Generator
) -> Structure:
    """Align any batches. Then test for signal beyond depth, for gaps, and for a path."""
    sample, genes = choose_sample(counts, MAX_CELLS, _MAX_GENES)
    components = Halves.of(counts.values, sample, genes, rng, spare_axes(batch))
    depth = counts.totals()[sample], counts.genes_per_cell()[sample]
    technical = np.column_stack([*(rank_basis(values, 5) for values in depth), *np.log(depth)])
    if batch is None or not (between := batch_basis(batch.take(sample))).size:
        return _judged(counts, components, sample, _beyond(technical, components.take(sample)), rng)

    aligned, alignment = components.aligned(batch, sample, rng)
    before, after = (each.paired(sample)[0].take(sample) for each in (components, aligned))
    # A batch effect grows with depth, since shallow cells show less of everything.
    by_depth = between * np.log(depth[1] / np.median(depth[1]))[:, None]
    # An alignment draws on both halves, and so could make them agree on noise.
    signal = _beyond(np.hstack([technical, between, by_depth]), components.take(sample))
    structure = _judged(counts, aligned, sample, signal, rng)
    shares = {"batch": before.share_in(between), "batch_left": after.share_in(between)}
    structure = replace(
        structure,
        evidence=structure.evidence | shares | {"aligned": alignment.needed},
        unmatched=np.flatnonzero(alignment.unmatched),
    )
    is_only_batches = shares["batch_left"] >= _ALL_BATCH and structure.verdict != GROUPS
    if is_only_batches or (structure.because == "no signal" and shares["batch"] >= _MOSTLY_BATCH):
        return _of_batches(structure, renumbered(batch.labels))
    return structure


def _beyond(technical: np.ndarray, components: Halves) -> tuple[Halves, float, float]:
    """What the halves share that these columns do not explain, as `paired` gives it."""
    return components.less(scipy.linalg.orth(technical, 1e-8)).directions().paired()


def _of_batches(structure: Structure, labels: np.ndarray) -> Structure:
    """The verdict where the batches are all that sets cells apart."""
    sizes = {
        "parts": int(labels.max()) + 1,
        "largest_part": np.bincount(labels).max() / len(labels),
    }
    kept = {k: v for k, v in structure.evidence.items() if k not in ("misfit", "threshold")}
    return replace(
        structure,
        verdict=GROUPS,
        because=BATCHES,
        evidence=kept | sizes,
        parts=labels,
        tree=None,
        lineage_support={},
    )


def _judged(
    counts: Counts,
    components: Halves,
    sample: np.ndarray,
    signal: tuple[Halves, float, float],
    rng: np.random.Generator,
) -> Structure:
    beyond_depth, agreement, chance = signal
    everyone = components.paired(sample)[0]
    evidence: dict[str, Any] = {
        "cells": len(sample),
        "agreement": agreement,
        "chance": chance,
        "axes": everyone.n_axes,
    }
    parts = np.zeros(counts.n_cells, dtype=int)
    if not (beyond_depth.n_axes and everyone.n_axes):
        return Structure(NONE, "no signal", evidence, components, components.first[:, :2], parts)

    halves, points = everyone.take(sample, _GAP_AXES), everyone.mean[:, :_GAP_AXES]
    if (cycle := cycle_scores(counts)).size:
        leading = halves.mean[:, : N_AXES + 1]
        evidence["cycle"] = max(
            np.sqrt(_explained(score[:, None], leading)) for score in cycle[sample].T
        )
    labels, because = separate_parts(halves, rng), "gaps"
    if np.mean(labels == 0) >= MAIN_PART and (masses := point_masses(halves, rng)) is not None:
        labels, because = masses, "point masses"
    parts = labels[nearest_among(points, points[sample], 1)[:, 0]]
    evidence |= {
        "parts": int(labels.max()) + 1,
        "largest_part": np.bincount(labels).max() / len(labels),
    }
    if because != "gaps" or evidence["largest_part"] < MAIN_PART:
        return Structure(GROUPS, because, evidence, components, points, parts)

    main = sample[labels == 0]
    everyone = components.paired(main)[0]
    halves = everyone.take(main)
    if halves.n_axes:
        evidence["leading_axis"] = halves.signal[0] / halves.signal.sum()
        evidence |= {"misfit": misfit_ratio(halves, rng), "threshold": path_threshold(len(main))}
        is_path = evidence["misfit"] < evidence["threshold"]
        if is_path or evidence["leading_axis"] >= _ONE_AXIS:
            branching = find_branching(halves, cycle[main].sum(axis=1), rng)
            tree = branching.place(everyone.mean, counts.cells)
            because = PATH if is_path else "one axis"
            return Structure(
                CONTINUOUS, because, evidence, components, points, parts, tree, branching.support
            )
    verdict, because = (GROUPS, "gaps") if labels.any() else (NONE, "cloud")
    return Structure(verdict, because, evidence, components, points, parts)


def structure_table(
    *, counts: Counts, batch: Batches | None = None, rng: np.random.Generator
) -> Table:
    """`judge_structure` as a step of a study."""
    return judge_structure(counts, batch=batch, rng=rng).to_table()


def _explained(values: np.ndarray, by: np.ndarray) -> float:
    """The share of the variance of `values` that a linear fit explains."""
    centred, basis = values - values.mean(axis=0), scipy.linalg.orth(by - by.mean(axis=0))
    return float(((basis.T @ centred) ** 2).sum() / ((centred**2).sum() or 1))
