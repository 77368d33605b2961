"""The report: one self-contained page."""

from pathlib import Path

import jinja2
import matplotlib

from ..core.files import write_text
from ..core.study_folder import SAMPLES, StudyFolder
from .drawing import house_style, ink_on
from .samples_page import samples_content
from .study_page import study_content


def write_report(folder: StudyFolder) -> None:
    """Draw every figure of a study, or of a comparison of studies, and write `report.html`."""
    compares = SAMPLES in folder.summary()
    with house_style(), folder.replacing_all(".pdf"):
        content = samples_content(folder) if compares else study_content(folder)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shade": _shade, "thousands": "{:,}".format}
    template = environment.get_template("samples.jinja" if compares else "study.jinja")
    write_text(folder.report, template.render(name=folder.path.name, **content))


def _shade(value: float, scale: str = "YlGnBu") -> str:
    """The style of a table cell that is coloured like the heatmaps."""
    colour = matplotlib.colormaps[scale](float(value))
    return f"background:{matplotlib.colors.to_hex(colour)};color:{ink_on(colour)}"
