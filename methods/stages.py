"""The table of stages. A new stage is a row here, and a folder with its plug-ins."""

from dataclasses import dataclass

from ..core.pipeline_table import IMPUTE, INTEGRATE, METHOD, NORMALIZE, REDUCE
from ..core.trajectory import Trajectory
from ..core.values import (
    Clusters,
    Components,
    Counts,
    Embedding,
    Expression,
    GeneRanking,
    KeptCells,
    KeptGenes,
    Transport,
    Value,
)

_FILTER_NEEDS = ("strata", "mito", "batch", "annotations")
_METHOD_INPUTS = (Embedding, Components, Expression, Counts)


@dataclass(frozen=True)
class Stage:
    """One kind of choice.

    Attributes
    ----------
    name, label
        Its name in `register` and in settings, and its name in the report.
    part
        The part of a pipeline's id that shows it. A filter has none: it varies between subsets.
    takes, gives
        The values that its plug-ins may take and give. The first of each is the default.
    optional
        Whether a pipeline may leave it out, whatever follows. An optional stage that has no part of
        its own joins another's with `+`, as in `log+vst`, and `[grid]` lists it under its name.
    usual
        For the stage that selects genes, the plug-in that runs where a pipeline names none, unless
        the settings name another.
    needs
        What its plug-ins may ask for, besides their input.
    folder
        The folder of `methods/` with its plug-ins, if that is not its name.
    """

    name: str
    label: str
    part: str | None
    takes: tuple[type[Value], ...]
    gives: tuple[type[Value], ...]
    optional: bool = False
    usual: str | None = None
    needs: tuple[str, ...] = (
        "time",
        "root",
        "clusters",
        "embedding",
        "batch",
        "counts",
        "annotations",
    )
    folder: str | None = None

    def __post_init__(self) -> None:
        if self.usual and self.gives != (GeneRanking,):
            raise ValueError(f"{self.name}: only a stage that ranks genes has a usual plug-in")

    @property
    def joins(self) -> bool:
        """Whether it follows a `+` in an id."""
        return self.optional and self.name != self.part

    @property
    def axis(self) -> str:
        """Its name in the attribution. Stages that are alternatives in one part share that."""
        return self.name if self.joins or self.part is None else self.part


# In the order in which they run.
# fmt: off
STAGES = [
    Stage("cell_filter", "cell filter", None, (Counts,), (KeptCells,),
          needs=_FILTER_NEEDS, folder="qc"),
    Stage("gene_filter", "gene filter", None, (Counts,), (KeptGenes,),
          needs=(*_FILTER_NEEDS, "passing"), folder="qc"),
    Stage("impute", "imputation", IMPUTE, (Counts,), (Counts,), optional=True),
    Stage("normalize", "normalisation", NORMALIZE, (Counts,), (Expression,)),
    Stage("select", "gene selection", NORMALIZE, (Expression, Counts), (GeneRanking,),
          optional=True, usual="dispersion"),
    Stage(INTEGRATE, "batch correction", NORMALIZE, (Components,), (Components,), optional=True),
    Stage("reduce", "embedding", REDUCE, (Components, Expression, Counts), (Embedding,)),
    Stage("clusters", "clustering", METHOD, _METHOD_INPUTS, (Clusters,)),
    Stage("trajectory", "trajectory inference", METHOD, _METHOD_INPUTS, (Trajectory, Transport)),
]
# fmt: on


def stages_by_name() -> dict[str, Stage]:
    return {stage.name: stage for stage in STAGES}


def default_selection() -> str:
    return next(stage.usual for stage in STAGES if stage.usual)


def leading_stages(part: str) -> list[str]:
    """The stages that may start this part of an id."""
    return [stage.name for stage in STAGES if stage.part == part and not stage.joins]


def joining_stages(part: str | None = None) -> list[str]:
    """The stages that may follow a `+` in this part of an id, or in any."""
    return [stage.name for stage in STAGES if stage.joins and part in (None, stage.part)]


def filter_stages() -> list[str]:
    """The stages that make subsets."""
    return [stage.name for stage in STAGES if stage.part is None]


def stage_labels() -> dict[str, str]:
    """The words for every stage, in order, and for every axis that stages share."""
    labels = {stage.name: stage.label for stage in STAGES}
    return labels | {stage.axis: stage.axis for stage in STAGES if stage.axis not in labels}
