"""What ran in a study, by whose code and with which parameters."""

from dataclasses import asdict
from typing import Any

from ...core.pipeline_table import OWN_EMBEDDING
from ...core.step_outcomes import StepOutcomes
from ...core.values import Clusters
from ...methods.choice import value_text
from ...methods.functions import is_function
from ...methods.library import unwrapped
from ...methods.plugin import Plugin
from ..planning.plan import Plan


def what_ran(plan: Plan, outcomes: StepOutcomes) -> list[dict[str, Any]]:
    """An entry per plug-in and role behind the analyses that succeeded, and per further filter."""
    entries: dict[tuple[str, str], dict[str, Any]] = {}

    def record(role: str, runs: Plugin, more: dict[str, Any], given: list[str]) -> None:
        plugin, spec = unwrapped(runs), runs.spec
        about = {"role": role, "name": spec.name, "by": _makers(runs), "cites": spec.cites}
        entry = entries.setdefault((role, spec.name), about | {"parameters": {}, "given": given})
        for key, value in (asdict(plugin) | more).items():
            values = entry["parameters"].setdefault(key, [])
            if value is not None and value_text(value) not in values:
                values.append(value_text(value))

    for plugin in plan.further_filters:
        record(plugin.spec.stage, plugin, {}, [])
    seen: set[tuple[str, str]] = set()
    for analysis in (a for a in plan.to_compute if outcomes.record(a.result)):
        for step in (step for step in analysis.result.lineage() if step.plugin):
            spec, more = step.plugin.spec, {}
            is_helper = spec.gives is Clusters and step is not analysis.result
            role = (
                "helper" if is_helper else "components" if "ranking" in step.inputs else spec.stage
            )
            if (role, step.key) in seen:
                continue
            seen.add((role, step.key))
            if ranking := step.inputs.get("ranking"):
                more = {key: n for key, n in ranking.arguments.items() if key == "n_hvg"}
            given = [need for need, each in step.inputs.items() if each.compute is None]
            record(role, step.plugin, more, [need for need in given if need != "annotations"])
    for entry in entries.values():
        entry["parameters"] = {key: values for key, values in entry["parameters"].items() if values}
    return list(entries.values())


def _makers(plugin: Plugin) -> list[str]:
    """The packages that computed it. What is the user's own has none."""
    home = plugin.__module__.partition(".")[0]
    if is_function(plugin) or home == "__main__" or plugin.spec.name == OWN_EMBEDDING:
        return []
    return list(plugin.spec.by or (home,))
