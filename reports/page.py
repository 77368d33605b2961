"""The report: one self-contained page."""

from pathlib import Path

import jinja2
import matplotlib

from ..core.files import write_text
from ..core.study_folder import BENCHMARK, SAMPLES, StudyFolder
from .benchmark_page import benchmark_content
from .drawing import house_style, ink_on
from .glossary import counted
from .samples_page import samples_content
from .study_page import study_content

_CONTENTS = {"study": study_content, SAMPLES: samples_content, BENCHMARK: benchmark_content}


def write_report(folder: StudyFolder) -> None:
    """Draw every figure of a study, a comparison or a benchmark, and write `report.html`."""
    kind = next((kind for kind in (SAMPLES, BENCHMARK) if kind in folder.summary()), "study")
    with house_style(), folder.replacing_all(".pdf"):
        content = _CONTENTS[kind](folder)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shade": _shade, "counted": counted, "thousands": "{:,}".format}
    template = environment.get_template(f"{kind}.jinja")
    write_text(folder.report, template.render(name=folder.path.name, **content))


def _shade(value: float, scale: str = "YlGnBu") -> str:
    """The style of a table cell that is coloured like the heatmaps."""
    colour = matplotlib.colormaps[scale](float(value))
    return f"background:{matplotlib.colors.to_hex(colour)};color:{ink_on(colour)}"
