"""From the settings' filters to subsets: one for each combination, the most lenient first."""

import re
from collections.abc import Iterable
from itertools import islice
from math import prod

from ...core.dataset import Dataset
from ...core.errors import InputError
from ...methods.choice import Choice, variants
from ...methods.plugin import Plugin
from ...methods.registry import create
from ...methods.screening import FilterAxes, make_subsets
from ...methods.stages import filter_stages
from ...methods.subset import Subset
from ..settings.options import Settings

MAX_SUBSETS = 200


def subsets_of(dataset: Dataset, settings: Settings) -> list[Subset]:
    """Thresholds are taken within time points, else batches: pooled ones delete whole stages."""
    axes = _filter_axes(settings)
    if (n_subsets := prod(map(len, axes.values()))) > MAX_SUBSETS:
        raise InputError(
            f"There are {n_subsets} subsets, and the limit is {MAX_SUBSETS}. List fewer thresholds."
        )
    return make_subsets(dataset, axes, settings.seed, pooled=settings.subsets.pooled)


def filters_of(settings: Settings) -> list[Plugin]:
    """Every filter that some subset goes through."""
    return [c.plugin for axis in _filter_axes(settings).values() for c in axis.values() if c]


def detected_subset(dataset: Dataset) -> Subset:
    """The cells and genes with any counts, in an order that owes nothing to the file's."""
    axes = {"gene threshold": _thresholds("detection", "gene_percent", [0], "pct")}
    return make_subsets(dataset, axes, 0, pooled=True)[0]


def _filter_axes(settings: Settings) -> FilterAxes:
    limits = settings.subsets
    axes = {
        "cell threshold": _thresholds("mad", "mads", sorted(limits.mads, reverse=True), "mad"),
        "gene threshold": _thresholds(
            "detection", "gene_percent", sorted(limits.gene_percents), "pct"
        ),
    }
    if cut_offs := sorted(limits.mito_percents, reverse=True):
        axes["mitochondrial cut-off"] = _thresholds("mito", "mito_percent", cut_offs, "mito")
    for text in limits.filters:
        for choice in filter(
            None, islice(variants(text, filter_stages(), settings.parameters), MAX_SUBSETS)
        ):
            # Without it first, so that its effect shows. The name becomes a file's.
            tag = re.sub(r"[^\w.-]+", "-", choice.label).strip("-")
            axes.setdefault(f"{choice.name} filter", {"": None})[tag] = choice
    return axes


def _thresholds(
    name: str, parameter: str, values: Iterable[float], unit: str
) -> dict[str, Choice | None]:
    return {f"{value:g}{unit}": Choice(create(name, {parameter: value})) for value in values}
