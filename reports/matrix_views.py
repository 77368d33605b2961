"""A repeatability matrix as the page shows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..analyses.repeatability import between_pipelines
from .figures.drawing import Plot
from .figures.matrices import Matrix
from .pictures import Picture, save
from .stored_study import StoredStudy


@dataclass(frozen=True)
class MatrixView:
    """`box` is the squares' left, top, width and height, as shares of the picture."""

    matrix: Matrix
    median: float | None
    agreement: Picture
    variance: Picture | None
    box: list[float]
    by_interval: list[dict[str, Any]]

    @classmethod
    def of(cls, study: StoredStudy, matrix: Matrix) -> MatrixView:
        plot, between = matrix.plot(), between_pipelines(matrix.scores)
        has_variance = not matrix.is_entropy and matrix.variance.notna().any(axis=None)
        return cls(
            matrix,
            float(np.median(between)) if len(between) else None,
            save([plot], study.folder, matrix.name),
            save([matrix.variance_plot(plot)], study.folder, None) if has_variance else None,
            _box(plot),
            _by_interval(study, matrix.name) if matrix.score == "transport" else [],
        )

    @property
    def squares(self) -> dict[str, Any]:
        """For the page's script. The matrices are symmetric, so rows stop at the diagonal."""
        return {
            "pipelines": self.matrix.scores.index.tolist(),
            "measure": self.matrix.words.label,
            "centre": "mean" if self.matrix.is_entropy else "median",
            "score": _lower(self.matrix.scores, 2),
            "variance": _lower(self.matrix.variance, 4),
            "subsets": _lower(self.matrix.subsets, 0),
        }


def _box(plot: Plot) -> list[float]:
    across, down = plot.size
    left, top = plot.margins[:2]
    return [left / across, top / down, plot.width / across, plot.height / down]


def _lower(matrix: pd.DataFrame, digits: int) -> list[list[float | None]]:
    values = matrix.to_numpy().round(digits) + 0
    rows = np.ma.masked_invalid(values).tolist()  # with None for what is masked
    return [row[: number + 1] for number, row in enumerate(rows)]


def _by_interval(study: StoredStudy, name: str) -> list[dict[str, Any]]:
    scores = study.folder.table(f"scores/{name}")
    scores = scores[(scores["detail"] != "") & (scores["first"] != scores["second"])]
    return [
        {
            "interval": interval,
            "median": None if rows["score"].isna().all() else rows["score"].median(),
        }
        for interval, rows in scores.groupby("detail", sort=False)
    ]
