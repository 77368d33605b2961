"""From what `--methods` lists to pipelines."""

from collections.abc import Sequence
from itertools import chain, product

from ...core.errors import InputError
from ...core.pipeline_table import METHOD, PARTS
from ...core.trajectory import Trajectory
from ...methods.choice import split_outside_brackets
from ...methods.pipeline import Pipeline
from ...methods.plugin import Spec
from ..planning.grid import MAX_PIPELINES, part_variants, usual_input
from ..settings.options import Settings
from ..settings.presets import PUBLISHED_PIPELINES

PAPER_METHODS = (
    *("scshaper_plus", "scshaper", "princurve", "scorpius", "component1"),
    *("embeddr", "elpigraph", "tinga", "slingshot_dyn"),
)
# One parameter at a time, around the defaults.
PARAMETER_STUDY = (
    "scshaper",
    *(f"scshaper(k_max={k})" for k in (10, 25, 50, 200)),
    *(f"scshaper(n_starts={n})" for n in (10, 100)),
    *(f"scshaper(span={span})" for span in (0.05, 0.25, 0.5, 0.75)),
    "scshaper(combine=pc1)",
    "princurve",
)


def contenders(methods: str | Sequence[str], settings: Settings) -> dict[str, Pipeline]:
    """Pipelines by their label. A method's name alone stands for its usual pipeline.

    Parameters that the settings list are axes, as in a study.
    """
    found = {}
    texts = split_outside_brackets(methods, ",") if isinstance(methods, str) else methods
    for text in filter(str.strip, texts):
        *before, last = split_outside_brackets(text, "/")
        if len(before) + 1 not in (1, len(PARTS)):
            raise InputError(
                f"--methods: write {text!r} as a method's name, or as {'/'.join(PARTS)}."
            )
        for method in part_variants(last, METHOD, settings):
            label = Pipeline.of(method).parts[METHOD]
            if method[0] is None or method[0].plugin.spec.gives is not Trajectory:
                raise InputError(f"--methods: {label} does not order cells. Leave it out.")
            earlier = zip(before or _usual_input(method[0].plugin.spec), PARTS, strict=False)
            for choices in product(
                *(part_variants(each, part, settings) for each, part in earlier)
            ):
                pipeline = Pipeline.of(chain(*choices, method))
                if problem := pipeline.mismatch():
                    raise InputError(f"--methods: {pipeline.id} cannot run: {problem}.")
                found[label if not before and label not in found else pipeline.id] = pipeline
    distinct = {pipeline.id: label for label, pipeline in reversed(found.items())}
    if not 0 < len(distinct) <= MAX_PIPELINES:
        raise InputError(f"--methods must give from 1 to {MAX_PIPELINES:,} pipelines.")
    return {label: pipeline for label, pipeline in found.items() if label in distinct.values()}


def _usual_input(spec: Spec) -> list[str]:
    """The parts of an id that come before a method that is named alone."""
    if spec.name in PUBLISHED_PIPELINES:
        return split_outside_brackets(PUBLISHED_PIPELINES[spec.name], "/")[:-1]
    return usual_input(spec)
