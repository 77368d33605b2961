"""A finished study as its folder tells it. Nothing here asks which plug-ins are installed."""

from functools import cached_property
from typing import Any

import pandas as pd

from ..analyses.answers.kinds import CLUSTERING, DESCENDANTS, TRAJECTORY
from ..analyses.structure.verdict import CONTINUOUS
from ..core.pipeline_table import PipelineTable
from ..core.study_folder import StudyFolder


class StoredStudy:
    """`facts` are those that the answers put in `summary.json`."""

    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder
        self.summary = folder.summary()
        self.facts: dict[str, Any] = self.summary.get("answers", {})
        self.verdict: str | None = self.summary["structure"]
        self._tables: dict[str, pd.DataFrame] = {}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = self.folder.table(name)
        return self._tables[name]

    def axis_label(self, axis: str) -> str:
        """A stage in a biologist's words. Other axes are named in them already."""
        return self.summary["stages"].get(axis, axis)

    @cached_property
    def pipelines(self) -> PipelineTable:
        return self.folder.pipelines()

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of result to speak of. Without a path, descendants replace the trajectory."""
        present = set(self.table("noise_floor")["result"])
        has_path = self.verdict == CONTINUOUS and TRAJECTORY in present
        kinds = (CLUSTERING, TRAJECTORY if has_path else DESCENDANTS)
        return [kind for kind in kinds if kind in present]
