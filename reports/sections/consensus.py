"""The pipelines, cells and genes to rely on."""

from typing import Any

import pandas as pd

from ...analyses.answers.consensus.genes import ROBUST
from ...analyses.answers.kinds import CLUSTERING, TRAJECTORY
from ...analyses.structure.verdict import BATCHES, CONTINUOUS, NONE
from ..glossary import RECURS, RESULTS, counted
from ..section import Card, Section
from ..stored_study import StoredStudy

_TOP_PIPELINES = 6
_TOP_GENES = 5  # of each course


def _card(study: StoredStudy) -> Card:
    cells, recommended, sentences = study.table("cells"), study.facts["recommended"], []
    n_clusters = len(study.clusters)
    for kind in (CLUSTERING, TRAJECTORY):
        if best := recommended[kind]:
            ties = f", tied with {counted(len(best['ties']), 'other')}" if best["ties"] else ""
            level = f" at resolution {best['resolution']:g}" if "resolution" in best else ""
            level = "" if "resolution=" in best["pipeline"] else level
            sentences.append(f"For the {RESULTS[kind]}, use {best['pipeline']}{level}{ties}.")
            if "recovered" in best:
                found = f"{best['recovered']:.0f} of the {n_clusters}"
                sentences.append(
                    f"It recovers {'them all' if best['recovered'] == n_clusters else found}."
                )
        elif kind in set(study.floors["result"]):
            sentences.append(
                f"No pipeline is recommended for the {RESULTS[kind]}: {_why_not(study, kind)}."
            )
    parts = []
    if recommended[CLUSTERING]:
        parts.append(counted(n_clusters, "consensus cluster"))
    if recommended[TRAJECTORY]:
        n_robust = (study.table("genes")["trajectory_frequency"] >= ROBUST).sum()
        share = (cells["pseudotime_confidence"].dropna() >= RECURS).mean()
        parts.append("a consensus pseudotime")
        sentences.append(
            f"{share:.0%} of cells have a confident pseudotime, and "
            f"{counted(n_robust, 'gene')} follow it in at least {ROBUST:.0%} of pipelines."
        )
    warnings = []
    if (failure := study.facts["guide_failure"]) and "direction" in study.facts:
        warnings.append(f"The consensus weighs pipelines by each other alone, because {failure}.")
    short = " and ".join(parts).capitalize() or "Nothing here"
    return Card("What can I rely on?", short, sentences, warnings)


def _why_not(study: StoredStudy, kind: str) -> str:
    """Why no pipeline of this kind is recommended."""
    if kind == TRAJECTORY and study.verdict != CONTINUOUS:
        return "the data does not support one"
    if study.facts["structure"]["because"] == BATCHES:
        return "any clusters would be batches or arbitrary cuts"
    if kind == CLUSTERING and (len(study.clusters) == 1 or study.verdict == NONE):
        return "any clusters would be arbitrary cuts"
    reasons = study.table("ranking").query("result == @kind")["reason"]
    return f"each has a flaw, most often that {reasons.mode()[0]}" if len(reasons) else "all failed"


def _content(study: StoredStudy) -> dict[str, Any]:
    genes = study.table("genes")
    robust = genes[genes["trajectory_frequency"] >= ROBUST]
    clearest = (
        robust.sort_values("explained", ascending=False).groupby("direction").head(_TOP_GENES)
    )
    rankings = study.table("ranking").groupby("result", sort=False)
    return {
        "rankings": {kind: _ranking(study, kind, rows) for kind, rows in rankings},
        "n_robust": len(robust),
        "robust_genes": clearest.sort_values("direction", kind="stable").to_dict("records"),
    }


def _ranking(study: StoredStudy, kind: str, rows: pd.DataFrame) -> dict[str, Any]:
    ranked = rows[rows["reason"] == ""]
    return {
        "top": ranked.groupby(ranked["guided"] != "").head(_TOP_PIPELINES).to_dict("records"),
        "left_out": rows[rows["reason"] != ""].groupby("reason")["pipeline"].agg(list).to_dict(),
        "why_not": _why_not(study, kind),
    }


SECTION = Section(anchor="advice", title="What to rely on", card=_card, content=_content)
