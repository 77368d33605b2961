"""The four answers, in sentences. The page, the terminal and a notebook share them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..analyses.answers.advice import CLUSTERING, DESCENDANTS, TRAJECTORY
from ..analyses.answers.confounders import STRONG
from ..analyses.answers.genes import ROBUST
from ..analyses.direction import ARBITRARY
from ..analyses.structure.verdict import CONTINUOUS, GROUPS, NONE
from ..core.study_folder import StudyFolder
from ..core.values import Transport
from ..methods.registry import plugins
from .glossary import BANDS, CONFOUNDERS, RESULTS, STAGES, counted, in_words
from .structure_text import structure_cautions, verdict_sentence

CONFIDENT = 0.75
_NOTABLE_EFFECT = 0.02
_STAGES_IN_TIME = 0.8
_AGREES = dict(zip(dict(BANDS).values(), ("yes", "mostly", "partly", "hardly"), strict=True))
_TABLES = (
    "cells",
    "clusters",
    "genes",
    "noise_floor",
    "attribution",
    "confounders",
    "compared",
    "ranking",
)


@dataclass(frozen=True)
class Answer:
    """`warnings` qualify the sentences."""

    question: str
    short: str
    sentences: list[str]
    warnings: list[str]


class Answers:
    """Reads a study's answer tables, and words them."""

    def __init__(self, folder: StudyFolder) -> None:
        self.summary = folder.summary()
        self.facts = self.summary["answers"]
        self.tables = {name: folder.table(name) for name in _TABLES}
        self.verdict = self.summary["structure"]
        present = set(self.tables["noise_floor"]["result"])
        has_path = self.verdict == CONTINUOUS and TRAJECTORY in present
        kinds = (CLUSTERING, TRAJECTORY if has_path else DESCENDANTS)
        self.kinds = [kind for kind in kinds if kind in present]

    @classmethod
    def of(cls, folder: StudyFolder) -> "Answers | None":
        """None for a study that was stored without answers."""
        return cls(folder) if "answers" in folder.summary() else None

    def all(self) -> list[Answer]:
        own = [self._own()] if len(self.tables["compared"]) else []
        return [self._structure(), self._agreement(), self._choice(), self._advice(), *own]

    def consensus_follows(self, kind: str) -> dict[str, float]:
        """The strength of each known confounder in the consensus."""
        rows = self.tables["confounders"].query("subset == 'consensus' and pipeline == @kind")
        return rows[list(CONFOUNDERS)].mean().dropna().to_dict()

    def _structure(self) -> Answer:
        structure, short = (
            self.facts["structure"],
            {CONTINUOUS: "Yes", GROUPS: "No: separate groups", NONE: "No"}[self.verdict],
        )
        sentences, warnings = [verdict_sentence(structure)], structure_cautions(structure)
        follows = structure.get("follows", {})
        if follows.get("time", 0) >= _STAGES_IN_TIME:
            transport = [
                n.upper() for n, plugin in plugins().items() if plugin.spec.gives is Transport
            ]
            short = "No: ordered stages"
            sentences.append(
                "They follow the time column, so they are ordered stages with unsampled "
                f"transitions. To link them, use optimal transport ({', '.join(transport)})."
            )
        elif follows.get("batch", 0) >= _STAGES_IN_TIME:
            warnings.append(
                "The groups follow the batches. Study one batch alone, or correct them."
            )
        if self.verdict == CONTINUOUS and "direction" in self.facts:
            short = "Yes, and it branches" if self.facts["lineages"] > 1 else "Yes: one line"
            if self.facts["lineages"] > structure["lineages"]:
                sentences.append(
                    f"The root lies inside it, so {self.facts['lineages']} lineages leave from "
                    "there."
                )
            sentences.append(self._direction())
        if self.summary["input"]["root"] and self.facts.get("direction", "root") != "root":
            warnings.append("Every subset drops the root, so it could not set the direction.")
        for kind in self.kinds:
            warnings += self._confounded(kind)
        if self.facts["batch_nests_in_time"]:
            warnings.append("Each batch has one time point, so batch and time cannot be separated.")
        return Answer("Is there a trajectory?", short, sentences, warnings)

    def _direction(self) -> str:
        direction, time = self.facts["direction"], self.consensus_follows(TRAJECTORY).get("time")
        text = f"Its direction comes from the {'root' if direction == 'root' else 'time column'}"
        if direction == ARBITRARY:
            text = "Its direction is arbitrary"
        return text + ("." if time is None else f"; the consensus follows time at ρ = {time:.2f}.")

    def _confounded(self, kind: str) -> list[str]:
        hidden = {"time"} | ({"batch"} if self.facts["batch_nests_in_time"] else set())
        strong = {
            n: v for n, v in self.consensus_follows(kind).items() if v >= STRONG and n not in hidden
        }
        if kind == CLUSTERING:  # real cell types differ in size and in proliferation
            flawed = self.tables["confounders"].query("subset == 'consensus' and pipeline == @kind")
            strong = (
                strong
                if flawed["reason"].any()
                else {n: v for n, v in strong.items() if n == "batch"}
            )
        listed = ", ".join(f"{CONFOUNDERS[name]} ({value:.2f})" for name, value in strong.items())
        verb = "follow" if kind == CLUSTERING else "follows"
        return [f"The consensus {RESULTS[kind]} also {verb} {listed}."] if strong else []

    def _agreement(self) -> Answer:
        sentences, shorts = [], []
        for kind in self.kinds:
            floor = self.tables["noise_floor"].query("result == @kind")
            if pd.isna(pipelines := self.facts["agreement"].get(kind)):
                sentences.append(f"There are no two results to compare for the {RESULTS[kind]}.")
                continue
            shorts.append(f"{RESULTS[kind]}: {_AGREES[in_words(pipelines)]}")
            sentences.append(
                f"For the {RESULTS[kind]}, two pipelines agree at {pipelines:.2f} on average, "
                f"where a new seed gives {floor['seed'].mean():.2f} and 80% of the cells "
                f"{floor['subsample'].mean():.2f}."
            )
        warnings = []
        if n_failed := self.summary["analyses"]["failed"]:
            warnings.append(f"{n_failed:,} analyses failed, and are left out of these scores.")
        if n_failed := self.tables["noise_floor"]["failed"].sum():
            warnings.append(f"{counted(n_failed, 'repeat')} failed: see scores/repeats.csv.")
        short = "; ".join(shorts).capitalize() or "Not tested"
        return Answer("Would another pipeline agree?", short, sentences, warnings)

    def _choice(self) -> Answer:
        table, sentences, shorts = self.tables["attribution"], [], []
        table = table[table["result"].isin(self.kinds)].replace({"axis": STAGES})
        for kind in self.kinds:
            tested, things = table[table["result"] == kind].dropna(subset="effect"), RESULTS[kind]
            notable = tested[tested["effect"] >= _NOTABLE_EFFECT][:2]
            if len(notable):
                effects = (f"{row.axis} costs {row.effect:.2f}" for row in notable.itertuples())
                shorts.append(f"{things}: {notable['axis'].iloc[0]}")
                sentences.append(
                    f"For the {things}, another {' and another '.join(effects)} in agreement, "
                    "beyond a new seed."
                )
            elif len(tested):
                shorts.append(f"{things}: none")
                sentences.append(f"No choice moves the {things} much more than a new seed does.")
        if len(untested := table["axis"][table["pairs"] == 0].unique()):
            sentences.append(
                f"Untested, as subsets barely differ or do not vote: {', '.join(untested)}."
            )
        return Answer(
            "Which choice matters?", "; ".join(shorts).capitalize() or "Not tested", sentences, []
        )

    def _advice(self) -> Answer:
        cells, genes, sentences = self.tables["cells"], self.tables["genes"], []
        for kind in (CLUSTERING, TRAJECTORY):
            if best := self.facts["recommended"][kind]:
                ties = f", tied with {counted(len(best['ties']), 'other')}" * bool(best["ties"])
                sentences.append(f"For the {RESULTS[kind]}, use {best['pipeline']}{ties}.")
            elif kind in set(self.tables["noise_floor"]["result"]):
                sentences.append(
                    f"No pipeline is recommended for the {RESULTS[kind]}: {self.why_not(kind)}."
                )
        parts = []
        if self.verdict == GROUPS:
            parts.append(counted(self.facts["structure"]["parts"], "group"))
            sentences.append("The separate groups rest on no pipeline.")
        if self.facts["recommended"][CLUSTERING]:
            stable = self.tables["clusters"].query("column == ''")["stability"] >= CONFIDENT
            share = (cells["cluster_confidence"].dropna() >= CONFIDENT).mean()
            parts.append(counted(len(stable), "consensus cluster"))
            sentences.append(
                f"{stable.sum()} of {counted(len(stable), 'consensus cluster')} recur in most "
                f"pipelines, and {share:.0%} of cells are confidently in theirs."
            )
        if self.facts["recommended"][TRAJECTORY]:
            n_robust = (genes["trajectory_frequency"] >= ROBUST).sum()
            share = (cells["pseudotime_confidence"].dropna() >= CONFIDENT).mean()
            parts.append("a consensus pseudotime")
            sentences.append(
                f"{share:.0%} of cells have a confident pseudotime, and "
                f"{counted(n_robust, 'gene')} follow it in at least {ROBUST:.0%} of pipelines."
            )
        warnings = []
        if (failure := self.facts["guide_failure"]) and "direction" in self.facts:
            warnings.append(
                f"The consensus weighs pipelines by each other alone, because {failure}."
            )
        short = " and ".join(parts).capitalize() or "Nothing here"
        return Answer("What can I rely on?", short, sentences, warnings)

    def why_not(self, kind: str) -> str:
        """Why no pipeline of this kind is recommended."""
        if kind == TRAJECTORY and self.verdict != CONTINUOUS:
            return "the data does not support one"
        if self.verdict == NONE:
            return "any clusters would be arbitrary cuts"
        reasons = self.tables["ranking"].query("result == @kind")["reason"]
        return (
            f"each has a flaw, most often that {reasons.mode()[0]}"
            if len(reasons)
            else "all failed"
        )

    def _own(self) -> Answer:
        sentences, warnings = [], []
        for row in self.tables["compared"].to_dict("records"):
            sentences.append(_placed(row))
            if row["reason"]:
                warnings.append(f"{row['column']!r} would not be recommended: {row['reason']}.")
        first = self.tables["compared"]["consensus"].iloc[0]
        short = "Not compared" if pd.isna(first) else f"It and the consensus are {in_words(first)}"
        several = len(sentences) > 1
        return Answer(
            "Where does mine stand?", "See each column" if several else short, sentences, warnings
        )


def _placed(row: dict[str, Any]) -> str:
    name, things = repr(row["column"]), RESULTS[row["result"]]
    if pd.isna(row["consensus"]):
        return f"{name} cannot be compared: this grid has no {things} on its cells."
    return (
        f"{name} agrees with the consensus {things} at {row['consensus']:z.2f}, which is better "
        f"than {row['better_than']:.0%} of the pipelines. It is closest to {row['closest']} "
        f"({row['closest_score']:.2f})."
    )
