"""The one plug-in of a toy stage."""

from dataclasses import dataclass

from scsteady.methods import Components, register


@register("blur", name="fog", version=1)
@dataclass(frozen=True, kw_only=True)
class Fog:
    """Drown the components in noise."""

    strength: float = 3.0

    def run(self, components, *, rng):
        noise = rng.normal(0, self.strength * components.values.std(), components.values.shape)
        return Components(components.values + noise, cells=components.cells)
