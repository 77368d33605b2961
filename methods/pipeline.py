"""A pipeline: one choice per stage, and its id `impute/normalize/reduce/method`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from ..core.values import Counts, Embedding
from .registry import create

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


@dataclass(frozen=True)
class Choice:
    """A plug-in with its parameters, or None for a skipped stage, and its part of an id."""

    label: str
    plugin: Any = None

    @classmethod
    def parse(cls, text: str, slot: str, parameters: Parameters) -> Choice:
        """Read `umap` or `umap(n_neighbors=10)`. Brackets override the study's `parameters`."""
        match = re.fullmatch(r"\s*(\w+)\s*(?:\((.*)\))?\s*", text)
        pairs = [pair.split("=") for pair in (match[2] or "").split(",") if pair] if match else []
        if not match or any(len(pair) != 2 for pair in pairs):
            raise InputError(f"Cannot read {text!r}. Write a name, or name(parameter=value, …).")
        name = match[1].lower()
        if name == NONE:
            return cls(NONE)
        given = {key.strip(): value.strip().strip("'\"") for key, value in pairs}
        plugin = create(name, {**parameters.get(name, {}), **given}, *SLOTS[slot])
        brackets = ",".join(f"{key}={value}" for key, value in given.items())
        return cls(f"{name}({brackets})" if given else name, plugin)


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
        if (reduce or method) and not normalize:
            return f"{(reduce or method).spec.name} needs a normalisation, such as log"
        if method and (method.spec.takes is Embedding) != bool(reduce):
            remedy = (
                "no reduction, so reduce must be none" if reduce else "a reduction, such as pca"
            )
            return f"{method.spec.name} takes {remedy}"
        return None
