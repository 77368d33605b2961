"""What folders of earlier releases leave unsaid, because it was the same in all of them."""

import re
from collections.abc import Collection, Iterable, Mapping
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


# What `study.toml` leaves unsaid in a folder whose summary has no `ran`.
IMPLIED_SETTINGS = {
    "usual_selection": "variance",
    "components": {"scale_max": "none"},
    "parameters": {"leiden": {"graph": "knn"}},
}
_MAKERS = {"leiden": ["igraph"], "own": []}
_BUILT_IN = [
    "drimpute",
    "scimpute",
    "dca_nb",
    "dca_zinb",
    "deconvolution",
    "log",
    "rank",
    "sctransform",
    "diffmap",
    "paga_umap",
    "pca",
    "tsne",
    "umap",
    "vae",
    "toomanycells",
    "component1",
    "ddrtree",
    "dpt",
    "elpigraph",
    "embeddr",
    "palantir",
    "princurve",
    "scorpius",
    "scshaper",
    "scshaper_plus",
    "scshaper_tree",
    "slingshot",
    "slingshot_dyn",
    "tinga",
    "wot",
]


def implied_ran(
    summary: Mapping[str, Any], settings: Mapping[str, Any], done: Collection[str]
) -> list[dict[str, Any]]:
    """`ran`, from a summary, its `study.toml` and the plug-ins of the analyses that are `done`."""

    def texts(values: Mapping[str, Any]) -> dict[str, list[str]]:
        lists = {key: v if isinstance(v, list) else [v] for key, v in values.items()}
        return {key: [str(v).lower().removesuffix(".0") for v in vs] for key, vs in lists.items()}

    ran = [
        {
            "role": about["stage"],
            "name": name,
            "by": _MAKERS.get(name, ["scsteady"] if name in _BUILT_IN else []),
            "cites": about.get("cites", ""),
            "parameters": texts(settings.get("parameters", {}).get(name, {})),
            "given": about["needs"] if "root" in about["needs"] else [],
        }
        for name, about in summary["plugins"].items()
        if name in done
    ]
    shared = {"by": ["scsteady"], "cites": "", "given": [], "parameters": {}}
    components = texts(settings["components"])
    for own in settings.get("components_for", {}).values():
        components |= {k: list({*components.get(k, ()), *v}) for k, v in texts(own).items()}
    return [
        *ran,
        shared | {"role": "select", "name": "variance"},
        shared | {"role": "components", "name": "components", "parameters": components},
    ]


def completed_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """A summary with the keys that today's have."""
    implied: dict[str, Any] = {"stages": _STAGE_LABELS}
    if "analyses" in summary:
        implied["answered"] = list(_ANSWERS) if "answers" in summary else []
    summary = summary | {key: value for key, value in implied.items() if key not in summary}
    if "consensus" in (answered := summary.get("answered", ())) and "clusters" not in answered:
        # Before 0.6.0 the clusters were a part of the consensus.
        place = answered.index("structure") + 1
        summary["answered"] = [*answered[:place], "clusters", *answered[place:]]
    return summary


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
