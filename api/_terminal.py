"""What the commands print about an input, a plan and a finished study."""

import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._printing import say
from .analyses.axes import varied_parameters
from .core.dataset import open_source
from .core.errors import collect_notes
from .core.reading.counts import matrix_of, why_refused
from .core.study_folder import BENCHMARK, StudyFolder
from .flows.estimate import estimate
from .flows.evidence import plan_evidence
from .flows.plan import Plan
from .flows.progress import duration
from .flows.schedule import Ledger, study_batches
from .flows.settings import Settings
from .reports.answers import Answers
from .reports.findings import failure_causes, lost_groups
from .reports.glossary import counted


def input_facts(source: Path, **options: Any) -> dict[str, Any]:
    """What `inspect` shows. Values that are not counts are described, not refused."""
    settings = Settings.resolve(**options)
    with collect_notes() as notes:
        adata, obs = open_source(source, obs=settings.obs, genes_in=settings.genes_in)
    matrix, genes = matrix_of(adata, settings.layer)
    total = float(np.nansum(matrix.data, dtype=np.float64))
    return {
        "cells": adata.n_obs,
        "genes": len(genes),
        "total_counts": int(total) if total.is_integer() else total,
        "first_cell": next(map(str, adata.obs_names), None),
        "first_gene": next(map(str, genes), None),
        "columns": list(map(str, obs.columns)),
        "layers": [name for name in adata.layers if name],
        "notes": notes,
        "problem": why_refused(adata, settings.layer, matrix),
    }


def print_input(facts: dict[str, Any]) -> None:
    for name, value in facts.items():
        if value or name == "columns":
            say(f"{name:<13}{', '.join(value) if isinstance(value, list) else value}")


def print_plan(
    plan: Plan, notes: Sequence[str], output: Path | None, workers: int | None, *, detailed: bool
) -> None:
    """The input, the grid, what is skipped and the cost; with `detailed`, every subset too."""
    with tempfile.TemporaryDirectory() as nothing_stored:
        folder = StudyFolder(output or nothing_stored)
        folder.check_usable(plan.dataset.content_hash)
        batches = study_batches(plan, plan_evidence(plan), Ledger(folder.store))
    expected = estimate(plan, batches, workers)
    counts, time = plan.dataset.counts, plan.dataset.time
    say(f"Input: {counts.n_cells:,} cells × {len(counts.genes):,} genes")
    if time:
        say(f"Time order: {' < '.join(time.names)}")
    if plan.settings.mito or detailed:
        say(f"Mitochondrial share: {_mito_share(plan)}")
    for text in notes:
        say(f"Note: {text}")
    say(
        f"Grid: {counted(len(plan.subsets), 'subset')} ({len(plan.distinct_subsets)} distinct) × "
        f"{len(plan.pipelines)} pipelines = {len(plan.analyses):,} analyses"
    )
    if detailed:
        for stage, choices in plan.settings.grid.model_dump().items():
            if choices:
                say(f"  {stage:<11}{', '.join(choices)}")
        for axis, values in varied_parameters([pipeline.id for pipeline in plan.pipelines]).items():
            say(f"  axis       {axis} = {', '.join(values)}")
        say("", *_subset_lines(plan), "")
    for reason, n in plan.skip_reasons().items():
        say(f"Skipped ({n} analyses): {reason}.")
    for text in lost_groups(plan.group_table()):
        say(f"Warning: {text}")
    if batches or detailed:
        say(
            f"Expected: about {duration(expected.seconds)} with "
            f"{counted(expected.workers, 'worker')}, {_size(expected.memory)} of memory, "
            f"{_size(expected.disk)} of disk (and {_size(expected.scratch)} while it runs)"
        )


def print_samples_closing(folder: StudyFolder) -> None:
    """How each row of a sample sheet went, and where the comparison is."""
    for row in folder.table("samples").itertuples():
        counts = f"{row.done:,.0f} analyses done, {row.failed:,.0f} failed"
        say(f"{row.sample}: {f'failed. {row.reason}' if row.reason else counts}")
    say(f"Comparison: {folder.report}")


def print_benchmark_closing(folder: StudyFolder) -> None:
    """Each method's mean scores, the failures and where the page is."""
    from .reports.benchmark_page import ranking

    columns = [*folder.summary()[BENCHMARK]["headline"], "seconds", "failed"]
    say(*ranking(folder)[columns].rename_axis(None).round(3).to_string().splitlines())
    for cause in failure_causes(folder.table("scores"))[:5]:
        say(f"Failed ({counted(cause['count'], 'run')}): {cause['reason']}")
    say(f"Report: {folder.report}")


def print_closing(folder: StudyFolder) -> None:
    """The counts, the failures, the answers and where the report is."""
    counts = folder.summary()["analyses"]
    say(
        f"{counts['planned']:,} analyses: {counts['done']:,} done, {counts['failed']:,} failed, "
        f"{counts['skipped']:,} skipped."
    )
    causes = failure_causes(folder.table("analyses"))
    for cause in causes[:5]:
        say(f"Failed ({cause['count']} analyses): {cause['reason']}")
    if causes:
        say("analyses.csv lists every failure. The same command tries them again.")
    answers = Answers.of(folder)
    for answer in answers.all() if answers else ():
        text = " ".join([*answer.sentences, *answer.warnings])
        say("", f"{answer.question} {answer.short}.")
        say(
            *textwrap.wrap(
                text, 100, initial_indent="  ", subsequent_indent="  ", break_long_words=False
            )
        )
    say("")
    say(f"Report: {folder.report}")


def _mito_share(plan: Plan) -> str:
    share = pd.Series(plan.dataset.mito_percent).dropna()
    if share.empty:
        return "unknown"
    unused = "" if plan.settings.subsets.mito_percents else " (no cut-off in subsets.mito_percents)"
    return f"median {share.median():.1f}%, at most {share.max():.1f}%{unused}"


def _subset_lines(plan: Plan) -> list[str]:
    table = plan.subset_table().set_index("subset")[["cells", "genes", "same_as"]]
    groups = plan.group_table()
    if len(groups):
        groups = groups[groups["column"] == groups["column"].iloc[0]]
        groups = groups.assign(share=groups["kept"].astype(str) + "/" + groups["total"].astype(str))
        kept = groups.pivot(index="subset", columns="group", values="share")
        table = pd.concat([table, kept[groups["group"].unique()]], axis=1)
    return table.rename_axis(None).to_string().splitlines()


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
