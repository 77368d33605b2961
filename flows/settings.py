"""A study's settings: from a preset, a `study.toml` and options, in rising precedence."""

from __future__ import annotations

import dataclasses
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ..core.errors import InputError, listing
from ..core.values import Components
from ..methods.registry import create, plugins, validated
from ..methods.shared.components import VariableComponents
from .presets import merged, on_preset


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_Percents = Annotated[tuple[Annotated[float, Field(ge=0, le=100)], ...], BeforeValidator(_listed)]
_Positives = Annotated[tuple[Annotated[float, Field(gt=0)], ...], BeforeValidator(_listed)]


class Subsets(_Section):
    mads: Annotated[_Positives, Field(min_length=1)] = (1, 2, 3, 4)
    gene_percents: Annotated[_Percents, Field(min_length=1)] = (1, 5, 10)
    mito_percents: _Percents = ()
    pooled: bool = False


class Grid(_Section):
    preprocess: Annotated[_Names, Field(min_length=1)]
    reduce: _Names
    method: Annotated[_Names, Field(min_length=1)]
    exclude: _Names = ()


class Settings(_Section):
    """Everything that decides a study's results."""

    preset: str
    seed: Annotated[int, Field(ge=0)] = 0
    time: str | None = None
    time_order: tuple[str, ...] | None = None
    batch: str | None = None
    root: str | None = None
    clusters: str | None = None
    clusters_from: Literal["embedding", "counts"] = "embedding"
    mito: str | None = None
    compare: _Names = ()
    embedding: str | None = None
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    obs: str | None = None
    layer: str | None = None
    genes_in: Literal["rows", "columns"] | None = None
    normalised: bool = False
    min_counts: Annotated[float, Field(ge=0)] | None = None
    keep_spike_ins: bool = False
    subsets: Subsets = Subsets()
    grid: Grid
    components: dict[str, Any] = {}
    components_for: dict[str, dict[str, Any]] = {}
    parameters: dict[str, dict[str, Any]] = {}

    @field_validator("time_order", mode="before")
    @classmethod
    def _split_at_commas(cls, order: Any) -> Any:
        return order.split(",") if isinstance(order, str) else order

    @classmethod
    def resolve(cls, config: Path | str | None = None, **options: Any) -> Settings:
        """Combine a TOML file with options. An option that is None is not given."""
        given = _read_toml(Path(config).expanduser()) if config else {}
        if config and isinstance(given.get("obs"), str):
            given["obs"] = Path(config).expanduser().parent / Path(given["obs"]).expanduser()
        options = {name: value for name, value in options.items() if value is not None}
        if (
            len(
                {str(source["preset"]).lower() for source in (given, options) if "preset" in source}
            )
            > 1
        ):
            raise InputError(f"{config} is for the preset {given['preset']!r}. Leave out --preset.")
        given = merged(given, options)
        if isinstance(given.get("obs"), str | os.PathLike):
            given["obs"] = str(Path(given["obs"]).expanduser().resolve())
        try:
            settings = cls(**on_preset(given))
        except ValidationError as error:
            raise InputError(_explain(error)) from None
        if settings.time_order and not settings.time:
            raise InputError("--time-order needs --time, to name the column that it orders.")
        for name, parameters in settings.parameters.items():
            _check(type(create(name)), parameters)
        _check(VariableComponents, settings.components)
        takers = [name for name, plugin in plugins().items() if plugin.spec.takes is Components]
        for name, parameters in settings.components_for.items():
            if name not in takers:
                raise InputError(f"components_for.{name}: choose from {listing(takers, 50)}.")
            _check(VariableComponents, parameters)
        return settings

    @property
    def least_counts(self) -> float | None:
        """`min_counts`. Normalised values cannot show empty droplets, so none are looked for."""
        return (self.min_counts or 0) if self.normalised else self.min_counts

    def components_of(self, plugin: str | None) -> dict[str, Any]:
        """The component settings that apply to a plug-in."""
        return self.components | self.components_for.get(plugin or "", {})

    def to_toml(self, used: Iterable[str]) -> str:
        """The settings, with every parameter of the `used` plug-ins spelled out."""
        parameters = {
            name: _spelled_out(create(name), self.parameters.get(name, {})) for name in used
        }
        resolved = {
            "components": _spelled_out(VariableComponents(), self.components),
            "parameters": {name: values for name, values in parameters.items() if values},
        }
        return tomli_w.dumps(self.model_dump(exclude_none=True) | resolved)


def _check(plugin: Any, parameters: Mapping[str, Any]) -> None:
    """Every value of every list must be valid, whether or not the grid comes to use it."""
    for key, values in parameters.items():
        if not _listed(values):
            raise InputError(f"{plugin.spec.name}: the list for {key} is empty. Give it a value.")
    first = {key: _listed(values)[0] for key, values in parameters.items()}
    for key, values in parameters.items():
        for value in _listed(values):
            validated(plugin, first | {key: value})


def _spelled_out(defaults: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    values = dataclasses.asdict(defaults) | dict(given)
    return {key: value for key, value in values.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as a TOML file in UTF-8: {error}.") from error


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    path = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] == "extra_forbidden":
        section: Any = Settings.model_fields[path[0]].annotation if len(path) > 1 else Settings
        choices = listing(section.model_fields, 30)
        return f"There is no setting {'.'.join(path)!r}. Choose from {choices}."
    return f"{'.'.join(path)} cannot be {problem['input']!r}: {problem['msg']}."
