"""The report: one self-contained page."""

import re
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup

from ..core.study_folder import BENCHMARK, SAMPLES, StudyFolder
from .answers import Answers
from .answers_page import opening_picture
from .benchmark_page import benchmark_content
from .drawing import house_style, ink_on
from .glossary import counted
from .samples_page import samples_content
from .study_page import study_content

_CONTENTS = {"study": study_content, SAMPLES: samples_content, BENCHMARK: benchmark_content}


def write_report(folder: StudyFolder) -> None:
    """Draw every figure of a study, a comparison or a benchmark, and write `report.html`."""
    kind = next((kind for kind in (SAMPLES, BENCHMARK) if kind in folder.summary()), "study")
    with house_style(), folder.redrawing():
        content = _CONTENTS[kind](folder)
        folder.write_text(folder.report.name, _render(kind, name=folder.path.name, **content))


def notebook_view(folder: StudyFolder) -> str | None:
    """A study's answers as a piece of HTML, if it has any."""
    if (answers := Answers.of(folder)) is None:
        return None
    with house_style():
        picture = opening_picture(answers, folder, None)
    return _render("notebook", path=folder.path, answers=answers.all(), picture=picture)


def _render(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "shade": _shade,
        "counted": counted,
        "thousands": "{:,}".format,
        "with_ids": _with_ids,
    }
    return environment.get_template(f"{template}.jinja").render(**content)


def _with_ids(sentence: str) -> Markup:
    """A sentence with its pipeline ids set as code."""
    parts = re.split(r"((?:\w+(?:\([^\s()]*\))?/){3}\w+(?:\([^\s()]*\))?)", sentence)
    return Markup().join(
        Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts)
    )


def _shade(value: float, scale: str = "YlGnBu") -> str:
    """The style of a table cell that is coloured like the heatmaps."""
    colour = matplotlib.colormaps[scale](float(value))
    return f"background:{matplotlib.colors.to_hex(colour)};color:{ink_on(colour)}"
