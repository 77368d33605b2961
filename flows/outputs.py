"""Writing a study's tables from its stored results."""

import platform
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..analyses import diagnostics
from ..analyses.repeatability import aggregate, without_free_agreement
from ..core.archives import fingerprint
from ..core.errors import AnalysisError
from ..core.hashing import digest
from ..core.host import cpu_model
from ..core.study_folder import StudyFolder
from ..core.trajectory import Trajectory
from ..core.values import Clusters
from ..methods.interface import describe
from .answering import answer
from .comparing import Comparisons, Scores, plan_comparisons
from .evidence import Evidence
from .plan import Analysis, Plan
from .schedule import Ledger
from .steps import libraries_of, library_version

_ALL_DIGITS_UP_TO = 3000  # cells. Beyond, these tables are a fifth of a study's size.


def write_tables(plan: Plan, evidence: Evidence, folder: StudyFolder, ledger: Ledger) -> None:
    """Write every table, `study.toml` and `summary.json`, unless all are up to date."""
    comparisons = plan_comparisons(plan, evidence, ledger)
    for step in (*comparisons.steps, evidence.structure):
        if not ledger.record(step):
            raise AnalysisError(
                f"The results could not be compared ({ledger.failures.get(step.key, 'stopped')}). "
                "They are kept: run the same command again."
            )
    analyses = pd.DataFrame(_analysis_row(a, plan.settings.seed, ledger) for a in plan.analyses)
    basis = _basis(plan, evidence, comparisons, analyses, ledger)
    if folder.is_sealed(basis):
        return
    imputations = _imputations(plan, ledger)
    unchanged = imputations[imputations["changed_share"] == 0]
    scores = Scores.load(comparisons, evidence, folder.store, ledger)
    idle = set(zip(unchanged["subset"], unchanged["method"], strict=True))
    scores = replace(scores, within=without_free_agreement(scores.within, idle))
    answers = answer(plan, evidence, comparisons, scores, folder.store, ledger)
    with folder.rewriting(_summary(plan, analyses, comparisons, answers.facts), plan.files):
        folder.write_text(folder.settings.name, plan.to_toml())
        folder.write_table("analyses", analyses)
        folder.write_table("subsets", plan.subset_table())
        folder.write_table("subset_groups", plan.group_table())
        folder.write_table("imputation", imputations)
        _write_results(plan, folder, ledger)
        _write_scores(folder, comparisons, scores)
        for name, table in answers.tables.items():
            folder.write_table(name, table)
    folder.seal(basis)


def _basis(
    plan: Plan, evidence: Evidence, comparisons: Comparisons, analyses: pd.DataFrame, ledger: Ledger
) -> str:
    """A digest of all that the tables are made from."""
    return digest(
        versions_of(plan.plugins.values()),
        (plan.to_toml(), plan.notes, plan.dataset.keys),
        [fingerprint(own) for own in plan.dataset.own_results.values()],
        analyses.to_csv(),
        [step.key for step in (*comparisons.steps, *(step for _, step in evidence.wanted()))],
        ledger.failures,
    )


def _analysis_row(analysis: Analysis, seed: int, ledger: Ledger) -> dict[str, Any]:
    row = {
        "subset": analysis.subset.name,
        "pipeline": analysis.pipeline.id,
        "method": analysis.pipeline.plugins[-1].spec.name,
        "seed": seed,
        "status": "skipped",
        "reason": analysis.skipped or "",
        "seconds": np.nan,
        "same_as": analysis.same_as or "",
        "notes": "",
        "result": "",
        "embedding": "",
    }
    if analysis.skipped:
        return row
    row["notes"] = ledger.notes(analysis.result)
    if (embedding := analysis.steps.get("reduce")) and ledger.record(embedding):
        row["embedding"] = embedding.key
    if record := ledger.record(analysis.result):
        seconds = 0.0 if analysis.same_as else round(record.seconds, 3)
        return row | {"status": "done", "seconds": seconds, "result": analysis.result.key}
    return row | {"status": "failed", "reason": ledger.failures[analysis.result.key]}


def _imputations(plan: Plan, ledger: Ledger) -> pd.DataFrame:
    shares = {
        (analysis.subset.name, analysis.pipeline.choices[0].label): record.changed_share
        for analysis in plan.to_compute
        if "impute" in analysis.steps and (record := ledger.record(analysis.steps["impute"]))
    }
    rows = [(*where, share) for where, share in shares.items()]
    return pd.DataFrame(rows, columns=["subset", "method", "changed_share"])


