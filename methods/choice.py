"""One stage's plug-in with its parameters, as an id or a setting writes it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from ..core.errors import InputError
from ..core.pipeline_table import NONE, NORMALIZE, ChoiceEntry
from .plugin import Plugin
from .registry import create, validated
from .shared.components import COMPONENT_SETTINGS, PrincipalComponents

Parameters = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Choice:
    """A plug-in, and what its brackets show: its parameters, and settings of the components."""

    plugin: Plugin
    shown: tuple[tuple[str, Any], ...] = ()
    components: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(
        cls, name: str, stages: Sequence[str], parameters: Parameters, shown: Mapping[str, Any]
    ) -> Choice | None:
        """A plug-in of these stages, or None for `none`. `shown` overrides the study's values.

        Lists in `parameters` are axes, and are left out.
        """
        if name == NONE:
            return None
        shared = {k: v for k, v in shown.items() if NORMALIZE in stages and k in COMPONENT_SETTINGS}
        own = {key: value for key, value in shown.items() if key not in shared}
        plugin = create(name, single_values(parameters.get(name, {})) | own, *stages)
        return cls(plugin, _checked_values(plugin, own)).with_components(shared)

    @property
    def name(self) -> str:
        return self.plugin.spec.name

    @property
    def label(self) -> str:
        brackets = ",".join(f"{k}={value_text(v)}" for k, v in self.shown + self.components)
        return f"{self.name}({brackets})" if brackets else self.name

    @property
    def own_label(self) -> str:
        """Without the settings of the components, which do not change the plug-in's result."""
        return replace(self, components=()).label

    @property
    def entry(self) -> ChoiceEntry:
        """As a folder stores it."""
        texts = ({k: value_text(v) for k, v in each} for each in (self.shown, self.components))
        return ChoiceEntry(self.name, self.label, *texts)

    def with_values(self, values: Mapping[str, Any]) -> Choice:
        """This choice, with these in its brackets too."""
        shown, stages = dict(self.shown + self.components) | dict(values), [self.plugin.spec.stage]
        changed = Choice.of(self.name, stages, {self.name: asdict(self.plugin)}, shown)
        assert changed
        return changed

    def with_components(self, settings: Mapping[str, Any]) -> Choice:
        """This normalisation, showing these settings of the components too."""
        more = _checked_values(validated(PrincipalComponents, settings), settings)
        return replace(self, components=self.components + more)


def variants(text: str, stages: Sequence[str], parameters: Parameters) -> Iterator[Choice | None]:
    """The plug-in that `text` names, at every combination of its listed parameter values."""
    name, brackets = split_brackets(text)
    for values in along_axes(parameters.get(name, {})):
        yield Choice.of(name, stages, parameters, values | brackets)


def split_brackets(text: str) -> tuple[str, dict[str, str]]:
    """The name and the brackets of `umap` or `umap(n_neighbors=10)`."""
    match = re.fullmatch(r"\s*([\w*?]+)\s*(?:\((.*)\))?\s*", text)
    pairs = [pair.split("=") for pair in (match[2] or "").split(",") if pair] if match else []
    if not match or any(len(pair) != 2 for pair in pairs):
        raise InputError(f"Cannot read {text!r}. Write a name, or name(parameter=value, …).")
    return match[1].lower(), {key.strip(): value.strip().strip("'\"") for key, value in pairs}


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Inside brackets, a separator belongs to a parameter."""
    return re.split(rf"{re.escape(separator)}(?![^(]*\))", text)


def value_text(value: Any) -> str:
    """A parameter's value as ids spell it, so that 1 and 1.0 are one id."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def single_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are not lists."""
    return {key: value for key, value in parameters.items() if not isinstance(value, list | tuple)}


def along_axes(parameters: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination of the values of the parameters that are lists."""
    axes = [key for key in parameters if key not in single_values(parameters)]
    for values in product(*(parameters[key] for key in axes)):
        yield dict(zip(axes, values, strict=True))


def _checked_values(plugin: Plugin, given: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple((key, getattr(plugin, key)) for key in sorted(given))
