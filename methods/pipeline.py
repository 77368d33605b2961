"""A pipeline: a choice for each stage that runs. Its id is parsed on entry, and then only shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.errors import InputError
from ..core.pipeline_table import (
    METHOD,
    NONE,
    PARTS,
    ChoiceEntry,
    PipelineRow,
    PipelineTable,
    StageColumn,
    parameter_axis,
)
from ..core.values import Components, Counts, Embedding, Expression, GeneRanking, Value
from .choice import Choice, Parameters, split_brackets, split_outside_brackets, value_text
from .plugin import Plugin, Spec
from .stages import (
    STAGES,
    default_selection,
    joining_stages,
    leading_stages,
    stage_labels,
    stages_by_name,
)

_MISSING_INPUTS: dict[type[Value], str] = {
    Expression: "needs a normalisation, such as log",
    Components: "needs a normalisation, such as log",
    Embedding: "takes a reduction, such as pca",
}


@dataclass(frozen=True)
class Pipeline:
    """`choices` are by stage, in the order of the stages. A prefix has fewer than four parts."""

    choices: dict[str, Choice]
    n_parts: int = len(PARTS)

    @classmethod
    def of(cls, choices: Iterable[Choice | None], n_parts: int = len(PARTS)) -> Pipeline:
        """Each choice at its plug-in's stage."""
        given: dict[str, Choice] = {}
        for choice in filter(None, choices):
            if (other := given.setdefault(choice.plugin.spec.stage, choice)) is not choice:
                raise InputError(f"{other.label} and {choice.label} are of one stage. Choose one.")
        return cls(
            {stage.name: given[stage.name] for stage in STAGES if stage.name in given}, n_parts
        )

    @classmethod
    def parse(cls, text: str, parameters: Parameters, usual: str | None = None) -> Pipeline:
        """Read an id or a prefix of one, and check that its stages fit together."""
        parts = split_outside_brackets(text, "/")
        if len(parts) > len(PARTS):
            raise InputError(f"{text!r} has too many parts. An id is {'/'.join(PARTS)}.")
        choices = []
        for part, part_text in zip(PARTS, parts, strict=False):
            for term, stages in terms_of(part_text, part):
                name, brackets = split_brackets(term)
                choices.append(Choice.of(name, stages, parameters, brackets))
        pipeline = cls.of(choices, len(parts)).unsaid(usual or default_selection())
        if problem := pipeline.mismatch():
            raise InputError(f"{pipeline.id} cannot run: {problem}.")
        return pipeline

    def unsaid(self, usual: str) -> Pipeline:
        """Without naming the `usual` gene selection, which goes without saying."""
        return replace(self, choices={s: c for s, c in self.choices.items() if c.label != usual})

    @cached_property
    def id(self) -> str:
        return "/".join(self.parts.values())

    @cached_property
    def parts(self) -> dict[str, str]:
        """The text of each part of the id."""
        texts = {}
        for part in PARTS[: self.n_parts]:
            leading, joined = self.in_part(part)
            labels = [leading.label if leading else NONE, *(choice.label for choice in joined)]
            texts[part] = "+".join(labels)
        return texts

    def in_part(self, part: str) -> tuple[Choice | None, list[Choice]]:
        """The choice that starts a part of the id, and those that are joined to it."""
        leading = (self.choices[name] for name in leading_stages(part) if name in self.choices)
        joined = [self.choices[name] for name in joining_stages(part) if name in self.choices]
        return next(leading, None), joined

    def up_to(self, stage: str) -> Pipeline:
        """The prefix that ends with this stage."""
        names = list(self.choices)
        choices = {name: self.choices[name] for name in names[: names.index(stage) + 1]}
        return Pipeline(choices, PARTS.index(stages_by_name()[stage].part) + 1)

    @property
    def plugins(self) -> list[Plugin]:
        """The plug-ins that it names, in order."""
        return [choice.plugin for choice in self.choices.values()]

    @cached_property
    def method(self) -> Spec:
        """The declarations of its clustering or trajectory method. A prefix has none."""
        method, _ = self.in_part(METHOD)
        assert method, f"{self.id} has no method"
        return method.plugin.spec

    @property
    def takes_components(self) -> str | None:
        """The name of the last plug-in that the principal components go to, if any does."""
        takers = [plugin.spec.name for plugin in self.plugins if plugin.spec.takes is Components]
        return takers[-1] if takers else None

    def mismatch(self) -> str | None:
        """Why a stage would not get the value that it takes, if that is so."""
        held: dict[str, type[Value]] = {"input": Counts}  # the value after each stage so far
        for stage, choice in self.choices.items():
            spec = choice.plugin.spec
            if spec.gives is GeneRanking:
                if not self.takes_components:
                    return f"{spec.name} selects genes for components, which no later stage takes"
                continue
            if (
                spec.gives is Embedding
                and spec.takes is Counts
                and "embedding" in spec.needs
                and len(held) > 1
            ):
                return f"{spec.name} takes the counts as they are, so earlier stages are none"
            if spec.gives is Components and stage == [*self.choices][-1] and self.n_parts > 2:
                return f"{spec.name} gives components, which no later stage takes"
            fitting = [n for n, value in enumerate(held.values()) if _serves(value, spec.takes)]
            wanted = spec.takes.__name__.lower()
            if not fitting:
                return f"{spec.name} {_MISSING_INPUTS.get(spec.takes, f'takes {wanted}')}"
            if in_the_way := list(held)[fitting[-1] + 1 :]:
                return f"{spec.name} takes {wanted}, so {' and '.join(in_the_way)} must be none"
            held[stage] = spec.gives
        return None


def terms_of(text: str, part: str) -> Iterator[tuple[str, list[str]]]:
    """Each term of a part of an id, such as `log+vst`, with the stages that it may be of."""
    leading, *joined = split_outside_brackets(text, "+")
    if joined and not joining_stages(part):
        raise InputError(f"Cannot read {text!r}: no stage joins {part} with +. Name one plug-in.")
    yield leading, leading_stages(part)
    yield from ((term, joining_stages(part)) for term in joined)


def pipeline_table(pipelines: Sequence[Pipeline], usual: str | None = None) -> PipelineTable:
    """What these pipelines chose. A joining stage has a column only if some id shows it."""
    used, labels = {name for pipeline in pipelines for name in pipeline.choices}, stage_labels()
    stages = [stage for stage in STAGES if stage.part and (stage.name in used or not stage.joins)]
    implied = {s.axis: (usual or s.usual) if s.usual else NONE for s in stages}
    unnamed = {axis: ChoiceEntry(name, name) for axis, name in implied.items()}
    rows = {
        pipeline.id: PipelineRow(
            unnamed
            | {
                s.axis: pipeline.choices[s.name].entry for s in stages if s.name in pipeline.choices
            },
            pipeline.parts,
        )
        for pipeline in pipelines
    }
    defaults = {
        parameter_axis(choice.name, key): value_text(getattr(type(choice.plugin)(), key))
        for pipeline in pipelines
        for choice in pipeline.choices.values()
        for key, _ in choice.shown
    }
    columns = {s.axis: StageColumn(labels[s.axis], s.part) for s in stages if s.part}
    return PipelineTable(columns, rows, defaults)


def _serves(held: type[Value], takes: type[Value]) -> bool:
    """Components are made from expression wherever a plug-in takes them."""
    return held is takes or (held is Expression and takes is Components)
