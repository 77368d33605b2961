"""An ordinary function on an AnnData as a plug-in."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from dataclasses import asdict, field, make_dataclass, replace
from typing import Annotated, Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from ..core.errors import AnalysisError, InputError, listing
from ..core.packed_annotations import annotate
from ..core.pipeline_table import INTEGRATE
from ..core.values import Batches, Components, Counts, Embedding, Expression, Table, Value
from . import slots
from .library import drawn_seed, seeded_globals
from .plugin import Cost, Plugin, Spec
from .registry import forget, plugins, register
from .returned import read_returned
from .stages import stages_by_name

_SEEDS = ("seed", "random_state", "rng")
_INPUTS = {kind.__name__.lower(): kind for kind in (Counts, Expression, Components, Embedding)}
_USUAL_INPUTS = {"select": "expression", INTEGRATE: "components", "reduce": "expression"}
_ANY_PLAIN = Annotated[int | float | bool | str | None, Field(union_mode="left_to_right")]
_TYPES: dict[type, Any] = {
    bool: bool,
    int: int | float,  # as in `resolution=1`
    float: float,
    str: str,
    type(None): _ANY_PLAIN,
}
_COST = Cost(cells=2.0)  # about that of a scanpy tutorial
_declared: WeakKeyDictionary[Callable[..., Any], tuple[str, str, str | None]] = WeakKeyDictionary()


def step[Function: Callable[..., Any]](
    stage: str, *, name: str | None = None, takes: str | None = None
) -> Callable[[Function], Function]:
    """Make a function on an AnnData a step that pipelines can name, and `audit=` can take.

    It gets a private copy, with the input's `obs`, `var` and `obsm`. Its keyword defaults are its
    parameters, and one named `seed`, `random_state` or `rng` is reseeded. The function itself is
    not changed.

    Parameters
    ----------
    stage
        What it returns. `clusters`: a label per cell. `trajectory`: a pseudotime per cell.
        `integrate`, `reduce`: cells × coordinates.
        `select`: a true or false per gene, or genes' names.
        `impute`, `normalize`: a matrix. `cell_filter`, `gene_filter`: a true or false for each.
        The last five may instead change the AnnData, as scanpy's functions do.
    name
        Its name in pipeline ids; by default, the function's.
    takes
        What `X` holds: `counts`, `expression`, `components` or `embedding`. By default that is
        counts, but expression for `select` and `reduce`, and components for `integrate`. With
        expression, `layers["counts"]` has the counts. `integrate` gets `obs["batch"]`, and
        `obs["batch_block"]`, whose differences it should keep.

    Examples
    --------
    >>> import scsteady
    >>> @scsteady.step("clusters")
    ... def by_depth(adata, n=3):
    ...     return adata.X.sum(axis=1).A1.argsort().argsort() * n // adata.n_obs
    >>> out = scsteady.apply(scsteady.simulate(n_cells=60), "none/none/none/by_depth(n=2)")
    >>> out.obs["cluster"].value_counts().tolist()
    [30, 30]
    """
    if stage not in stages_by_name():
        raise InputError(
            'Write @scsteady.step("clusters"), or name another of its stages: '
            f"{listing(stages_by_name())}."
        )

    def decorate(function: Function) -> Function:
        _declared[function] = stage, (name or function.__name__).lower(), takes
        name_of(function)
        return function

    return decorate


def name_of(function: Callable[..., Any]) -> str:
    """The name of a decorated function, which from now on stands for this one."""
    if function not in _declared:
        raise InputError(
            f"{getattr(function, '__name__', function)} is not a step. Put "
            '@scsteady.step("clusters") above it, or another stage.'
        )
    stage, name, takes = _declared[function]
    if (earlier := plugins().get(name)) and issubclass(earlier, FunctionStep):
        forget(name)
    try:
        kind = _input_type(stage, takes)
        plugin = register(
            stage,
            name=name,
            version=1,
            takes=kind,
            needs=("counts",) if kind is Expression else ("batch",) if stage == INTEGRATE else (),
            honours=("annotations",),
            takes_normalised=True,
            blockwise=True,
            libraries=("scsteady", "scanpy", "anndata"),
            cost=_COST,
        )(_as_class(function))
    except ValueError as error:
        raise InputError(f"{name} cannot be a step: {error}. Change it, or pass name=.") from None
    plugin.spec = replace(plugin.spec, on_anndata=True)
    return name


class FunctionStep:
    """Base of the plug-ins that `step` makes. Their fields are the function's parameters."""

    spec: ClassVar[Spec]
    _function: ClassVar[Callable[..., Any]]
    _seeds: ClassVar[dict[str, int]]  # each such parameter's default

    def run(
        self: Any,
        data: Value,
        *,
        rng: np.random.Generator,
        seed: int | None = None,
        annotations: Table | None = None,
        counts: Counts | None = None,
        batch: Batches | None = None,
    ) -> Value:
        """With a `seed`, which adds to its own, it runs as written. Otherwise its seed is drawn and
        the cells are shuffled, which also tests a function that has no seed to change."""
        name, adata = self.spec.name, slots.new_anndata(data)
        if isinstance(data, Embedding):
            adata = type(adata)(data.values.copy(), obs=adata.obs, obsm=dict(adata.obsm))
        if counts:
            adata.layers[slots.COUNTS] = slots.matrix_of(counts)
        if annotations:
            annotate(adata, annotations)
        if batch:
            slots.put(adata, batch, "batch")
        if seed is None:
            adata, seed = adata[rng.permutation(adata.n_obs)].copy(), drawn_seed(rng)
        seeds = {key: (own + seed) % 2**31 for key, own in self._seeds.items()}
        given = adata.obs_names.copy()
        try:
            with seeded_globals(seed):
                returned = self._function(adata, **asdict(self), **seeds)
        except Exception as error:
            raise AnalysisError(f"{name} raised {type(error).__name__}: {error}") from error
        return read_returned(self.spec, returned, adata, given, data)


def is_function(plugin: Plugin) -> bool:
    return isinstance(plugin, FunctionStep)


def _input_type(stage: str, takes: str | None) -> type[Value]:
    allowed = {
        name: kind for name, kind in _INPUTS.items() if kind in stages_by_name()[stage].takes
    }
    takes = takes or _USUAL_INPUTS.get(stage, "counts")
    if takes not in allowed:
        raise ValueError(f"at this stage it takes {listing(allowed)}, not {takes!r}")
    return allowed[takes]


def _as_class(function: Callable[..., Any]) -> Any:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    try:
        signature.bind(None)
    except TypeError:
        raise ValueError("it must take an AnnData, and have defaults for all else") from None
    defaults = {
        key: each.default.item() if isinstance(each.default, np.generic) else each.default
        for key, each in list(signature.parameters.items())[1:]
    }
    plain = {key: value for key, value in defaults.items() if type(value) in _TYPES}
    seeds = {key: int(plain.pop(key) or 0) for key in _SEEDS if key in plain}
    if taken := plain.keys() & {"run", "spec"}:
        raise ValueError(f"no parameter may be called {listing(taken)}")
    plugin = make_dataclass(
        function.__name__ if function.__name__.isidentifier() else "function",
        [(key, _TYPES[type(value)], field(default=value)) for key, value in plain.items()],
        bases=(FunctionStep,),
        namespace={"_function": staticmethod(function), "_seeds": seeds},
        frozen=True,
        kw_only=True,
        module=function.__module__,
    )
    plugin.__doc__ = function.__doc__ or "Your own function."
    return plugin
