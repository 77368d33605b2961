"""The output of `scsteady methods`."""

import dataclasses
import textwrap

from ..methods.plugin import describe
from ..methods.registry import plugins
from ..methods.stages import stages_by_name


def print_methods() -> None:
    """Every plug-in by stage: what it does, takes and needs, and its parameters' defaults."""
    for stage in stages_by_name():
        print(stage)
        for name, plugin in plugins(stage).items():
            spec = plugin.spec
            facts = [f"takes {spec.takes.__name__.lower()}"]
            facts += ["or normalised values"] if spec.takes_normalised else []
            facts += [f"needs {need}" for need in spec.needs]
            facts += [f"uses {need} if given" for need in spec.honours]
            facts += ["random"] if spec.random else []
            defaults = (f"{key}={value}" for key, value in dataclasses.asdict(plugin()).items())
            lead = f"  {name:<14} "
            for line in filter(None, (describe(plugin), ", ".join(facts), ", ".join(defaults))):
                print(textwrap.fill(line, 100, initial_indent=lead, subsequent_indent=" " * 17))
                lead = " " * 17
        print()
