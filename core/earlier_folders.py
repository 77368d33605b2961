"""What folders stored before 0.4.0 leave unsaid, because it was the same in all of them."""

import re
from collections.abc import Iterable
from typing import Any

from .pipeline_table import (
    NORMALIZE,
    PARTS,
    ChoiceEntry,
    PipelineRow,
    PipelineTable,
    StageColumn,
)

_STAGE_LABELS = {
    "impute": "imputation",
    "normalize": "normalisation",
    "reduce": "embedding",
    "clusters": "clustering",
    "trajectory": "trajectory inference",
    "method": "method",
}
_ANSWERS = ("structure", "noise_floor", "attribution", "consensus", "own_results")
_COMPONENT_SETTINGS = ("n_hvg", "n_pcs", "scale", "center_cells", "variance_share")


def completed_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """A summary with the keys that today's have."""
    implied: dict[str, Any] = {"stages": _STAGE_LABELS}
    if "analyses" in summary:
        implied["answered"] = list(_ANSWERS) if "answers" in summary else []
    return summary | {key: value for key, value in implied.items() if key not in summary}


def table_from_ids(pipelines: Iterable[str]) -> PipelineTable:
    """The table of a folder without `pipelines.json`, whose ids have one stage in each part."""
    rows = {}
    for pipeline in dict.fromkeys(pipelines):
        parts = dict(zip(PARTS, re.split(r"/(?![^(]*\))", pipeline), strict=True))
        rows[pipeline] = PipelineRow({part: _entry(part, parts[part]) for part in PARTS}, parts)
    return PipelineTable({part: StageColumn(_STAGE_LABELS[part], part) for part in PARTS}, rows)


def _entry(part: str, label: str) -> ChoiceEntry:
    name, _, brackets = label.removesuffix(")").partition("(")
    values = dict(re.findall(r"(\w+)=([^,]*)", brackets))
    shared = [key for key in values if part == NORMALIZE and key in _COMPONENT_SETTINGS]
    components = {key: values.pop(key) for key in shared}
    return ChoiceEntry(name, label, values, components)
