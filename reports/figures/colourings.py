"""What the cells of a study can be coloured by."""

from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from natsort import natsorted

from ...analyses.structure.verdict import CONTINUOUS
from ...core.errors import InputError
from ...core.trajectory import Trajectory
from ...core.values import Clusters
from ..gene_profiles import expression_of, gene_name
from ..stored_study import StoredStudy
from .colours import label_colours

NO_CONFIDENCE = 0.5
_LABELS = {
    "cluster": "Consensus clusters",
    "subcluster": "Subclusters",
    "part": "Parts",
    "lineage": "Lineages",
    "group": "Separate groups",
}
_CONFIDENCES = {
    "cluster_confidence": ("Confidence in the cluster", "share of pipelines"),
    "pseudotime_confidence": ("Confidence in the pseudotime", "confidence"),
}
_ORDERING = ("pseudotime", "lineage", "fate_")


@dataclass(frozen=True)
class Labels:
    """Categories by cell. They are named on the map, or in a key if they are spread over it."""

    title: str
    values: pd.Series
    colours: list[Any]
    in_key: bool = False

    @classmethod
    def of(cls, title: str, values: pd.Series, *, in_key: bool = False) -> Labels:
        values = values.mask(values == "")
        names = natsorted(values.dropna().unique())
        values = values.astype(pd.CategoricalDtype(names))
        return cls(title, values, label_colours(len(names)), in_key)

    @property
    def by_name(self) -> dict[str, Any]:
        return dict(zip(self.values.cat.categories, self.colours, strict=True))


@dataclass(frozen=True)
class Numbers:
    """Numbers by cell. A pseudotime with a `lineage` gets a path for each."""

    title: str
    values: pd.Series
    label: str
    style: dict[str, Any] = field(default_factory=dict)
    lineage: pd.Series | None = None
    directed: bool = False


type Colouring = Labels | Numbers


def names_of_colourings(study: StoredStudy) -> list[str]:
    """The columns of `cells.csv` that have values, and what the input adds."""
    columns = study.cells.drop(columns=["duplicate_of", "answered_by"], errors="ignore")
    columns = columns.mask(columns == "").dropna(axis=1, how="all")
    given = [name for name in ("batch", "time") if study.summary["input"][name]]
    return [*columns, *given, "depth"]


def colouring(study: StoredStudy, name: str) -> Colouring:
    """By one of `names_of_colourings`."""
    if name in ("batch", "time", "depth"):
        return _from_input(study, name)
    if name.startswith(_ORDERING) and study.verdict != CONTINUOUS:
        raise InputError(f"The data does not support a trajectory, so it has no {name} to show.")
    values = study.cells[name]
    if name in _LABELS:
        return Labels.of(_LABELS[name], values)
    if name == "flag":
        return Labels.of("Flagged cells", values, in_key=True)
    if name in _CONFIDENCES:
        title, label = _CONFIDENCES[name]
        return Numbers(
            title, values, label, {"cmap": "cividis_r", "vmin": NO_CONFIDENCE, "vmax": 1}
        )
    if name == "pseudotime":
        label = "early to late" if study.is_directed else "direction arbitrary"
        whole = {"vmin": 0, "vmax": 1}
        lineage = study.cells["lineage"]
        return Numbers("Consensus pseudotime", values, label, whole, lineage, study.is_directed)
    if name.startswith("fate_"):
        style = {"cmap": "viridis_r", "vmin": 0, "vmax": 1}
        return Numbers(f"Fate {name.removeprefix('fate_')}", values, "chance of this fate", style)
    return Numbers(name.replace("_", " ").capitalize(), values, name.replace("_", " "))


def by_gene(study: StoredStudy, gene: int) -> Numbers:
    name = gene_name(study, gene)
    return Numbers(name, expression_of(study, gene), "log expression", {"cmap": "viridis_r"})


def by_result(study: StoredStudy, pipeline: str) -> Colouring:
    """On the most lenient subset. An ordering starts where the consensus does."""
    result, cells = study.result(pipeline), study.mapped_cells
    if isinstance(result, Clusters):
        codes, names = pd.factorize(np.where(result.labels < 0, np.nan, result.labels), sort=True)
        labels = pd.Categorical.from_codes(codes, names.astype(int).astype(str))
        return Labels(pipeline, pd.Series(labels, cells.index), label_colours(len(names)))
    if isinstance(result, Trajectory):
        values, label = result.pseudotime_from(study.earliest), "rank of pseudotime"
    else:
        values, label = result.growth, "rank of expected descendants"
    return Numbers(pipeline, pd.Series(values, cells.index).rank(pct=True), label)


def lineage_colours(study: StoredStudy) -> dict[str, str]:
    """For each lineage and each set of lineages that cells share, as on the map."""
    return Labels.of("", study.cells["lineage"]).by_name


def pseudotime_label(study: StoredStudy) -> str:
    return (
        f"Consensus pseudotime ({'early to late' if study.is_directed else 'direction arbitrary'})"
    )


def time_colours(n: int) -> np.ndarray:
    return matplotlib.colormaps["plasma"](np.linspace(0, 0.9, n))


def _from_input(study: StoredStudy, name: str) -> Colouring:
    data = study.dataset
    if name == "depth":
        label = f"log10 of {'detected genes' if data.normalised else 'counts'}"
        depth = pd.Series(np.log10(data.depth.clip(1)), data.counts.cells)
        return Numbers("Sequencing depth", depth, label, {"cmap": "cividis"})
    groups = getattr(data, name)
    values = pd.Series(pd.Categorical.from_codes(groups.labels, groups.names), data.counts.cells)
    if name == "time":
        return Labels("Time points", values, list(time_colours(len(groups.names))), in_key=True)
    return Labels("Batches", values, label_colours(len(groups.names)), in_key=True)
