"""A pipeline: one choice per stage, and its id `impute/normalize/reduce/method`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from ..core.values import Components, Counts, Embedding
from .registry import create, validated
from .shared.components import COMPONENT_SETTINGS, VariableComponents

NONE = "none"
SLOTS = {
    "impute": ("impute",),
    "normalize": ("normalize",),
    "reduce": ("reduce",),
    "method": ("clusters", "trajectory"),
}
Parameters = Mapping[str, Mapping[str, Any]]


def split_id(pipeline_id: str) -> list[str]:
    """An id's parts, one per stage. A slash inside brackets belongs to a parameter."""
    return re.split(r"/(?![^(]*\))", pipeline_id)


def split_part(text: str) -> tuple[str, dict[str, str]]:
    """The name and the brackets of `umap` or `umap(n_neighbors=10)`."""
    match = re.fullmatch(r"\s*([\w*?]+)\s*(?:\((.*)\))?\s*", text)
    pairs = [pair.split("=") for pair in (match[2] or "").split(",") if pair] if match else []
    if not match or any(len(pair) != 2 for pair in pairs):
        raise InputError(f"Cannot read {text!r}. Write a name, or name(parameter=value, …).")
    return match[1].lower(), {key.strip(): value.strip().strip("'\"") for key, value in pairs}


def method_of(pipeline_id: str) -> str:
    """The name of an id's last stage, without its brackets."""
    return split_part(split_id(pipeline_id)[-1])[0]


def value_text(value: Any) -> str:
    """A parameter's value as ids spell it, so that 1 and 1.0 are one id."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Choice:
    """A plug-in, or None for a skipped stage, and the values that its part of an id shows."""

    plugin: Any = None
    shown: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def parse(cls, text: str, slot: str, parameters: Parameters) -> Choice:
        """Read one part of an id. Its brackets override the study's `parameters`."""
        name, brackets = split_part(text)
        return cls.of(name, slot, parameters, brackets)

    @classmethod
    def of(cls, name: str, slot: str, parameters: Parameters, shown: Mapping[str, Any]) -> Choice:
        """The plug-in with its `shown` values. Lists in `parameters` are axes, and are left out."""
        if name == NONE:
            return cls()
        shared = {k: v for k, v in shown.items() if slot == "normalize" and k in COMPONENT_SETTINGS}
        own = {key: value for key, value in shown.items() if key not in shared}
        plugin = create(name, single_values(parameters.get(name, {})) | own, *SLOTS[slot])
        values = {key: getattr(plugin, key) for key in sorted(own)}
        return cls(plugin, tuple(values.items())).with_components(shared)

    @property
    def label(self) -> str:
        name = self.plugin.spec.name if self.plugin else NONE
        brackets = ",".join(f"{key}={value_text(value)}" for key, value in self.shown)
        return f"{name}({brackets})" if brackets else name

    @property
    def components(self) -> dict[str, Any]:
        """For a normalisation, the component settings in its brackets."""
        return {key: value for key, value in self.shown if not hasattr(self.plugin, key)}

    def with_components(self, settings: Mapping[str, Any]) -> Choice:
        """This normalisation, showing these component settings too."""
        checked = validated(VariableComponents, settings)
        more = tuple((key, getattr(checked, key)) for key in sorted(settings))
        return Choice(self.plugin, self.shown + more)


def single_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are not lists."""
    return {key: value for key, value in parameters.items() if not isinstance(value, list | tuple)}


@dataclass(frozen=True)
class Pipeline:
    """Choices for the first one to four stages."""

    choices: tuple[Choice, ...]

    @classmethod
    def parse(cls, text: str, parameters: Parameters) -> Pipeline:
        """Read an id or a prefix of one, and check that its stages fit together."""
        parts = split_id(text)
        if len(parts) > len(SLOTS):
            raise InputError(f"{text!r} has too many parts. An id is {'/'.join(SLOTS)}.")
        slots = zip(parts, SLOTS, strict=False)
        pipeline = cls(tuple(Choice.parse(part, slot, parameters) for part, slot in slots))
        if problem := pipeline.mismatch():
            raise InputError(f"{pipeline.id} cannot run: {problem}.")
        return pipeline

    @property
    def id(self) -> str:
        return "/".join(choice.label for choice in self.choices)

    @property
    def plugins(self) -> list[Any]:
        """The plug-ins that run, in order."""
        return [choice.plugin for choice in self.choices if choice.plugin is not None]

    @property
    def takes_components(self) -> str | None:
        """The name of the plug-in that the principal components go to, if any does."""
        return next((p.spec.name for p in self.plugins if p.spec.takes is Components), None)

    def mismatch(self) -> str | None:
        """Why a stage would not get the value that it takes, if that is so."""
        padded = [choice.plugin for choice in self.choices] + [None] * len(SLOTS)
        normalize, reduce, method = padded[1:4]
        if method and method.spec.takes is Counts:
            return (
                f"{method.spec.name} takes counts, so normalize and reduce must be none"
                if normalize or reduce
                else None
            )
        if reduce and reduce.spec.takes is Counts:
            if normalize or (padded[0] and "embedding" in reduce.spec.needs):
                return (
                    f"{reduce.spec.name} takes the counts as they are, so earlier stages are none"
                )
        elif (reduce or method) and not normalize:
            return f"{(reduce or method).spec.name} needs a normalisation, such as log"
        if method and (method.spec.takes is Embedding) != bool(reduce):
            remedy = (
                "no reduction, so reduce must be none" if reduce else "a reduction, such as pca"
            )
            return f"{method.spec.name} takes {remedy}"
        return None
