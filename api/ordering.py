"""One linear pseudotime for a whole input, in this process and with no study."""

from dataclasses import dataclass, replace
from typing import Any

import anndata
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..analyses.correlation import spearman
from ..analyses.direction import find_direction
from ..analyses.structure.samples import splitting_column
from ..analyses.structure.verdict import Structure, judge_structure
from ..core.dataset import Dataset
from ..core.errors import note
from ..core.features.model import Features
from ..core.numerics.ranks import unit_interval
from ..core.reading.annotations import as_root, find_column
from ..core.reading.batch_columns import BatchColumns, read_batches
from ..core.reading.counts import counts_of, features_of
from ..core.reading.droplets import called_cells
from ..core.reading.limits import MAX_CELLS, Limits
from ..core.reading.mito import mito_table
from ..core.reading.time_order import as_positions
from ..core.trajectory import Trajectory
from ..core.values import Batches, Clusters, Counts
from ..flows.planning.corrections import with_corrections
from ..flows.planning.inputs import batch_columns, require_enough
from ..flows.planning.step_builder import StepBuilder
from ..flows.planning.subsets import detected_subset
from ..flows.settings.options import Settings
from ..flows.settings.presets import PUBLISHED_PIPELINES
from ..methods.pipeline import Pipeline
from ..reports.words.batches import batch_cautions, unnamed_batch_sentence
from ..reports.words.structure import structure_cautions, verdict_sentence
from ..shaper.plus import order_counts
from .replay import Replay

MAX_ORDERED_CELLS = 2_000_000
_N_VIEWS = 2  # Budget: the verdict here only warns.
_WEAK_TIME = 0.3  # Convention: Spearman's ρ with the time column.
_MIDDLE = (0.3, 0.7)  # Convention: the pseudotimes that are near neither end.


@dataclass(frozen=True)
class OrderedCells:
    """A pseudotime, the coordinates that it came from, and plain facts about it."""

    counts: Counts
    features: Features
    batches: Batches | None
    trajectory: Trajectory
    points: np.ndarray
    about: dict[str, Any]


def cell_limit(*, published: bool) -> int:
    """The most cells that can be ordered."""
    return MAX_CELLS if published else MAX_ORDERED_CELLS


def order_cells(
    adata: anndata.AnnData, obs: pd.DataFrame, settings: Settings, *, published: bool
) -> OrderedCells:
    """Order the cells, turn the result by the root or time, and note if it is not one line."""
    Limits(cell_limit(published=published)).check(adata.n_obs)
    root, time, seed = settings.root, settings.time, settings.seed
    counts = counts_of(adata, settings.layer, normalised=settings.normalised)
    starts = as_root(obs, root, counts.cells) if root else None
    rooted, times = starts.labels == 0 if starts else None, None
    if time:
        column = find_column(obs, time, "--time")
        times = as_positions(column, settings.time_order, counts.cells, "--time")

    batch, kept_apart, columns = read_batches(
        obs, batch_columns(adata, settings), settings.batch_within, time, counts.cells
    )
    features = features_of(adata, settings.layer, counts)
    whole = Dataset(
        counts, features, batch=batch, root=starts, kept_apart=kept_apart, batch_columns=columns
    ).without_merge_artefacts()
    dataset = _as_ordered(whole, settings)
    require_enough(counts := dataset.counts)
    mito = mito_table(counts, dataset.features, obs, pd.DataFrame(), None)
    batches = dataset.batches

    # One thread, so that the numbers do not depend on the machine's number of cores.
    with threadpool_limits(1):
        structure = judge_structure(
            counts,
            batch=batches,
            mito=mito.columns["percent"] if mito else None,
            time=times,
            phase=dataset.features.phase,
            n_views=_N_VIEWS,
            rng=np.random.default_rng(seed),
        )
        if published:
            pseudotime, uncertainty, points = _published(dataset, settings)
        else:
            result = order_counts(counts, batches=batches, rng=np.random.default_rng(seed))
            pseudotime, uncertainty, points = result.pseudotime, result.uncertainty, result.points
    if whole.copies:
        pseudotime, points = pseudotime[whole.originals], points[whole.originals]
        uncertainty = None if uncertainty is None else uncertainty[whole.originals]
    reverse, direction = find_direction(pseudotime, rooted, times)
    pseudotime = 1 - pseudotime if reverse else pseudotime

    facts = structure.facts()
    about = {
        "method": "scshaper" if published else "scshaper_plus",
        "seed": seed,
        "direction": direction,
        "structure": structure.verdict,
        "one_line": structure.is_one_line,
        "verdict": verdict_sentence(facts),
    }
    if not about["one_line"]:
        note(f"The data does not look like one line. {about['verdict']}")
    for caution in (*structure_cautions(facts), *_against_labels(pseudotime, rooted, times)):
        note(caution)
    if batch:
        about["batch"] = columns.name
        for caution in batch_cautions(columns.facts(batch, structure.unmatched)):
            note(caution)
    elif found := _unnamed_batch(structure, counts, columns, times):
        note(f"{unnamed_batch_sentence(found)} To align them, add --batch {found['column']!r}.")
    trajectory = Trajectory.line(pseudotime, cells=counts.cells, uncertainty=uncertainty)
    return OrderedCells(counts, dataset.features, batches, trajectory, points, about)


