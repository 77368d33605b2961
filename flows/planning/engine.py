"""Which code runs a plug-in under the settings' engine."""

from collections.abc import Iterable

from ...core.errors import note
from ...methods.library import in_library, missing_libraries
from ...methods.plugin import Plugin
from ...methods.registry import libraries_of
from ...methods.shared.components import PrincipalComponents
from ..settings.options import Settings

LIBRARY = "library"


def in_engine(plugin: Plugin, settings: Settings) -> Plugin:
    return in_library(plugin) if settings.engine == LIBRARY else plugin


def engine_libraries(used: Iterable[Plugin], settings: Settings) -> list[str]:
    """The distributions whose versions decide these plug-ins' results."""
    return libraries_of(in_engine(plugin, settings) for plugin in (*used, PrincipalComponents()))


def note_missing_libraries(used: Iterable[Plugin], settings: Settings) -> None:
    """Say which steps the library engine leaves to ours, though a library has them."""
    for plugin in dict.fromkeys(used) if settings.engine == LIBRARY else ():
        for name in missing_libraries(plugin):
            note(
                f"{name} is not installed, so scsteady's own {plugin.spec.name} runs. "
                f'Install scsteady with the extra "[{name}]" to run that library.'
            )
