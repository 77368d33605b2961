"""Giving a public function a job's options: in its signature, and in its docstring."""

import inspect
from collections.abc import Callable
from typing import Any

from ..flows.settings.signatures import options_of, with_options


def with_keywords[Function: Callable[..., Any]](job: str) -> Callable[[Function], Function]:
    """The docstring's `{options}` becomes an entry for each."""

    def decorate(function: Function) -> Function:
        entries = "\n".join(f"{each.name}\n    {each.about.help}" for each in options_of(job))
        function.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", entries)
        return with_options(job, lambda option: (option.kind | None, None), more=True)(function)

    return decorate
