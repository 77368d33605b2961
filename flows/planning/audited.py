"""From `audit=` to the pipelines that a study opens with."""

from ...core.errors import InputError
from ...core.pipeline_table import IMPUTE, METHOD, NONE, NORMALIZE, PARTS, REDUCE
from ...core.values import Transport
from ...methods.choice import split_brackets, split_outside_brackets
from ...methods.pipeline import Pipeline
from ...methods.registry import create
from ...methods.stages import stages_by_name
from ..settings.options import Settings
from ..settings.resolving import parse_pipeline
from .grid import usual_input

_USUAL = {IMPUTE: NONE, NORMALIZE: "log", REDUCE: "pca", METHOD: "leiden"}


def audited_pipelines(settings: Settings) -> list[Pipeline]:
    """A step that is named alone takes its place in the usual pipeline."""
    found = {}
    for text in settings.audit:
        is_alone = len(split_outside_brackets(text, "/")) == 1
        pipeline = parse_pipeline(_around(text) if is_alone else text, settings)
        if pipeline.n_parts < len(PARTS) or not pipeline.in_part(METHOD)[0]:
            raise InputError(f"--audit: write {text!r} as a step's name, or as {'/'.join(PARTS)}.")
        if pipeline.method.gives is Transport:
            raise InputError(f"--audit: {pipeline.id} gives neither clusters nor a pseudotime.")
        found[pipeline.id] = pipeline
    return list(found.values())


def _around(text: str) -> str:
    spec = create(split_brackets(text)[0]).spec
    stage = stages_by_name()[spec.stage]
    if stage.part is None:
        raise InputError(
            f"--audit: {spec.name} is a filter, and has no result of its own. List it under "
            "subsets.filters: the study then says how far it moves every result."
        )
    earlier = PARTS[: PARTS.index(stage.part)]
    parts = _USUAL | dict(zip(earlier, usual_input(spec), strict=False))
    parts[stage.part] = f"{parts[stage.part]}+{text}" if stage.joins else text
    return "/".join(parts.values())
