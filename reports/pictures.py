"""Figures as a page embeds them, and as PDF files."""

import base64
import io
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..core.in_place import InPlace
from ..core.study_folder import StudyFolder
from .figures.drawing import Plot, house_style
from .fonts import quick_fonts

_DPI = 150
_CSS_PIXELS_PER_INCH = 108
_PER_ROW = 4
_PAINTING: ContextVar[tuple[Executor, list[Future[list[Tile]]]]] = ContextVar("painting")


@dataclass(frozen=True)
class Tile:
    """An image, with its size on the page in pixels."""

    uri: str
    width: int
    height: int
    description: str


@dataclass(frozen=True)
class Picture:
    """A figure's panels are images of their own, so that a narrow page can stack them."""

    _tiles: Future[list[Tile]]
    pdf: str | None

    @property
    def tiles(self) -> list[Tile]:
        return self._tiles.result()


@contextmanager
def painted_by(painters: Executor) -> Iterator[None]:
    """Within the block, `save` hands its figures to these. All are finished when it ends."""
    pending: list[Future[list[Tile]]] = []
    try:
        with _PAINTING.set((painters, pending)):
            yield
        for future in pending:
            future.result()
    finally:
        wait([future for future in pending if not future.cancel()])


def save(plots: Sequence[Plot], folder: StudyFolder, name: str | None) -> Picture:
    """With a name, also write `figures/name.pdf`."""
    pdf, (painters, pending) = name and f"figures/{name}.pdf", _PAINTING.get((InPlace(), []))
    pending.append(painters.submit(_painted, plots, folder.staged(pdf) if pdf else None))
    return Picture(pending[-1], pdf)


def save_whole(figure: Figure, folder: StudyFolder, name: str, description: str) -> Picture:
    """A figure whose panels share their labels, and so stay together."""
    tiles = InPlace().submit(lambda: [_tile(_rendered(figure), description)])
    _write_pdf(figure, folder.staged(pdf := f"figures/{name}.pdf"))
    return Picture(tiles, pdf)


def _painted(plots: Sequence[Plot], pdf: Path | None) -> list[Tile]:
    boxes, top = [], 0.0
    for row in batched(plots, _PER_ROW, strict=False):
        left = 0.0
        for width, height in (plot.size for plot in row):
            boxes.append((left, top, left + width, top + height))
            left += width
        top += max(plot.size[1] for plot in row)
    with house_style(), rc_context(quick_fonts()):
        figure = Figure((max(box[2] for box in boxes), top))
        for plot, box in zip(plots, boxes, strict=True):
            plot.place(figure, *box[:2])
        if pdf:
            _write_pdf(figure, pdf)
        whole = _rendered(figure)
    crops = (whole.crop((*np.minimum(np.multiply(box, _DPI), whole.size * 2),)) for box in boxes)
    return [_tile(crop, plot.description) for crop, plot in zip(crops, plots, strict=True)]


def _write_pdf(figure: Figure, path: Path) -> None:
    figure.savefig(path, format="pdf", dpi=_DPI, metadata={"CreationDate": None})


def _rendered(figure: Figure) -> Image.Image:
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _tile(image: Image.Image, description: str) -> Tile:
    content = io.BytesIO()
    image.save(content, "webp", quality=88, method=1)
    uri = f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"
    width, height = (round(side * _CSS_PIXELS_PER_INCH / _DPI) for side in image.size)
    return Tile(uri, width, height, description)
