"""From settings to pipelines: lists of values become axes, and exclusions are taken out."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product
from typing import Any

from ..core.errors import InputError, listing
from ..methods.pipeline import (
    NONE,
    SLOTS,
    Choice,
    Pipeline,
    single_values,
    split_id,
    split_part,
    value_text,
)
from .presets import OWN_EMBEDDING
from .settings import Settings

MAX_PIPELINES = 2000


def pipelines_of(settings: Settings) -> list[Pipeline]:
    """Every combination in the grid whose stages fit together, grouped by preprocessing."""
    candidates = {p.id: p for p in _within_limit(_combinations(settings), 10 * MAX_PIPELINES)}
    used = {pipeline.plugins[-1].spec.name for pipeline in candidates.values()}
    if unused := [text for text in settings.grid.method if split_part(text)[0] not in used]:
        raise InputError(
            f"grid.method: nothing in the grid gives {listing(unused)} what it takes. "
            "`scsteady methods` shows what each method takes."
        )
    excluded: set[str] = set()
    for pattern in settings.grid.exclude:
        if not (matching := {text for text in candidates if _matches(pattern, text)}):
            raise InputError(
                f"grid.exclude: {pattern!r} matches no pipeline. Write {'/'.join(SLOTS)}, with * "
                f"for any part. Pipelines are named like {listing(candidates, 3)}."
            )
        excluded |= matching
    if len(excluded) == len(candidates):
        raise InputError("grid.exclude leaves no pipeline. Exclude less.")
    return _within_limit((p for p in candidates.values() if p.id not in excluded), MAX_PIPELINES)


def variants_of(texts: Iterable[str], slot: str, settings: Settings) -> list[Choice]:
    """Each named plug-in, at every combination of its listed parameter values."""
    choices = (
        Choice.of(name, slot, settings.parameters, values | brackets)
        for name, brackets in map(split_part, texts)
        for values in _along_axes(settings.parameters.get(name, {}))
    )
    return list(dict.fromkeys(_within_limit(choices, MAX_PIPELINES)))


def _combinations(settings: Settings) -> Iterator[Pipeline]:
    variants = partial(variants_of, settings=settings)
    reductions = variants((*settings.grid.reduce, NONE), "reduce")
    methods = [choice for choice in variants(settings.grid.method, "method") if choice.plugin]
    for text in settings.grid.preprocess:
        parts = split_id(text)
        if len(parts) != 2:
            raise InputError(
                f"grid.preprocess: write {text!r} as impute/normalize, such as none/log."
            )
        normalisations = [*variants(parts[1:], "normalize"), Choice()]
        for choices in product(variants(parts[:1], "impute"), normalisations, reductions, methods):
            if not (pipeline := Pipeline(choices)).mismatch():
                yield from _over_component_axes(pipeline, settings)
    for own in variants([OWN_EMBEDDING] if settings.embedding else [], "reduce"):
        pipelines = (Pipeline((Choice(), Choice(), own, method)) for method in methods)
        yield from (pipeline for pipeline in pipelines if not pipeline.mismatch())


def _over_component_axes(pipeline: Pipeline, settings: Settings) -> Iterator[Pipeline]:
    impute, normalize, *rest = pipeline.choices
    given = settings.components_of(pipeline.takes_components) if pipeline.takes_components else {}
    for values in _along_axes({k: v for k, v in given.items() if k not in normalize.components}):
        yield Pipeline((impute, normalize.with_components(values), *rest))


def _along_axes(parameters: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the values of the parameters that are lists."""
    axes = [key for key in parameters if key not in single_values(parameters)]
    for values in product(*(parameters[key] for key in axes)):
        yield dict(zip(axes, values, strict=True))


def _matches(pattern: str, pipeline_id: str) -> bool:
    """Part by part. A pattern's brackets must be among the id's, and it may stop early."""
    wanted, parts = split_id(pattern), split_id(pipeline_id)
    return len(wanted) <= len(parts) and all(
        fnmatchcase(name, glob) and all(shown.get(k) == _spelling(v) for k, v in brackets.items())
        for (glob, brackets), (name, shown) in zip(
            map(split_part, wanted), map(split_part, parts), strict=False
        )
    )


def _spelling(text: str) -> str:
    try:
        return value_text(float(text))
    except ValueError:
        return text


def _within_limit(items: Iterable[Any], most: int) -> list[Any]:
    taken = list(islice(items, most + 1))
    if len(taken) > most:
        raise InputError(
            f"The grid has over {MAX_PIPELINES:,} pipelines, which is the limit. "
            "List fewer values, or exclude combinations."
        )
    return taken