def _as_ordered(data: Dataset, settings: Settings) -> Dataset:
    """Without foreign features, and with no counts for duplicates or below `min_counts`."""
    counts, genes = data.counts, np.flatnonzero(data.is_gene)
    kept = called_cells(counts.values, settings.least_counts) & data.is_original
    if len(genes) < len(counts.genes):
        counts = counts.take(np.arange(len(kept)), genes)
    counts = counts if kept.all() else replace(counts, values=counts.values * kept[:, None])
    return replace(data, counts=counts, features=data.features.take(genes), root=None, copies=None)


def _unnamed_batch(
    structure: Structure, counts: Counts, columns: BatchColumns, times: np.ndarray | None
) -> dict[str, Any] | None:
    cells = np.flatnonzero(counts.genes_per_cell())
    time = None if times is None else Clusters(pd.factorize(times)[0], cells=counts.cells)
    return splitting_column(structure.components.take(cells), cells, columns.suspects, time)


def _published(dataset: Dataset, settings: Settings) -> tuple[np.ndarray, None, np.ndarray]:
    counts, pipeline = dataset.counts, Pipeline.parse(PUBLISHED_PIPELINES["scshaper"], {})
    if dataset.can_be_corrected:
        pipeline = next(with_corrections([pipeline], [], settings))
    builder = StepBuilder.of_subset(dataset, settings, detected_subset(dataset))
    steps, replay = builder.steps(pipeline), Replay()
    embedding, result = (replay.value(steps[stage]) for stage in ("reduce", "trajectory"))
    for text in replay.notes:
        note(text)
    if n_empty := counts.n_cells - len(builder.cells):
        note(f"{n_empty} cells have no counts, and so no pseudotime")
    placed = np.full((counts.n_cells, 1 + embedding.values.shape[1]), np.nan)
    placed[builder.cells] = np.column_stack([unit_interval(result.pseudotime), embedding.values])
    return placed[:, 0], None, placed[:, 1:]


def _against_labels(
    pseudotime: np.ndarray, rooted: np.ndarray | None, times: np.ndarray | None
) -> list[str]:
    cautions = []
    if rooted is not None:
        start = pd.Series(pseudotime[rooted]).dropna().median()
        if np.isnan(start):
            cautions.append("The root has no counts, so it cannot give the direction.")
        elif _MIDDLE[0] < start < _MIDDLE[1]:
            cautions.append(
                f"The root lies in the middle of the line (at {start:.2f}), as if two lineages "
                "left it. Try a branching method, such as scshaper_tree."
            )
    if times is not None and not (rho := spearman(pseudotime, times)) >= _WEAK_TIME:
        cautions.append(f"The ordering does not follow the time column (Spearman's ρ = {rho:.2f}).")
    return cautions
