"""Writing a study's tables from its stored results."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any, cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...analyses.analysis import Analysis
from ...analyses.answers.interface import Findings, StudyResults
from ...analyses.answers.table import answers
from ...analyses.comparisons import Scores
from ...analyses.repeatability import aggregate, without_free_agreement
from ...core.archives import fingerprint
from ...core.code_digest import code_digest
from ...core.errors import AnalysisError
from ...core.hashing import digest
from ...core.pipeline_table import IMPUTE, REDUCE
from ...core.step_outcomes import StepOutcomes
from ...core.study_folder import StudyFolder
from ..planning.comparisons import Comparisons, plan_comparisons
from ..planning.plan import Plan
from ..settings.toml_text import with_comments_of
from .results import ResultTables
from .summary import study_summary, versions_of


def write_tables_and_report(results: StudyResults, folder: StudyFolder, helpers: Executor) -> None:
    """End a run whose steps have all been tried. What is up to date is left alone."""
    plan, outcomes = cast(Plan, results.plan), results.outcomes
    folder.store.clear_scratch()
    comparisons = plan_comparisons(plan, outcomes)
    analyses = pd.DataFrame(_analysis_row(a, plan.seed, outcomes) for a in plan.analyses)
    basis = _basis(plan, comparisons, analyses, outcomes)
    if not folder.is_sealed(basis):
        _write_tables(plan, folder, results, comparisons.scores(outcomes), analyses, helpers)
        folder.seal(basis)
    if not folder.is_drawn:
        from ...reports import page

        page.write_report(folder, helpers)


def _write_tables(
    plan: Plan,
    folder: StudyFolder,
    results: StudyResults,
    scores: Scores,
    analyses: pd.DataFrame,
    helpers: Executor,
) -> None:
    outcomes = results.outcomes
    imputations = _imputations(plan, outcomes)
    unchanged = imputations[imputations["changed_share"] == 0]
    idle = set(zip(unchanged["subset"], unchanged["method"], strict=True))
    scores = replace(scores, within=without_free_agreement(scores.within, idle, plan.table))
    by_subset = ResultTables(plan, outcomes, folder.path, helpers)
    findings = conclude(replace(results, compared=scores))
    with folder.rewriting(
        study_summary(plan, outcomes, analyses, scores.matrices, findings.facts), plan.files
    ):
        folder.write_text(folder.settings.name, with_comments_of(folder.settings, plan.to_toml()))
        folder.write_pipelines(plan.table)
        folder.write_table("analyses", analyses)
        folder.write_table("subsets", plan.subset_table())
        folder.write_table("subset_groups", plan.group_table())
        folder.write_table("imputation", imputations)
        by_subset.write(folder)
        _write_scores(folder, scores)
        for name, table in findings.tables.items():
            folder.write_table(name, plan.dataset.features.described(table))


def conclude_early(results: StudyResults) -> None:
    """Work out the early answers. If one cannot be given, `conclude` says so in the end."""
    with threadpool_limits(1), suppress(AnalysisError):
        for answer in answers().values():
            if answer.early:
                results.shared(answer.conclude)
    import_module("...reports.page", __package__)


def conclude(results: StudyResults) -> Findings:
    """The tables and facts of every answer."""
    tables: dict[str, pd.DataFrame] = {}
    facts: dict[str, Any] = {}
    # One thread, so that the tables do not depend on the machine's number of cores.
    with threadpool_limits(1):
        for name, answer in answers().items():
            found = results.shared(answer.conclude)
            if set(found.tables) != set(answer.tables):
                raise ValueError(f"{name} declares {answer.tables}, and gave {tuple(found.tables)}")
            if taken := tables.keys() & found.tables | facts.keys() & found.facts:
                raise ValueError(f"{name} gave {sorted(taken)}, as an earlier answer did")
            tables |= found.tables
            facts |= found.facts
    return Findings(tables, facts)


def _basis(
    plan: Plan, comparisons: Comparisons, analyses: pd.DataFrame, outcomes: StepOutcomes
) -> str:
    """A digest of all that the tables are made from."""
    return digest(
        versions_of(plan.libraries),
        [code_digest(code) for code in (conclude, *(each.conclude for each in answers().values()))],
        (plan.to_toml(), plan.notes, plan.dataset.keys, (rest := plan.dataset.rest) and rest.stamp),
        [fingerprint(own) for own in plan.dataset.own_results.values()],
        _batch_columns(plan),
        analyses.to_csv(),
        [step.key for step in (*comparisons.steps, *(step for _, step in plan.answer_steps))],
        outcomes.failures,
    )


def _batch_columns(plan: Plan) -> list[object]:
    columns = plan.dataset.batch_columns
    named = [(name, fingerprint(own)) for name, own in (columns.given | columns.suspects).items()]
    source = plan.source if columns.suspects else None
    return [*named, columns.within, columns.confounded, columns.conditions, source]


def _analysis_row(analysis: Analysis, seed: int, outcomes: StepOutcomes) -> dict[str, Any]:
    row = {
        "subset": analysis.subset.name,
        "pipeline": analysis.pipeline.id,
        "method": analysis.pipeline.method.name,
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
    row["notes"] = outcomes.notes(analysis.result)
    if (embedding := analysis.steps.get(REDUCE)) and outcomes.record(embedding):
        row["embedding"] = embedding.key
    if record := outcomes.record(analysis.result):
        seconds = 0.0 if analysis.same_as else round(record.seconds, 3)
        return row | {"status": "done", "seconds": seconds, "result": analysis.result.key}
    return row | {"status": "failed", "reason": outcomes.failures[analysis.result.key]}


def _imputations(plan: Plan, outcomes: StepOutcomes) -> pd.DataFrame:
    shares = {
        (analysis.subset.name, analysis.pipeline.choices[IMPUTE].label): record.changed_share
        for analysis in plan.to_compute
        if IMPUTE in analysis.steps and (record := outcomes.record(analysis.steps[IMPUTE]))
    }
    rows = [(*where, share) for where, share in shares.items()]
    return pd.DataFrame(rows, columns=["subset", "method", "changed_share"])


def _write_scores(folder: StudyFolder, scores: Scores) -> None:
    for matrix in scores.matrices:
        own = scores.within[scores.within["comparison"] == matrix.name].drop(columns="comparison")
        folder.write_table(f"scores/{matrix.name}", own)
        for ending, square in aggregate(own, matrix.members, matrix.score).items():
            folder.write_table(
                f"matrices/{matrix.name}{ending}", square.reset_index(names="pipeline")
            )
    folder.write_table("scores/thresholds", scores.across)
