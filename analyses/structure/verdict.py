"""The verdict: the data's parts and their shapes, and how many views agree on it."""

import json
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import scipy

from ...core.batches.alignment import spare_axes
from ...core.batches.design import batch_basis, renumbered
from ...core.features.model import Features
from ...core.numerics.neighbors import nearest_among
from ...core.numerics.ranks import labels_by_size, size_ranks
from ...core.values import Batches, Counts, Table
from ...shaper.signal_space import block_of, choose_sample
from ..cell_cycle import cycle_scores
from .halves import Halves
from .parts import with_strays
from .paths import N_AXES
from .sample import Sample
from .shapes import MASSES, NO_SIGNAL, Reading
from .skeleton import Skeleton
from .trajectories import Course
from .views import RECIPES, View

CONTINUOUS, GROUPS, NONE = "continuous", "groups", "none"
BATCHES, GAPS = "batches", "gaps"  # why the verdict is `groups`
MAX_CELLS, _MAX_GENES = 2000, 3000  # Budget.
_N_SHOWN_AXES = 10  # Convention.
_KEPT_CELLS = 0.9  # Convention: the share that each view reads.
_N_SOURCES = 5  # Convention.
_FEW_APART = 0.05  # Convention: a share of the cells.
_ALL_BATCH = 0.85  # Tuned: a share of the signal.
_MOSTLY_BATCH = 0.5  # Convention: the same.
_CELLS_PER_CLUSTER, _MOST_CLUSTERS = 30, 12  # Convention: the clusters that a subset must keep.
_ARRAYS = ("points", "parts", "is_stray", "sample", "sources", "unmatched")


