"""Every plug-in's CPU time and memory as the cells grow, on one thread and after compiling."""

from common import cpu_seconds, peak_bytes, row, table

from scsteady.methods import create
from scsteady.methods.registry import plugins
from scsteady.methods.shared.components import VariableComponents
from scsteady.methods.shared.quick_cluster import QuickCluster

from .inputs import SIZES, Stages

_MOST_SECONDS = 60  # what is expected to take longer is left out


def main(inputs, output):
    # Networks run a fixed few epochs, so that sizes can be compared.
    chosen = {
        name: create(name, {"max_epochs": 2} if hasattr(plugin, "max_epochs") else {})
        for name, plugin in plugins().items()
        if name != "own"
    }
    chosen |= {"components": VariableComponents(), "quickcluster": QuickCluster()}
    for kind in ("sparse", "deep"):
        figures = {name: [] for name in chosen}
        for size in SIZES:
            stages = Stages(inputs.simulated(kind, size))
            for name, plugin in chosen.items():
                expected = plugin.spec.cost.seconds(*stages.counts.values.shape)
                if expected / (50 if hasattr(plugin, "max_epochs") else 1) > _MOST_SECONDS:
                    continue
                work = stages.call(plugin)
                if size == SIZES[0]:
                    work()
                seconds, memory = peak_bytes(work)
                seconds = min(seconds, cpu_seconds(work, 2)) if seconds < 0.7 else seconds
                figures[name].append((seconds, max(memory / 1e6, 1)))
                vars(stages.expression).pop("values", None)
        table(f"Plug-in, {kind}", *(f"{size:,} cells" for size in SIZES), "Growth")
        for name, found in figures.items():
            cells = [f"{seconds:.3g} s, {megabytes:.0f} MB" for seconds, megabytes in found]
            if len(found) == len(SIZES):
                cells.append(", ".join(f"{b / a:.0f}×" for a, b in zip(*found[1:], strict=True)))
            row(f"`{name}`", *cells, *[""] * (4 - len(cells)))