def _write_results(plan: Plan, folder: StudyFolder, ledger: Ledger) -> None:
    """Each analysis's labels or pseudotime, and its diagnostics."""
    counts, time = plan.dataset.counts, plan.dataset.time
    totals, rows = plan.dataset.depth, []
    for subset in plan.distinct_subsets:
        columns: dict[str, Any] = {"cell": counts.cells[subset.cells]}
        labels = time.labels[subset.cells] if time else None
        for analysis in plan.to_compute:
            if analysis.subset is not subset or not ledger.record(analysis.result):
                continue
            result = folder.store.load(analysis.result.key)
            if isinstance(result, Clusters | Trajectory):
                own = result.labels if isinstance(result, Clusters) else result.pseudotime
                columns[analysis.pipeline.id] = own
                facts = diagnostics.diagnose(result, totals[subset.cells], labels)
                rows.append({"subset": subset.name, "pipeline": analysis.pipeline.id, **facts})
        table, digits = pd.DataFrame(columns), 7 if len(subset.cells) <= _ALL_DIGITS_UP_TO else 5
        folder.write_table(f"results/{subset.name}", table.sort_values("cell"), digits)
    table = pd.DataFrame(rows, columns=["subset", "pipeline", *diagnostics.COLUMNS])
    folder.write_table("diagnostics", table.drop(columns="homogeneity"))
    if time:
        clusterings = table.dropna(subset="n_clusters")
        folder.write_table(
            "homogeneity", clusterings[["subset", "pipeline", "n_clusters", "homogeneity"]]
        )


def _write_scores(folder: StudyFolder, comparisons: Comparisons, scores: Scores) -> None:
    for matrix in comparisons.matrices:
        own = scores.within[scores.within["comparison"] == matrix.name].drop(columns="comparison")
        folder.write_table(f"scores/{matrix.name}", own)
        for ending, square in aggregate(own, matrix.members, matrix.score).items():
            folder.write_table(
                f"matrices/{matrix.name}{ending}", square.reset_index(names="pipeline")
            )
    folder.write_table("scores/thresholds", scores.across)
    folder.write_table("scores/repeats", scores.repeats)


def versions_of(plugins: Iterable[Any]) -> dict[str, str | None]:
    """The versions of Python, of scsteady, and of the libraries behind these plug-ins."""
    names = ("prefect", *libraries_of(plugins))
    return {"python": platform.python_version(), **{n: library_version(n) for n in names}}


def _summary(
    plan: Plan,
    analyses: pd.DataFrame,
    comparisons: Comparisons,
    answers: dict[str, Any],
) -> dict[str, Any]:
    plugins = plan.plugins
    statuses = analyses["status"].value_counts()
    dataset, settings = plan.dataset, plan.settings
    return {
        "preset": settings.preset,
        "seed": settings.seed,
        "versions": versions_of(plugins.values()),
        "machine": {
            "system": platform.system(),
            "cpu": cpu_model(),
            "threads_per_worker": 1,
        },
        "input_hash": dataset.content_hash,
        "input": {
            "cells": dataset.counts.n_cells,
            "genes": len(dataset.counts.genes),
            "normalised": dataset.normalised,
            "time": settings.time,
            "time_order": dataset.time.names.tolist() if dataset.time else None,
            "batch": settings.batch,
            "clusters": settings.clusters,
            "root": settings.root,
            "thresholds_within": None
            if settings.subsets.pooled
            else "time point"
            if dataset.time
            else "batch"
            if dataset.batch
            else None,
            "notes": list(plan.notes),
            "keys": dataset.keys,
        },
        "analyses": {
            "planned": len(analyses),
            **{status: int(statuses.get(status, 0)) for status in ("done", "failed", "skipped")},
        },
        "distinct_subsets": len(plan.distinct_subsets),
        "structure": answers["structure"]["verdict"],
        "recommended": {
            kind: best and best["pipeline"] for kind, best in answers["recommended"].items()
        },
        "answers": answers,
        "matrices": {
            m.name: {"method": m.method, "score": m.score, "directed": m.directed}
            for m in comparisons.matrices
        },
        "plugins": {
            name: {
                "stage": plugin.spec.stage,
                "version": plugin.spec.version,
                "description": describe(plugin),
                "needs": list(plugin.spec.needs),
                "honours": list(plugin.spec.honours),
                "cites": plugin.spec.cites,
            }
            for name, plugin in plugins.items()
        },
    }
