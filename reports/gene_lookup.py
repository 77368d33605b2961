"""What the page's script needs to show any gene."""

from typing import Any

import numpy as np
import pandas as pd

from ..analyses.answers.consensus.genes import ROBUST
from ..analyses.answers.kinds import CLUSTERING, TRAJECTORY
from ..analyses.gene_trends import DIRECTIONS
from .figures.colourings import lineage_colours, pseudotime_label
from .figures.colours import FAINT, label_colour
from .figures.genes import CLUSTER_AXIS, EXPRESSION
from .gene_profiles import GeneProfiles, course_shares
from .stored_study import StoredStudy

_LEVELS = 60  # Budget: steps from 0 to a gene's highest mean, about two pixels each.


def gene_lookup(study: StoredStudy) -> dict[str, Any]:
    """Lists have an entry per gene of the input, and sets refer to genes by their positions."""
    genes = np.flatnonzero(study.dataset.is_gene)
    features, profiles = study.dataset.features.take(genes), GeneProfiles.of(study, genes)
    names, table = pd.Index(features.names), study.folder.table("genes").set_index("gene")
    means = [profiles.means, *(course.means for course in profiles.courses.values())]
    highest = np.vstack(means).max(axis=0, initial=0)
    trends = _trends(study, table).reindex(names) if _has_trends(study, table) else None
    markers, colours = _markers(study, names), lineage_colours(study)

    def levels(values: np.ndarray) -> list[Any]:
        return np.rint(_LEVELS * values / np.maximum(highest, 1e-30)).astype(int).tolist()

    return {
        "names": features.names.tolist(),
        "symbols": np.where(features.symbols == features.names, "", features.symbols).tolist(),
        "ids": np.where(features.ids == features.names, "", features.ids).tolist(),
        "cells": len(study.table("map")),
        "detectedIn": profiles.n_detected.tolist(),
        "tested": (table.index.get_indexer(names) >= 0).astype(int).tolist(),
        "unit": [float(f"{value:.3g}") for value in highest / _LEVELS],
        "axes": {
            "expression": EXPRESSION,
            "time": pseudotime_label(study),
            "cluster": CLUSTER_AXIS,
        },
        "clusters": [
            {"name": n, "colour": label_colour(n), "means": levels(m), "detected": _percents(d)}
            for n, m, d in zip(profiles.clusters, profiles.means, profiles.detected, strict=True)
        ],
        "lineages": [
            {
                "name": name,
                "colour": colours.get(name, FAINT),
                "pseudotime": course.pseudotime.round(3).tolist(),
                "means": levels(course.means),
            }
            for name, course in profiles.courses.items()
        ],
        "trends": None if trends is None else _as_lists(trends),
        "markers": markers,
        "robust": round(100 * ROBUST),
        "sets": _sets(trends, markers),
    }


def _has_trends(study: StoredStudy, table: pd.DataFrame) -> bool:
    is_tested = table["trajectory_frequency"].notna().any()
    return is_tested and study.supports(TRAJECTORY) and not study.has_one_pipeline(TRAJECTORY)


def _trends(study: StoredStudy, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "changes": table["trajectory_frequency"],
            "course": table["direction"],
            "agree": course_shares(table),
            "explained": table["explained"],
            "lineage": table["lineage"] if study.facts.get("lineages", 1) > 1 else "",
        }
    )


def _markers(study: StoredStudy, names: pd.Index) -> dict[str, list[tuple[int, int]]] | None:
    """Per cluster, the genes and the percentages of pipelines that select them."""
    if len(study.clusters) < 2 or study.has_one_pipeline(CLUSTERING):
        return None
    table = study.markers.query("column == ''")
    return {
        name: list(
            zip(names.get_indexer(own["gene"]).tolist(), _percents(own["frequency"]), strict=True)
        )
        for name in study.clusters["cluster"]
        for own in [table[table["cluster"] == name]]
    }


def _sets(trends: pd.DataFrame | None, markers: dict[str, Any] | None) -> list[tuple[str, Any]]:
    """Lists to browse, the clearest genes first."""
    sets = []
    if trends is not None:
        ranked = trends.reset_index(drop=True).sort_values("explained", ascending=False)
        changing = ranked.index[ranked["changes"] >= ROBUST].tolist()
        sets.append((f"change along the trajectory in {ROBUST:.0%} of pipelines or more", changing))
        for course in DIRECTIONS:
            agreed = ranked.index[(ranked["course"] == course) & (ranked["agree"] >= ROBUST)]
            sets.append(
                (
                    f"have the course “{course}” in {ROBUST:.0%} of pipelines or more",
                    agreed.tolist(),
                )
            )
    for name, own in (markers or {}).items():
        sets.append((f"mark cluster {name}", [gene for gene, _ in own]))
    return [(title, genes) for title, genes in sets if genes]


def _as_lists(trends: pd.DataFrame) -> dict[str, list[Any]]:
    return {
        name: _percents(own) if own.dtype.kind == "f" else own.fillna("").tolist()
        for name, own in trends.items()
    }


def _percents(shares: Any) -> list[int]:
    return np.rint(100 * np.nan_to_num(np.asarray(shares, float))).astype(int).tolist()
