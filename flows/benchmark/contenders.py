"""From what `--methods` lists to pipelines."""

import re
from collections.abc import Sequence
from itertools import product

from ...core.errors import InputError
from ...core.trajectory import Trajectory
from ...core.values import Counts, Embedding
from ...methods.pipeline import SLOTS, Choice, Pipeline, split_id
from ..grid import MAX_PIPELINES, variants_of
from ..presets import PUBLISHED_PIPELINES
from ..settings import Settings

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
    texts = re.split(r",(?![^(]*\))", methods) if isinstance(methods, str) else methods
    for parts in (split_id(text) for text in texts if text.strip()):
        if len(parts) not in (1, len(SLOTS)):
            raise InputError(
                f"--methods: write {'/'.join(parts)!r} as a method's name, or as {'/'.join(SLOTS)}."
            )
        for method in variants_of(parts[-1:], "method", settings):
            if method.plugin is None or method.plugin.spec.gives is not Trajectory:
                raise InputError(f"--methods: {method.label} does not order cells. Leave it out.")
            before = zip(parts[:-1] or _usual_input(method), SLOTS, strict=False)
            for choices in product(*(variants_of([part], slot, settings) for part, slot in before)):
                pipeline = Pipeline((*choices, method))
                if problem := pipeline.mismatch():
                    raise InputError(f"--methods: {pipeline.id} cannot run: {problem}.")
                is_usual = parts[:-1] == [] and method.label not in found
                found[method.label if is_usual else pipeline.id] = pipeline
    distinct = {pipeline.id: label for label, pipeline in reversed(found.items())}
    if not 0 < len(distinct) <= MAX_PIPELINES:
        raise InputError(f"--methods must give from 1 to {MAX_PIPELINES:,} pipelines.")
    return {label: pipeline for label, pipeline in found.items() if label in distinct.values()}


def _usual_input(method: Choice) -> list[str]:
    spec = method.plugin.spec
    if spec.name in PUBLISHED_PIPELINES:
        return split_id(PUBLISHED_PIPELINES[spec.name])[:-1]
    return [
        "none",
        "none" if spec.takes is Counts else "log",
        "pca" if spec.takes is Embedding else "none",
    ]
