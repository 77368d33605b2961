"""A study per row of a sample sheet, and the tables that compare them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..analyses.across_studies import COLUMNS, repeatability_rows
from ..core.errors import AnalysisError, InputError, StorageError
from ..core.study_folder import SAMPLES, StudyFolder
from ..methods.stages import stage_labels
from .planning.grid import pipelines_of
from .settings.resolving import resolve_settings
from .settings.sample_sheet import Sample

RunOne = Callable[[Path, Path, dict[str, Any]], object]
_COUNTS = ("cells", "genes", "distinct_subsets", "planned", "done", "failed", "skipped")


def attempt(sample: Sample, output: Path, options: Mapping[str, Any], run_one: RunOne) -> str:
    """Call `run_one(path, folder, options)` for a row. Returns why it failed, else nothing."""
    try:
        if sample.path is None:
            raise InputError("This row has no path. Fill it in, or remove the row.")
        own = dict(options) | ({"time_order": None} if "time" in sample.options else {})
        run_one(sample.path, output / sample.name, own | sample.options)
    except (InputError, AnalysisError) as error:
        return str(error)
    except StorageError:
        raise
    except Exception as error:  # whatever one file provokes, the other rows must still run
        return f"{type(error).__name__}: {error}"
    return ""


def run_samples(
    sheet: Path,
    samples: Sequence[Sample],
    folder: StudyFolder,
    options: Mapping[str, Any],
    run_one: RunOne,
) -> None:
    """Run the rows in turn, so that they share one budget of workers and memory."""
    from ..reports.page import write_report

    # What is wrong for every row is refused before the first. Rows may bring their own time.
    pipelines_of(resolve_settings(**{**options, "time_order": None}))
    with folder.claimed(SAMPLES):
        statuses, scores = [], []
        for sample in samples:
            reason = attempt(sample, folder.path, options, run_one)
            status = {
                "sample": sample.name,
                "status": "failed" if reason else "done",
                "reason": reason,
            }
            if not reason:
                study = StudyFolder(folder.path / sample.name)
                summary = study.summary()
                status |= summary["input"] | summary["analyses"]
                status["distinct_subsets"] = summary["distinct_subsets"]
                matrices = {
                    name: (about, study.matrix(name)) for name, about in summary["matrices"].items()
                }
                scores += [
                    (sample.name, status["cells"], *row)
                    for row in repeatability_rows(matrices, study.pipelines())
                ]
            statuses.append(status)
        table = pd.DataFrame(statuses, columns=["sample", "status", "reason", *_COUNTS])
        tally = {status: int((table["status"] == status).sum()) for status in ("done", "failed")}
        with folder.rewriting({SAMPLES: tally, "stages": stage_labels()}, [sheet]):
            folder.write_table("samples", table.astype(dict.fromkeys(_COUNTS, "Int64")))
            folder.write_table(
                "repeatability", pd.DataFrame(scores, columns=["sample", "cells", *COLUMNS])
            )
        write_report(folder)
