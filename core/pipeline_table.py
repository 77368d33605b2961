"""What each pipeline of a folder chose, as plain data that needs no plug-in to be read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

NONE = "none"
OWN_EMBEDDING = "own"
# The parts of an id. Each is named after the stage that it starts with.
PARTS = IMPUTE, NORMALIZE, REDUCE, METHOD = "impute", "normalize", "reduce", "method"
INTEGRATE = "integrate"
VARIATION = "variation"
PREPROCESSING = (IMPUTE, NORMALIZE)


@dataclass(frozen=True)
class StageColumn:
    """A stage in a biologist's words, and the part of an id that shows it."""

    label: str
    part: str


@dataclass(frozen=True)
class ChoiceEntry:
    """A plug-in's name, its text in an id, and the values in that text's brackets."""

    name: str
    label: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    components: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PipelineRow:
    """A pipeline's choice at each stage, and the text of each part of its id."""

    choices: Mapping[str, ChoiceEntry]
    parts: Mapping[str, str]


@dataclass(frozen=True)
class PipelineTable:
    """Rows by pipeline id. `defaults` has each parameter axis's value where no id shows it."""

    stages: Mapping[str, StageColumn]
    rows: Mapping[str, PipelineRow]
    defaults: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, text: str) -> PipelineTable:
        content = json.loads(text)
        stages = {name: StageColumn(**stage) for name, stage in content["stages"].items()}
        rows = {
            pipeline: PipelineRow(
                {stage: ChoiceEntry(**entry) for stage, entry in row["choices"].items()},
                row["parts"],
            )
            for pipeline, row in content["rows"].items()
        }
        return cls(stages, rows, content["defaults"])

    def to_json(self) -> str:
        content = {"stages": self.stages, "rows": self.rows, "defaults": self.defaults}
        return json.dumps(content, default=vars) + "\n"

    @property
    def stage_labels(self) -> dict[str, str]:
        return {name: stage.label for name, stage in self.stages.items()}

    @cached_property
    def names(self) -> pd.DataFrame:
        """Pipelines × stages: the plug-in's name."""
        return self._frame([{s: c.name for s, c in r.choices.items()} for r in self.rows.values()])

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Pipelines × stages: the plug-in's name with its brackets."""
        return self._frame([{s: c.label for s, c in r.choices.items()} for r in self.rows.values()])

    @cached_property
    def parts(self) -> pd.DataFrame:
        """Pipelines × parts of their ids."""
        return self._frame([row.parts for row in self.rows.values()])

    @cached_property
    def plain(self) -> pd.DataFrame:
        """Pipelines × parts, with what sets a pipeline apart from its plain kin as `variation`.

        That is its joined stages, the settings of its components and its method's parameters. The
        batch correction has a column of its own, the last.
        """
        rows: list[Mapping[str, str]] = []
        for row, correction in zip(self.rows.values(), self.corrections, strict=True):
            normalize, method = row.choices[NORMALIZE], row.choices[METHOD]
            own = ",".join(f"{key}={value}" for key, value in normalize.parameters.items())
            plain = {part: row.choices[part].label for part in PARTS} | {METHOD: method.name}
            plain[NORMALIZE] = f"{normalize.name}({own})" if own else normalize.name
            joined = [row.parts[p].removeprefix(row.choices[p].label) for p in PARTS]
            joined = [text.replace(f"+{correction}", "") for text in joined]
            values = {**normalize.components, **method.parameters}
            changes = [*filter(None, joined), *(f"{key}={value}" for key, value in values.items())]
            rows.append(plain | {VARIATION: ", ".join(changes), INTEGRATE: correction})
        return self._frame(rows)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Pipelines × axes, such as `umap n_neighbors` or `n_pcs`: the value shown, else NaN."""
        rows: list[Mapping[str, str]] = []
        for row in self.rows.values():
            values: dict[str, str] = {}
            for choice in row.choices.values():
                values |= {parameter_axis(choice.name, k): v for k, v in choice.parameters.items()}
                values |= choice.components
            rows.append(values)
        return self._frame(rows)

    @cached_property
    def owners(self) -> dict[str, str]:
        """The plug-in of each parameter axis. Settings of the components have none."""
        choices = (choice for row in self.rows.values() for choice in row.choices.values())
        return {parameter_axis(c.name, key): c.name for c in choices for key in c.parameters}

    @cached_property
    def variations(self) -> pd.Series:
        """Each pipeline's batch correction and `variation` as one text."""
        correction = ("+" + self.corrections).mask(self.corrections == NONE, "")
        return (correction + ", " + self.plain[VARIATION]).str.strip(", ")

    @property
    def methods(self) -> pd.Series:
        return self.names[METHOD]

    @cached_property
    def corrections(self) -> pd.Series:
        """Each pipeline's batch correction, or `none`."""
        return self.labels.reindex(columns=[INTEGRATE], fill_value=NONE)[INTEGRATE]

    @property
    def varied_parameters(self) -> dict[str, list[str]]:
        """The values of each parameter that shows in the ids."""
        return {axis: column.dropna().unique().tolist() for axis, column in self.parameters.items()}

    def _frame(self, rows: list[Mapping[str, str]]) -> pd.DataFrame:
        import pandas as pd  # workers load this module, and most of their steps need no pandas

        return pd.DataFrame(rows, index=list(self.rows))


def parameter_axis(plugin: str, parameter: str) -> str:
    """The name of a plug-in's parameter in the attribution."""
    return f"{plugin} {parameter}"
