"""A finished study as its folder tells it. Nothing here asks which plug-ins are installed."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..analyses.answers.kinds import CLUSTERING, DESCENDANTS, TRAJECTORY
from ..analyses.direction import ARBITRARY
from ..analyses.structure.verdict import CONTINUOUS, NONE
from ..core.dataset import Dataset
from ..core.earlier_folders import implied_ran
from ..core.errors import InputError, listing
from ..core.pipeline_table import PipelineTable
from ..core.study_folder import StudyFolder
from .words.glossary import AXES, SHORTENED, by_symbol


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
            self._tables[name] = by_symbol(self.folder.table(name))
        return self._tables[name]

    def axis_label(self, axis: str) -> str:
        """A stage or a common parameter in a biologist's words."""
        return self.summary["stages"].get(axis) or AXES.get(axis, axis)

    def has_one_pipeline(self, kind: str) -> bool:
        """Whether this kind of result rests on a single pipeline, which shows no stability."""
        if "one_pipeline" in self.facts:
            return kind in self.facts["one_pipeline"]
        return (self.table("ranking")["result"] == kind).sum() == 1  # stored before 0.8.0

    def result(self, pipeline: str, subset: str | None = None) -> Any:
        """In its subset's own order of cells. By default, that of the most lenient subset."""
        rows = self.table("analyses").query("subset == @subset") if subset else self.lenient
        if not len(found := np.flatnonzero(rows["pipeline"] == pipeline)):
            if pipeline in self.pipelines.rows:
                raise InputError(
                    f"{pipeline} did not run on {subset}. {SHORTENED} `study.apply` computes one."
                )
            known = listing(rows["pipeline"], 5)
            raise InputError(f"This study has no pipeline {pipeline!r}. It has {known}.")
        if (row := rows.iloc[found[0]])["status"] != "done":
            raise InputError(f"{pipeline} has no result ({row['status']}): {row['reason']}.")
        return self.folder.store.load(row["result"])

    def require_consensus(self) -> None:
        if not self.facts:
            raise InputError(
                f"{self.folder.path} was stored without a consensus. Repeat its `scsteady run`."
            )

    def supports(self, kind: str) -> bool:
        """Whether the data has clusters or a trajectory at all. Any method returns some."""
        if self.verdict is None or kind == DESCENDANTS:
            return True
        if kind == TRAJECTORY:
            return self.verdict == CONTINUOUS
        return len(self.clusters) > 1 if self.facts.get("clusters") else self.verdict != NONE

    @property
    def is_shortened(self) -> bool:
        """Whether some subsets ran only a part of the grid."""
        return any(self.table("subsets").get("only", ()))

    @property
    def sketch(self) -> dict[str, int] | None:
        """How many `cells` the pipelines ran on, and how many are `random`, unless all were."""
        return self.summary.get("sketch")

    @property
    def is_directed(self) -> bool:
        return self.facts.get("direction") != ARBITRARY

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.load(self.folder.store, self.summary["input"])

    @cached_property
    def cells(self) -> pd.DataFrame:
        """`cells.csv`, by cell. A label is text, and empty where a cell has none."""
        return self.table("cells").set_index("cell")

    @cached_property
    def mapped_cells(self) -> pd.DataFrame:
        """Those of the most lenient subset, in its order, whose first cells are a fair sample."""
        return self.cells.loc[self.table("map")["cell"]]

    @cached_property
    def earliest(self) -> np.ndarray:
        """The first tenth of the `mapped_cells` along the consensus, as positions."""
        pseudotime = self.mapped_cells["pseudotime"]
        return np.flatnonzero(pseudotime <= pseudotime.quantile(0.1))

    @cached_property
    def lenient(self) -> pd.DataFrame:
        """The analyses of the most lenient subset."""
        analyses = self.table("analyses")
        return analyses[analyses["subset"] == analyses["subset"].iloc[0]]

    @cached_property
    def markers(self) -> pd.DataFrame:
        """By `column` and `cluster`, each `gene` with its `frequency`, the clearest first."""
        if "clusters" in self.facts:
            return self.folder.table("markers")
        table = self.folder.table("genes").sort_values("cluster_correlation", ascending=False)
        return table.assign(column="", frequency=table["cluster_frequency"]).query("cluster != ''")

    @cached_property
    def pipelines(self) -> PipelineTable:
        return self.folder.pipelines()

    @cached_property
    def ran(self) -> list[dict[str, Any]]:
        """Each plug-in behind the analyses that succeeded, with its makers and parameters."""
        if "ran" in self.summary:
            return self.summary["ran"]
        done = self.table("analyses").query("status == 'done'")["pipeline"]
        settings = self.folder.stored_settings()
        return implied_ran(self.summary, settings, set(self.pipelines.names.loc[done].stack()))

    @cached_property
    def audited(self) -> dict[str, dict[str, Any]]:
        """By id, each audited pipeline's kind of `result`, and its `failure` if it has none."""
        return self.facts.get("audited", {})

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """The rows of the consensus clusters. Whatever counts clusters counts these."""
        return self.table("clusters").query("column == ''")

    @cached_property
    def floors(self) -> pd.DataFrame:
        """The noise floor of the grid's own methods."""
        table = self.table("noise_floor")
        return table[~table["audited"]] if self.audited else table

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of result to speak of. Without a path, descendants replace the trajectory."""
        present = set(self.floors["result"])
        has_path = self.verdict == CONTINUOUS and TRAJECTORY in present
        kinds = (CLUSTERING, TRAJECTORY if has_path else DESCENDANTS)
        return [kind for kind in kinds if kind in present]
