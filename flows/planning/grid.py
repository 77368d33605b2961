"""From settings to pipelines: lists of values become axes, and exclusions are taken out."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain, islice, product

from ...core.errors import InputError, listing
from ...core.pipeline_table import IMPUTE, METHOD, NONE, NORMALIZE, OWN_EMBEDDING, PARTS, REDUCE
from ...core.values import Clusters, Counts, Embedding
from ...methods.choice import (
    Choice,
    along_axes,
    split_brackets,
    split_outside_brackets,
    value_text,
    variants,
)
from ...methods.pipeline import Pipeline, terms_of
from ...methods.plugin import Spec
from ...methods.stages import joining_stages
from ..settings.options import Settings
from ..settings.presets import preset_variations
from ..settings.resolving import usual_selection
from .corrections import with_corrections

MAX_PIPELINES = 2000
_Part = tuple[Choice | None, ...]


def pipelines_of(settings: Settings, *, corrected: bool = False) -> list[Pipeline]:
    """Every combination in the grid whose stages fit together, grouped by preprocessing.

    They are `corrected` where there are batches to correct.
    """
    crossed = _within_limit(_combinations(settings), 10 * MAX_PIPELINES)
    varied = _within_limit(_variations(crossed, settings), 10 * MAX_PIPELINES)
    usual = usual_selection(settings)
    listed = with_corrections(crossed, varied, settings) if corrected else (*crossed, *varied)
    candidates = {p.id: p for p in (each.unsaid(usual) for each in listed)}
    used = {plugin.spec.name for pipeline in crossed for plugin in pipeline.plugins}
    for key, texts in {METHOD: settings.grid.method, **(settings.grid.model_extra or {})}.items():
        choices = (
            c for part in _listed(texts, key, settings) for c in part if c and c.name != usual
        )
        if unused := dict.fromkeys(choice.name for choice in choices if choice.name not in used):
            raise InputError(
                f"grid.{key}: nothing in the grid gives {listing(unused)} what it takes. "
                "`scsteady methods` shows what each method takes."
            )
    excluded: set[str] = set()
    for pattern in settings.grid.exclude:
        if not (matching := {p.id for p in candidates.values() if _matches(pattern, p)}):
            raise InputError(
                f"grid.exclude: {pattern!r} matches no pipeline. Write {'/'.join(PARTS)}, with * "
                f"for any part. Pipelines are named like {listing(candidates, 3)}."
            )
        excluded |= matching
    if len(excluded) == len(candidates):
        raise InputError(
            "The grid, less grid.exclude, leaves no pipeline. List more, or exclude less."
        )
    n_added = max(len(candidates) - len(crossed) - len(varied), 0)  # by the corrections
    kept = (pipeline for pipeline in candidates.values() if pipeline.id not in excluded)
    return _within_limit(kept, MAX_PIPELINES + n_added)


def usual_input(spec: Spec) -> list[str]:
    """The parts of an id that come before a plug-in that is named alone."""
    return [
        NONE,
        NONE if spec.takes is Counts else "log",
        "pca" if spec.takes is Embedding else NONE,
    ]


def part_variants(text: str, part: str, settings: Settings) -> list[_Part]:
    """The choices of one part of an id, at every combination of their listed parameter values."""
    terms = (
        _within_limit(variants(term, stages, settings.parameters), MAX_PIPELINES)
        for term, stages in terms_of(text, part)
    )
    return _within_limit(product(*terms), MAX_PIPELINES)


def _listed(texts: Iterable[str], key: str, settings: Settings) -> list[_Part]:
    """The distinct entries of one of the grid's lists, which is a part's or a joining stage's."""
    if key in PARTS:
        found = (each for text in texts for each in part_variants(text, key, settings))
    else:
        found = ((each,) for text in texts for each in variants(text, [key], settings.parameters))
    return list(dict.fromkeys(_within_limit(found, MAX_PIPELINES)))


def _combinations(settings: Settings) -> Iterator[Pipeline]:
    grid = settings.grid
    reductions = _listed([*grid.reduce, NONE], REDUCE, settings)
    methods = [part for part in _listed(grid.method, METHOD, settings) if part[0]]
    for_clusters = _listed([*(grid.cluster_on or grid.reduce), NONE], REDUCE, settings)
    endings = [
        (*reduction, *method)
        for reduction in dict.fromkeys([*reductions, *for_clusters])
        for method in methods
        if reduction
        in (for_clusters if Pipeline.of(method).method.gives is Clusters else reductions)
    ]
    listed = grid.model_extra or {}
    joined = {s: _listed(listed[s], s, settings) for s in joining_stages() if s in listed}
    products: list[Iterator[tuple[_Part, ...]]] = []
    for text in grid.preprocess:
        if len(parts := split_outside_brackets(text, "/")) != 2:
            raise InputError(
                f"grid.preprocess: write {text!r} as impute/normalize, such as none/log."
            )
        impute, normalize = parts
        # Without a normalisation too, for the methods that take counts.
        normalisations = _listed([normalize, NONE], NORMALIZE, settings)
        products.append(product(_listed([impute], IMPUTE, settings), normalisations, endings))
    if settings.embedding:
        products.append(product(_listed([OWN_EMBEDDING], REDUCE, settings), methods))
    for combination in chain.from_iterable(products):
        if not (pipeline := Pipeline.of(chain(*combination))).mismatch():
            for each in _over_joined_stages(pipeline, list(joined.items())):
                yield from _over_component_axes(each, settings)


