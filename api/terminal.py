"""What the commands print about an input and a plan."""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.dataset import Dataset
from ..core.errors import collect_notes, note
from ..core.numerics.sampling import evenly
from ..core.reading.counts import matrix_of, why_refused
from ..core.reading.droplets import droplet_problem
from ..core.reading.sources import Source
from ..flows.execution.progress import duration
from ..flows.planning.estimate import Estimate
from ..flows.planning.inputs import open_input
from ..flows.planning.large_inputs import HELD, rows_on_disk
from ..flows.planning.plan import Plan
from ..flows.settings.options import Resources
from ..flows.settings.resolving import resolve_settings
from ..reports.words.glossary import counted
from .printing import say

_MOST_GROUPS = 30  # columns of the plan's table


def input_facts(source: Source, **options: Any) -> dict[str, Any]:
    """What `inspect` shows. Values that are not counts are described, not refused."""
    settings = resolve_settings(**options)
    with collect_notes() as notes:
        every_barcode = settings.model_copy(update={"min_counts": settings.min_counts or 0})
        rows = None if settings.min_counts else rows_on_disk(source, settings)
        if rows:
            source = rows.take(evenly(len(rows.obs), HELD), settings.layer)
            note(f"The file is read in blocks, and {source.n_obs:,} of its cells are checked.")
        adata, obs = open_input(source, every_barcode, sys.maxsize)
        matrix, var = matrix_of(adata, settings.layer)
        problem = why_refused(adata, settings.layer, matrix, normalised=settings.normalised)
        if not problem:
            Dataset.from_anndata(adata, obs, layer=settings.layer, normalised=settings.normalised)
            problem = droplet_problem(matrix) if settings.least_counts is None else None
    total = float((rows.totals if rows else matrix.data).sum(dtype=np.float64))
    return {
        "cells": len(rows.obs) if rows else adata.n_obs,
        "genes": len(var),
        "total_counts": int(total) if total.is_integer() else total if np.isfinite(total) else None,
        "first_cell": next(map(str, adata.obs_names), None),
        "first_gene": next(map(str, var.index), None),
        "columns": list(map(str, obs.columns)),
        "layers": [name for name in adata.layers if name],
        "notes": notes,
        "problem": problem,
    }


def print_input(facts: dict[str, Any]) -> None:
    for name, value in facts.items():
        if value or name == "columns":
            joint = " " if name == "notes" else ", "
            say(f"{name:<13}{joint.join(value) if isinstance(value, list) else value}")


def print_outline(plan: Plan, *, detailed: bool) -> None:
    """The input, the grid and what is skipped; with `detailed`, every choice and subset too."""
    say(*plan.outline())
    if plan.settings.mito or detailed:
        say(f"Mitochondrial share: {_mito_share(plan)}")
    if detailed:
        say("")
        for stage, choices in plan.settings.grid.model_dump().items():
            if choices:
                say(f"  {stage:<11}{', '.join(choices)}")
        for axis, values in plan.table.varied_parameters.items():
            say(f"  axis       {axis} = {', '.join(values)}")
        say("", *_subset_lines(plan), "")


def print_cost(expected: Estimate, resources: Resources, folder: Path | None) -> None:
    """The expected time, memory and disk, and a warning if the folder's disk lacks the room."""
    disk = f"{_size(expected.disk)} of disk (and {_size(expected.scratch)} while it runs)"
    if resources.scheduler:
        say(
            f"Expected: about {duration(expected.work)} of computing, shared by the cluster, "
            f"{_size(expected.worker_memory)} of memory per process, {disk}"
        )
    else:
        say(
            f"Expected: about {duration(expected.seconds)} with "
            f"{counted(expected.workers, 'worker')}, {_size(expected.memory)} of memory, {disk}"
        )
    path = (folder or Path()).expanduser().resolve()
    free = shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free
    if free < expected.disk + expected.scratch:
        say(f"Warning: only {_size(free)} of disk is free. The run stops if that fills up.")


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
        table = pd.concat([table, kept[groups["group"].unique()[:_MOST_GROUPS]]], axis=1)
    return table.rename_axis(None).to_string().splitlines()


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
