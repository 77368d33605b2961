"""The content of the report's answers, and of their view in a notebook."""

from typing import Any

import pandas as pd

from ..analyses.answers.genes import ROBUST
from ..analyses.direction import ARBITRARY
from ..core.study_folder import StudyFolder
from ..methods.pipeline import method_of
from .answers import CONFIDENT, Answers
from .consensus_figure import draw_consensus
from .drawing import Picture, save
from .glossary import CONFOUNDERS
from .methods_text import methods_paragraph
from .side_by_side import side_by_side

_TOP_PIPELINES = 6
_TOP_GENES = 5  # of each course
_TOP_MARKERS = 6


def opening_picture(answers: Answers, folder: StudyFolder, name: str | None) -> Picture:
    """The consensus on a map of the cells."""
    directed = answers.facts.get("direction") != ARBITRARY
    return save(
        draw_consensus(_mapped(answers, folder), answers.verdict, directed=directed), folder, name
    )


def answers_content(answers: Answers, folder: StudyFolder, lenient: pd.DataFrame) -> dict[str, Any]:
    """`lenient` has the analyses of the most lenient subset."""
    tables, genes = answers.tables, answers.tables["genes"]
    robust = genes[genes["trajectory_frequency"] >= ROBUST]
    clearest = robust.sort_values("explained", ascending=False).groupby("direction")
    markers = genes[genes["cluster_frequency"] >= ROBUST].sort_values(
        "cluster_correlation", ascending=False
    )
    markers = markers.groupby("cluster")["gene"].agg(lambda names: list(names[:_TOP_MARKERS]))
    return {
        "cards": answers.all(),
        "picture": opening_picture(answers, folder, "consensus"),
        "facts": answers.facts,
        "kinds": answers.kinds,
        "why_not": answers.why_not,
        "floors": tables["noise_floor"].to_dict("records"),
        "effects": _by(tables["attribution"], "result"),
        "rankings": {
            kind: _ranking(rows) for kind, rows in tables["ranking"].groupby("result", sort=False)
        },
        "clusters": _by(tables["clusters"], "column"),
        "markers": markers.to_dict(),
        "n_robust": len(robust),
        "robust_genes": clearest.head(_TOP_GENES)
        .sort_values("direction", kind="stable")
        .to_dict("records"),
        "lineages": tables["cells"]
        .query("lineage != ''")["lineage"]
        .value_counts()
        .sort_index()
        .to_dict(),
        "confounders": _confounders(answers),
        "votes": folder.table("votes").set_index("subset").to_dict("index"),
        "thresholds": {"confident": CONFIDENT, "robust": ROBUST},
        "side_by_side": side_by_side(folder, lenient, _mapped(answers, folder)),
        "paragraph": methods_paragraph(answers.summary, folder.table("subsets"), len(lenient)),
    }


def _mapped(answers: Answers, folder: StudyFolder) -> pd.DataFrame:
    return folder.table("map").merge(answers.tables["cells"], on="cell", how="left")


def _by(table: pd.DataFrame, column: str) -> dict[str, list[dict[str, Any]]]:
    return {key: rows.to_dict("records") for key, rows in table.groupby(column, sort=False)}


def _ranking(rows: pd.DataFrame) -> dict[str, Any]:
    ranked = rows[rows["reason"] == ""]
    return {
        "top": ranked.groupby(ranked["guided"] != "").head(_TOP_PIPELINES).to_dict("records"),
        "left_out": rows[rows["reason"] != ""].groupby("reason")["pipeline"].agg(list).to_dict(),
    }


def _confounders(answers: Answers) -> pd.DataFrame:
    """Rows for the consensus, for the user's own results, and for each method's median."""
    table, own = answers.tables["confounders"], answers.tables["compared"]
    agreed = table["subset"] == "consensus"
    labels = table["pipeline"].map(method_of).mask(agreed, "consensus " + table["pipeline"])
    rows = table[list(CONFOUNDERS)].groupby(labels, sort=False).median()
    own = own.set_index("your " + own["column"])[list(CONFOUNDERS)]
    return pd.concat([rows, own] if len(own) else [rows]).dropna(axis=1, how="all")
