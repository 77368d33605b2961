"""A study's settings: from a preset, a `study.toml` and options, in rising precedence."""

from __future__ import annotations

import dataclasses
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ..core.errors import InputError, listing
from ..methods.pipeline import NONE, Choice, Pipeline, split_id
from ..methods.registry import create

_Names = Annotated[tuple[str, ...], Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Subsets(_Section):
    mads: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Field(min_length=1)] = (1, 2, 3, 4)
    gene_percents: Annotated[
        tuple[Annotated[float, Field(ge=0, le=100)], ...], Field(min_length=1)
    ] = (1, 5, 10)


class ComponentSettings(_Section):
    n_genes: Annotated[int, Field(ge=2)] = 2000
    n_pcs: Annotated[int, Field(ge=2)] = 30


class Grid(_Section):
    preprocess: _Names = (
        "none/log",
        "none/deconvolution",
        "none/sctransform",
        "none/rank",
        "drimpute/deconvolution",
        "drimpute/sctransform",
    )
    reduce: tuple[str, ...] = ("pca", "umap", "tsne", "diffmap")
    method: _Names = ("leiden", "slingshot", "scshaper", "palantir", "dpt", "ddrtree", "wot")


class Settings(_Section):
    """Everything that decides a study's results. The defaults are the `quick` preset."""

    preset: Literal["quick"] = "quick"
    seed: Annotated[int, Field(ge=0)] = 0
    time: str | None = None
    time_order: tuple[str, ...] | None = None
    batch: str | None = None
    root: str | None = None
    clusters: str | None = None
    obs: str | None = None
    layer: str | None = None
    genes_in: Literal["rows", "columns"] | None = None
    subsets: Subsets = Subsets()
    components: ComponentSettings = ComponentSettings()
    grid: Grid = Grid()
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
        given |= {name: value for name, value in options.items() if value is not None}
        if isinstance(given.get("obs"), str | os.PathLike):
            given["obs"] = str(Path(given["obs"]).expanduser().resolve())
        try:
            settings = cls(**given)
        except ValidationError as error:
            raise InputError(_explain(error)) from None
        if settings.time_order and not settings.time:
            raise InputError("--time-order needs --time, to name the column that it orders.")
        for name, parameters in settings.parameters.items():
            create(name, parameters)
        return settings

    def pipelines(self) -> list[Pipeline]:
        """Every combination in the grid whose stages fit together, grouped by preprocessing."""
        reductions = [
            Choice.parse(text, "reduce", self.parameters) for text in (*self.grid.reduce, NONE)
        ]
        methods = [Choice.parse(text, "method", self.parameters) for text in self.grid.method]
        combinations = []
        for text in self.grid.preprocess:
            if len(split_id(text)) != 2:
                raise InputError(
                    f"grid.preprocess: write {text!r} as impute/normalize, such as none/log."
                )
            impute, normalize = Pipeline.parse(text, self.parameters).choices
            combinations += [
                Pipeline((impute, normalisation, reduce, method))
                for normalisation in (normalize, Choice(NONE))
                for reduce in reductions
                for method in methods
                if method.plugin
            ]
        pipelines = {pipeline.id: pipeline for pipeline in combinations if not pipeline.mismatch()}
        used = {pipeline.choices[-1].label for pipeline in pipelines.values()}
        if unused := [method.label for method in methods if method.label not in used]:
            raise InputError(
                f"grid.method: nothing in the grid gives {listing(unused)} what it takes. "
                "`scsteady methods` shows what each method takes."
            )
        return list(pipelines.values())

    def to_toml(self) -> str:
        """The settings with every parameter of every plug-in in the grid spelled out."""
        names = {
            plugin.spec.name: None for pipeline in self.pipelines() for plugin in pipeline.plugins
        }
        parameters = {}
        for name in names:
            values = dataclasses.asdict(create(name, self.parameters.get(name)))
            if values := {key: value for key, value in values.items() if value is not None}:
                parameters[name] = values
        return tomli_w.dumps(self.model_dump(exclude_none=True) | {"parameters": parameters})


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
