"""The verdict on the data's structure, and what else the results follow."""

from typing import Any

import pandas as pd

from ...analyses.answers.confounders import STRONG
from ...analyses.answers.kinds import CLUSTERING, TRAJECTORY
from ...analyses.direction import ARBITRARY
from ...analyses.structure.verdict import BATCHES, CONTINUOUS, GROUPS
from ..glossary import CONFOUNDERS, RESULTS
from ..section import Card, Section
from ..stored_study import StoredStudy
from ..structure_text import structure_cautions, verdict_sentence

_GROUPS_FOLLOW = 0.8  # Convention: η with the time or batch column.


def _card(study: StoredStudy) -> Card:
    facts, structure = study.facts, study.facts["structure"]
    short = {CONTINUOUS: "Yes", GROUPS: "No: separate groups"}.get(structure["verdict"], "No")
    sentences = [verdict_sentence(structure, len(study.clusters))]
    warnings = structure_cautions(structure)
    follows = structure.get("follows", {})
    if follows.get("time", 0) >= _GROUPS_FOLLOW:
        short = "No: ordered stages"
        sentences.append(
            "They follow the time column, so they are ordered stages with unsampled "
            "transitions. To link them, use optimal transport (WOT)."
        )
    elif follows.get("batch", 0) >= _GROUPS_FOLLOW and structure["because"] != BATCHES:
        warnings.append("The groups follow the batches, and cannot be told from batch effects.")
    if study.verdict == CONTINUOUS and "direction" in facts:
        short = "Yes, and it branches" if facts["lineages"] > 1 else "Yes: one line"
        if facts["lineages"] > structure["lineages"]:
            sentences.append(
                f"The root lies inside it, so {facts['lineages']} lineages leave from there."
            )
        sentences.append(_direction(study))
    if study.summary["input"]["root"] and facts.get("direction", "root") != "root":
        warnings.append("Every subset drops the root, so it could not set the direction.")
    for kind in study.kinds:
        warnings += _confounded(study, kind)
    if facts["batch_nests_in_time"] and "batches" not in facts:  # else that answer says so
        warnings.append("Each batch has one time point, so batch and time cannot be separated.")
    return Card("Is there a trajectory?", short, sentences, warnings)


def _of_consensus(study: StoredStudy, kind: str) -> pd.DataFrame:
    return study.table("confounders").query("subset == 'consensus' and pipeline == @kind")


def _direction(study: StoredStudy) -> str:
    direction, time = study.facts["direction"], _of_consensus(study, TRAJECTORY)["time"].mean()
    text = f"Its direction comes from the {'root' if direction == 'root' else 'time column'}"
    if direction == ARBITRARY:
        text = "Its direction is arbitrary"
    return text + ("." if pd.isna(time) else f"; the consensus follows time at ρ = {time:.2f}.")


def _confounded(study: StoredStudy, kind: str) -> list[str]:
    rows = _of_consensus(study, kind)
    hidden = {"time", "batch"} if study.facts["batch_nests_in_time"] else {"time"}
    strengths = rows.filter(CONFOUNDERS).mean()
    strong = {n: value for n, value in strengths.items() if value >= STRONG and n not in hidden}
    if kind == CLUSTERING and not rows["reason"].any():
        # Real cell types differ in size and in proliferation.
        strong = {name: value for name, value in strong.items() if name == "batch"}
    listed = ", ".join(f"{CONFOUNDERS[name]} ({value:.2f})" for name, value in strong.items())
    verb = "follow" if kind == CLUSTERING else "follows"
    return [f"The consensus {RESULTS[kind]} also {verb} {listed}."] if strong else []


def _content(study: StoredStudy) -> dict[str, Any]:
    lineages = study.table("cells").query("lineage != ''")["lineage"].value_counts()
    return {"lineages": lineages.sort_index().to_dict(), "confounders": _confounders(study)}


def _confounders(study: StoredStudy) -> pd.DataFrame:
    """Rows for the consensus, for the user's own results, and for each method's median."""
    table, own = study.table("confounders"), study.table("compared")
    methods = table["pipeline"].map(study.pipelines.methods).astype(object)
    labels = methods.mask(table["subset"] == "consensus", "consensus " + table["pipeline"])
    rows = table.filter(CONFOUNDERS).groupby(labels, sort=False).median()
    own = own.set_index("your " + own["column"]).filter(CONFOUNDERS)
    return pd.concat([rows, own] if len(own) else [rows]).dropna(axis=1, how="all")


SECTION = Section(anchor="structure", title="Structure", card=_card, content=_content)
