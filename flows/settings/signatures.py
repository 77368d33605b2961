"""Giving a function the options of a job as its keyword parameters."""

import inspect
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from .options import Option, Resources, Scoring, Settings


class NamedOption(NamedTuple):
    """`kind` is `str`, `int`, `float`, `bool`, `list[str]` or a `Literal`."""

    name: str
    kind: Any
    about: Option


def options_of(job: str) -> list[NamedOption]:
    """The options that a job takes, in the order in which they are shown."""
    return [
        NamedOption(name, _plain_type(annotation), about)
        for group in (Scoring, Settings, Resources)
        for name, annotation in inspect.get_annotations(group).items()
        for about in getattr(annotation, "__metadata__", ())
        if isinstance(about, Option) and job in about.jobs
    ]


def with_options[Function: Callable[..., Any]](
    job: str, declare: Callable[[NamedOption], tuple[Any, Any]], *, more: bool = False
) -> Callable[[Function], Function]:
    """Show a job's options in place of a function's `**options`, or with `more`, before that.

    `declare` gives each one's annotation and default. typer, Prefect and `help` read these.
    """

    def decorate(function: Any) -> Any:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *parameters, rest = signature.parameters.values()
        for option in options_of(job):
            annotation, default = declare(option)
            parameters.append(
                inspect.Parameter(option.name, keyword, annotation=annotation, default=default)
            )
        function.__signature__ = signature.replace(
            parameters=[*parameters, rest] if more else parameters
        )
        function.__annotations__ = {each.name: each.annotation for each in parameters}
        return function

    return decorate


def split_off[Group: (Resources, Scoring)](
    group: type[Group], options: Mapping[str, Any], **fixed: Any
) -> tuple[Group, dict[str, Any]]:
    """A group made of its own options, and the other options. One that is None is not given."""
    given = {name: value for name, value in options.items() if value is not None}
    names = {
        n for n, kind in inspect.get_annotations(group).items() if get_origin(kind) is Annotated
    }
    own = {name: given.pop(name) for name in names & given.keys()}
    return group(**own, **fixed), given


def _plain_type(annotation: Any) -> Any:
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return list[str] if get_origin(annotation) is tuple else annotation