@dataclass(frozen=True)
class Structure:
    """The verdict, the test that decided it, the figures behind it, and each view's verdict.

    `components` and `points` place every cell: by each half of the genes, and on the axes that
    they share. Both have the batches aligned, apart from the `unmatched` cells' batches.
    `parts` labels every cell, though a stray only lies nearest to its part. `courses` are those of
    the parts that are trajectories. They concern the `sample`, and `sources` has each cell's
    nearest cells of it.
    """

    verdict: str
    because: str
    evidence: dict[str, Any]
    components: Halves
    points: np.ndarray
    parts: np.ndarray
    is_stray: np.ndarray
    sample: np.ndarray
    sources: np.ndarray
    unmatched: np.ndarray
    votes: list[str]
    courses: dict[int, Course] = field(default_factory=dict)

    @property
    def support(self) -> float:
        return self.votes.count(self.verdict) / len(self.votes)

    @property
    def n_lineages(self) -> int:
        """Of the largest trajectory, without a root."""
        return next((course.n_lineages for course in self.courses.values()), 0)

    @property
    def is_one_line(self) -> bool:
        """Whether nearly all cells lie on one."""
        is_line = self.n_lineages == 1 and not any(own.is_loop for own in self.courses.values())
        return is_line and list(self.courses) == [0] and bool(np.mean(self.parts > 0) < _FEW_APART)

    @property
    def preliminary(self) -> np.ndarray:
        """Coarse clusters that a filter should not wipe out. Noise alone makes one."""
        if self.because == NO_SIGNAL:
            return self.parts
        k = int(np.clip(len(self.points) // _CELLS_PER_CLUSTER, 2, _MOST_CLUSTERS))
        return Skeleton.of(self.points, k, np.random.default_rng(0)).labels

    def by_size(self, rows: np.ndarray | slice = slice(None)) -> Structure:
        """With the parts numbered from the largest among these cells, which may repeat."""
        renamed = size_ranks(self.parts[rows])
        courses = sorted((int(renamed[part]), own) for part, own in self.courses.items())
        return replace(self, parts=renamed[self.parts], courses=dict(courses))

    def to_table(self) -> Table:
        """As arrays, for the store."""
        about = self.verdict, self.because, self.evidence, self.votes, list(self.courses)
        arrays = {name: getattr(self, name) for name in _ARRAYS} | vars(self.components)
        for part, course in self.courses.items():
            arrays |= {f"{name}{part}": values for name, values in vars(course).items()}
        return Table(arrays | {"text": np.array(json.dumps(about, default=float))})

    @classmethod
    def from_table(cls, table: Table) -> Structure:
        arrays = table.columns
        verdict, because, evidence, votes, parts = json.loads(str(arrays["text"]))
        courses = {p: Course(*(arrays[f"{f.name}{p}"] for f in fields(Course))) for p in parts}
        halves, own = (
            Halves(arrays["first"], arrays["second"]),
            {name: arrays[name] for name in _ARRAYS},
        )
        return cls(verdict, because, evidence, halves, votes=votes, courses=courses, **own)

    def facts(self) -> dict[str, Any]:
        """The verdict and its evidence as plain values."""
        facts = {name: round(np.asarray(value).item(), 4) for name, value in self.evidence.items()}
        facts |= {"support": self.support, "views": dict(Counter(self.votes))}
        if course := next(iter(self.courses.values()), None):
            counts = Counter(sorted(course.lineages_by_view))
            support = {str(n): count / counts.total() for n, count in counts.items()}
            facts |= {"lineages": self.n_lineages, "lineage_support": support}
            facts |= {"loop": course.is_loop, "trajectories": len(self.courses)}
        return {"verdict": self.verdict, "because": self.because, **facts}


def judge_structure(
    counts: Counts,
    *,
    batch: Batches | None = None,
    mito: np.ndarray | None = None,
    time: np.ndarray | None = None,
    phase: np.ndarray | None = None,
    n_views: int = len(RECIPES),
    rng: np.random.Generator,
) -> Structure:
    """Read the cells in several views, and in all of them pooled. The majority decides.

    `mito` and `time` have each cell's mitochondrial share and time point, or NaN. `phase` is that
    of the genes' `Features`, if more is known than their names.
    """
    cells, genes = choose_sample(counts, MAX_CELLS, _MAX_GENES)
    components = aligned = Halves.of(counts.values, cells, genes, rng, spare_axes(batch))
    evidence: dict[str, Any] = {"cells": len(cells)}
    unmatched = np.empty(0, dtype=int)
    if batch and (between := batch_basis(batch.take(cells))).size:
        aligned, alignment = components.aligned(batch, cells, rng)
        before, after = (each.paired(cells)[0].take(cells) for each in (components, aligned))
        evidence |= {"batch": before.share_in(between), "batch_left": after.share_in(between)}
        evidence["aligned"], unmatched = alignment.needed, np.flatnonzero(alignment.unmatched)
    else:
        batch = None
    sample = Sample(
        block_of(counts.values, cells, genes),
        aligned.take(cells),
        components.take(cells),
        counts.totals()[cells],
        counts.genes_per_cell()[cells],
        mito=np.full(len(cells), np.nan) if mito is None else mito[cells],
        time=np.full(len(cells), np.nan) if time is None else time[cells],
        batches=batch.take(cells) if batch else None,
    )
    beyond, evidence["agreement"], evidence["chance"] = sample.beyond_technique(
        np.arange(len(cells))
    )
    everyone = aligned.paired(cells)[0]
    evidence["axes"], n = everyone.n_axes, counts.n_cells
    structure = Structure(
        *(NONE, NO_SIGNAL, evidence, aligned, aligned.first[:, :2]),
        *(np.zeros(n, dtype=int), np.zeros(n, dtype=bool), cells, np.zeros((n, 1), dtype=int)),
        unmatched=unmatched,
        votes=[NONE],
    )
    if has_signal := beyond.n_axes and everyone.n_axes:
        structure = replace(structure, points=everyone.mean[:, :_N_SHOWN_AXES])
    if has_signal or not batch:
        cycle = cycle_scores(counts, Features.named(counts.genes).phase if phase is None else phase)
        structure = _read(structure, counts, genes, sample, batch, cycle[cells], n_views, rng)
    if batch and _is_only_batches(structure):
        structure = replace(structure, verdict=GROUPS, because=BATCHES, votes=[GROUPS], courses={})
        structure = replace(structure, parts=labels_by_size(renumbered(batch.labels)))
    if structure.because != NO_SIGNAL:
        sizes = np.bincount(structure.parts)
        evidence |= {"parts": len(sizes), "largest_part": sizes.max() / n}
    return structure


def _read(
    structure: Structure,
    counts: Counts,
    genes: np.ndarray,
    sample: Sample,
    batch: Batches | None,
    cycle: np.ndarray,
    n_views: int,
    rng: np.random.Generator,
) -> Structure:
    """The structure with its parts and their courses. Its evidence is added to."""
    cells, (first, *others) = structure.sample, RECIPES[:n_views]
    everyone, rows = View.of(counts.values, cells, genes, first, batch, rng), np.arange(len(cells))
    block, columns = sample.counts, np.arange(len(genes))
    views = [View(everyone.points[cells])]
    views += [View.of(block, rows, columns, recipe, sample.batches, rng) for recipe in others]
    pooled = View.pooled(views)
    readings = [Reading.of(pooled, sample, rows, rng)]
    for view in views:
        kept = np.flatnonzero(rng.random(len(rows)) < _KEPT_CELLS)
        readings.append(Reading.of(view, sample, kept, rng))
    votes, reading = list(map(_verdict, readings)), _typical(readings)

    courses = {
        part: Course.of(pooled, views, own, cycle[own].sum(axis=1), is_thread=finding.is_thread)
        for part, finding in enumerate(reading.findings)
        if finding.is_trajectory and len(own := np.flatnonzero(reading.labels == part))
    }
    if cycle.size:
        leading = structure.points[cells, : N_AXES + 1]
        structure.evidence["cycle"] = max(np.sqrt(_explained(s[:, None], leading)) for s in cycle.T)
    main, verdict = reading.findings[next(iter(courses), 0)], _verdict(reading)
    structure.evidence.update(main.evidence, bridged=reading.bridged.mean())
    places = everyone.signal(np.arange(counts.n_cells))
    sources = nearest_among(places, places[cells], _N_SOURCES)
    sources[cells] = rows[:, None]
    # All cells, and not only the sample, decide which part is the largest.
    parts = with_strays(reading.labels, pooled.signal(rows))[sources[:, 0]]
    return replace(
        structure,
        verdict=verdict,
        because=GAPS if verdict == GROUPS and main.because != MASSES else main.because,
        parts=parts,
        is_stray=reading.labels[sources[:, 0]] < 0,
        sources=sources,
        votes=votes,
        courses=courses,
    ).by_size()


def _verdict(reading: Reading) -> str:
    if any(finding.is_trajectory for finding in reading.findings):
        return CONTINUOUS
    return GROUPS if len(reading.findings) > 1 else NONE


def _typical(readings: list[Reading]) -> Reading:
    """The first with the commonest verdict, and among those the commonest numbers of parts."""
    for key in (_verdict, lambda reading: [each.is_trajectory for each in reading.findings]):
        keys = [sorted(key(reading)) for reading in readings]
        commonest = max(keys, key=keys.count)
        readings = [each for each, own in zip(readings, keys, strict=True) if own == commonest]
    return readings[0]


def _is_only_batches(structure: Structure) -> bool:
    """Whether the batches are all that sets cells apart."""
    evidence = structure.evidence
    if structure.because == NO_SIGNAL and evidence["batch"] >= _MOSTLY_BATCH:
        return True
    return bool(evidence["batch_left"] >= _ALL_BATCH and structure.verdict != GROUPS)


def structure_table(
    *,
    counts: Counts,
    batch: Batches | None = None,
    known: Table,
    rng: np.random.Generator,
) -> Table:
    """`judge_structure` as a step of a study. `known` has its `mito`, `time` and `phase`."""
    mito, time, phase = (known.columns[name] for name in ("mito", "time", "phase"))
    return judge_structure(
        counts, batch=batch, mito=mito, time=time, phase=phase, rng=rng
    ).to_table()


def _explained(values: np.ndarray, by: np.ndarray) -> float:
    """The share of the variance of `values` that a linear fit explains."""
    centred, basis = values - values.mean(axis=0), scipy.linalg.orth(by - by.mean(axis=0))
    return float(((basis.T @ centred) ** 2).sum() / ((centred**2).sum() or 1))