def _variations(crossed: Sequence[Pipeline], settings: Settings) -> Iterator[Pipeline]:
    """For each of `grid.vary`, the pipelines that it names, with its brackets and joined stages."""
    for pattern in settings.grid.vary:
        changed = [each for p in crossed if (each := _varied(pattern, p, settings))]
        if not changed and pattern not in preset_variations(settings.preset):
            raise InputError(
                f"grid.vary: {pattern!r} changes no pipeline. Write {'/'.join(PARTS)}, with * for "
                "any name, and the change in brackets or after +, as in */*(n_pcs=15)/pca/leiden."
            )
        yield from changed


def _varied(pattern: str, pipeline: Pipeline, settings: Settings) -> Pipeline | None:
    """None if the pattern does not name the pipeline, or its change does not fit."""
    texts, choices = split_outside_brackets(pattern, "/"), dict(pipeline.choices)
    terms = [
        (part, *split_outside_brackets(text, "+")) for part, text in zip(PARTS, texts, strict=False)
    ]
    named = (
        _is_like(split_brackets(first)[0], pipeline.in_part(part)[0]) for part, first, *_ in terms
    )
    if len(texts) > len(PARTS) or not all(named):
        return None
    for part, first, *joined in terms:
        if brackets := split_brackets(first)[1]:
            if (leading := pipeline.in_part(part)[0]) is None:
                return None
            choices[leading.plugin.spec.stage] = leading.with_values(brackets)
        for name, shown in map(split_brackets, joined):
            if choice := Choice.of(name, joining_stages(part), settings.parameters, shown):
                choices[choice.plugin.spec.stage] = choice
    changed = Pipeline.of(choices.values())
    is_idle = any(c.components for c in choices.values()) and not changed.takes_components
    return None if is_idle or changed.mismatch() else changed


def _over_joined_stages(
    pipeline: Pipeline, joined: Sequence[tuple[str, list[_Part]]]
) -> Iterator[Pipeline]:
    """With each listed choice that fits. A pipeline that none of a stage's fits goes without."""
    if not joined:
        yield pipeline
        return
    (stage, listed), *others = joined
    longer = (Pipeline.of([*pipeline.choices.values(), *part]) for part in listed)
    fitting = [] if stage in pipeline.choices else [each for each in longer if not each.mismatch()]
    for each in fitting or [pipeline]:
        yield from _over_joined_stages(each, others)


def _over_component_axes(pipeline: Pipeline, settings: Settings) -> Iterator[Pipeline]:
    if not pipeline.takes_components:
        yield pipeline
        return
    normalize, given = (
        pipeline.choices[NORMALIZE],
        settings.components_of(pipeline.takes_components),
    )
    for values in along_axes(
        {k: v for k, v in given.items() if k not in dict(normalize.components)}
    ):
        yield Pipeline(pipeline.choices | {NORMALIZE: normalize.with_components(values)})


def _matches(pattern: str, pipeline: Pipeline) -> bool:
    """Part by part. A pattern may stop early, and need not name what is joined with a +."""
    texts = split_outside_brackets(pattern, "/")
    for part, text in zip(PARTS, texts, strict=False):
        (leading, joined), (first, *more) = (
            pipeline.in_part(part),
            split_outside_brackets(text, "+"),
        )
        has_joined = all(any(_is_like(term, choice) for choice in joined) for term in more)
        if not (_is_like(first, leading) and has_joined):
            return False
    return len(texts) <= len(PARTS)


def _is_like(term: str, choice: Choice | None) -> bool:
    """The term's brackets must be among the choice's."""
    glob, brackets = split_brackets(term)
    shown = {k: value_text(v) for k, v in choice.shown + choice.components} if choice else {}
    has_values = all(shown.get(key) == _spelling(text) for key, text in brackets.items())
    return has_values and fnmatchcase(choice.name if choice else NONE, glob)


def _spelling(text: str) -> str:
    try:
        return value_text(float(text))
    except ValueError:
        return text


def _within_limit[Item](items: Iterable[Item], most: int) -> list[Item]:
    taken = list(islice(items, most + 1))
    if len(taken) > most:
        raise InputError(
            f"The grid has over {MAX_PIPELINES:,} pipelines, which is the limit. "
            "List fewer values, or exclude combinations."
        )
    return taken
