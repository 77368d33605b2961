"""The opening picture: the consensus, and how far to trust each cell's place in it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..analyses.structure.verdict import CONTINUOUS, GROUPS
from ..core.trajectory import Trajectory
from .drawing import INK, LABEL_COLOURS, add_axes
from .paths import draw_cells, draw_path

_PANEL, _GAP = 2.2, 0.3
_MOST_NUMBERED = 40
_NO_CONFIDENCE = 0.5


def draw_consensus(cells: pd.DataFrame, verdict: str, *, directed: bool) -> Figure:
    """`cells` joins `cells.csv` and `map.csv`. A pseudotime is drawn only if it is supported."""
    panels: dict[str, str] = {}
    if verdict == CONTINUOUS and cells["pseudotime"].notna().any():
        panels |= {
            "Consensus pseudotime": "pseudotime",
            "Confidence in it": "pseudotime_confidence",
        }
    if cells["cluster_confidence"].notna().any():
        panels |= {"Consensus clusters": "cluster", "Confidence in them": "cluster_confidence"}
    if not panels:
        panels["Separate groups" if verdict == GROUPS else "The cells"] = "group"
    figure, points = (
        Figure((len(panels) * (_PANEL + _GAP), _PANEL + 0.6)),
        cells[["x", "y"]].to_numpy(),
    )
    for index, (title, column) in enumerate(panels.items()):
        left, values = (
            0.1 + index * (_PANEL + _GAP),
            pd.to_numeric(cells[column]).fillna(0).to_numpy(float),
        )
        axes = add_axes(figure, left, 0.25, _PANEL, _PANEL - 0.05)
        axes.set_title(title, size=9, weight="bold", loc="left", pad=3)
        if column in ("group", "cluster"):
            _draw_labels(axes, points, values.astype(int))
            continue
        dots = draw_cells(
            axes, points, values, "viridis" if column == "pseudotime" else "cividis_r"
        )
        low = 0 if column == "pseudotime" else _NO_CONFIDENCE
        dots.set_clim(low, 1)
        bar = figure.colorbar(
            dots,
            add_axes(figure, left + 0.35, _PANEL + 0.27, _PANEL - 0.7, 0.07),
            orientation="horizontal",
        )
        ends = ("early", "late") if directed else ("one end", "other end")
        bar.set_ticks([low, 1], labels=ends if column == "pseudotime" else (f"≤ {low}", "1"))
        if column == "pseudotime":
            _draw_lineages(axes, points, cells, arrow=directed)
    return figure


def _draw_lineages(axes: Any, points: np.ndarray, cells: pd.DataFrame, *, arrow: bool) -> None:
    on = cells["lineage"].str.get_dummies("+")
    for name, own in on.astype(bool).items():
        pseudotime = cells["pseudotime"].where(own).to_numpy()
        draw_path(axes, points, Trajectory.line(pseudotime, cells=cells["cell"]), arrow=arrow)
        if on.shape[1] > 1:
            _label(axes, points[pseudotime >= np.nanquantile(pseudotime, 0.97)], str(name), "left")


def _draw_labels(axes: Any, points: np.ndarray, labels: np.ndarray) -> None:
    """Groups are numbered too, so that colour is not the only way to tell them."""
    draw_cells(axes, points, labels % LABEL_COLOURS.N, LABEL_COLOURS).set_clim(
        -0.5, LABEL_COLOURS.N - 0.5
    )
    if labels.any():
        for label in np.unique(labels)[:_MOST_NUMBERED]:
            _label(axes, points[labels == label], str(label), "center")


def _label(axes: Any, points: np.ndarray, text: str, align: str) -> None:
    plate = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    axes.text(
        *np.median(points, axis=0),
        text,
        ha=align,
        va="center",
        weight="bold",
        color=INK,
        bbox=plate,
    )
