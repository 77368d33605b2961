"""The content of a study's page."""

from typing import Any

import pandas as pd

from ..analyses.axes import varied_parameters
from ..core.study_folder import StudyFolder
from ..methods.pipeline import split_id
from . import findings, glossary
from .answers import Answers
from .answers_page import answers_content
from .drawing import save
from .gallery import Gallery
from .heatmap import Palette
from .matrix_views import view_matrix
from .overview import draw_overview


def study_content(folder: StudyFolder) -> dict[str, Any]:
    """The figures, tables and sentences that the template lays out."""
    summary, analyses = folder.summary(), folder.table("analyses")
    pipelines = analyses["pipeline"].unique()
    palette = Palette(pipelines)
    shown_subset = analyses["subset"].iloc[0]
    panels = findings.sensitivities(folder)
    lenient, answers = analyses[analyses["subset"] == shown_subset], Answers.of(folder)
    gallery = Gallery(folder, lenient)
    return {
        "summary": summary,
        "n_pipelines": len(pipelines),
        "axes": varied_parameters(pipelines),
        "glossary": glossary,
        "answers": answers and answers_content(answers, folder, lenient),
        "overview": save(draw_overview(panels), folder, "overview") if panels else None,
        "cautions": findings.cautions(folder),
        "matrices": [view_matrix(folder, name, palette) for name in summary["matrices"]],
        "homogeneity": _homogeneity(folder) if summary["input"]["time"] else {},
        "sheets": [
            (sheet.title, sheet.kind, save(sheet.figure, folder, f"gallery_{number}_{sheet.kind}"))
            for number, sheet in enumerate(gallery.sheets(), 1)
        ],
        "shown_subset": shown_subset,
        "gallery_is_partial": gallery.is_partial,
        "subsets": folder.table("subsets").to_dict("records"),
        "groups": _kept_groups(folder.table("subset_groups")),
        "imputation": folder.table("imputation")
        .groupby("method")["changed_share"]
        .median()
        .to_dict(),
        "failures": findings.failure_causes(analyses),
        "skips": findings.failure_causes(analyses, "skipped"),
        "adjustments": findings.adjustments(analyses),
    }


def _homogeneity(folder: StudyFolder) -> dict[str, Any]:
    """Per clustering method: its rows, columns, and the medians of each pipeline."""
    table = folder.table("homogeneity").groupby("pipeline", sort=False)
    tables: dict[str, Any] = {}
    for pipeline, row in table[["homogeneity", "n_clusters"]].median().dropna().iterrows():
        impute, normalize, reduce, method = split_id(pipeline)
        own = tables.setdefault(method, {"rows": {}, "columns": {}})
        own["columns"][reduce] = None
        own["rows"].setdefault((impute, normalize), {})[reduce] = row.to_dict()
    return tables


def _kept_groups(groups: pd.DataFrame) -> dict[str, Any]:
    """Per annotation: its groups' totals, and each subset's kept cells."""
    return {
        column: {
            "totals": dict(zip(rows["group"], rows["total"], strict=True)),
            "kept": {subset: own["kept"].tolist() for subset, own in rows.groupby("subset")},
        }
        for column, rows in groups.groupby("column", sort=False)
    }
