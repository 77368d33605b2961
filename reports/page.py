"""The report: one self-contained page."""

from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd

from ..core.files import write_text
from ..core.study_folder import StudyFolder
from ..methods.pipeline import split_id
from . import findings, glossary
from .drawing import house_style, ink_on, save
from .gallery import Gallery
from .heatmap import Palette
from .matrix_views import view_matrix
from .overview import draw_overview


def write_report(folder: StudyFolder) -> None:
    """Draw every figure, and write `report.html`."""
    summary, analyses = folder.summary(), folder.table("analyses")
    pipelines = analyses["pipeline"].unique()
    palette = Palette(pipelines)
    shown_subset = analyses["subset"].iloc[0]
    with house_style(), folder.replacing_all(".pdf"):
        panels = findings.sensitivities(folder)
        overview = save(draw_overview(panels), folder, "overview") if panels else None
        matrices = [view_matrix(folder, name, palette) for name in summary["matrices"]]
        gallery = Gallery(folder, analyses[analyses["subset"] == shown_subset])
        sheets = [
            (sheet, save(sheet.figure, folder, f"gallery_{number}_{sheet.kind}"))
            for number, sheet in enumerate(gallery.sheets(), 1)
        ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shade": _shade, "thousands": "{:,}".format}
    page = environment.get_template("report.jinja").render(
        name=folder.path.name,
        summary=summary,
        n_pipelines=len(pipelines),
        glossary=glossary,
        headlines=findings.headlines(folder),
        overview=overview,
        cautions=findings.cautions(folder),
        matrices=matrices,
        homogeneity=_homogeneity(folder) if summary["input"]["time"] else {},
        sheets=sheets,
        shown_subset=shown_subset,
        subsets=folder.table("subsets").to_dict("records"),
        groups=_kept_groups(folder.table("subset_groups")),
        imputation=folder.table("imputation").groupby("method")["changed_share"].median().to_dict(),
        failures=findings.failure_causes(analyses),
        skips=findings.failure_causes(analyses, "skipped"),
        adjustments=findings.adjustments(analyses),
    )
    write_text(folder.report, page)


def _shade(value: float, scale: str = "YlGnBu") -> str:
    """The style of a table cell that is coloured like the heatmaps."""
    colour = matplotlib.colormaps[scale](float(value))
    return f"background:{matplotlib.colors.to_hex(colour)};color:{ink_on(colour)}"


def _homogeneity(folder: StudyFolder) -> dict[str, Any]:
    """Per clustering method: its rows, columns, and the medians of each pipeline."""
    table = folder.table("homogeneity").groupby("pipeline", sort=False)
    tables: dict[str, Any] = {}
    for pipeline, row in table[["homogeneity", "n_clusters"]].median().dropna().iterrows():
        impute, normalize, reduce, method = split_id(pipeline)
        own = tables.setdefault(method, {"rows": {}, "columns": {}})
        own["columns"][impute, normalize] = None
        own["rows"].setdefault(reduce, {})[impute, normalize] = row.to_dict()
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
