"""The report's small copy of its font."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from scsteady.core.study_folder import StudyFolder
from scsteady.reports import fonts
from scsteady.reports.figures.drawing import Margins, Plot
from scsteady.reports.pictures import save


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(fonts.fontManager, "ttflist", list(fonts.fontManager.ttflist))
    fonts.quick_fonts.cache_clear()
    yield
    fonts.quick_fonts.cache_clear()


def drawn(text, folder):
    def draw(axes):
        axes.text(0, 0.5, text, size=20)
        axes.axis("off")

    plot = Plot(draw, 2, 1, Margins(0, 0, 0, 0), "")
    uri = save([plot], StudyFolder(folder), None).tiles[0].uri
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))


def test_letters_that_the_copy_lacks_are_not_drawn_as_boxes(tmp_path):
    pictures = {drawn(letter, tmp_path).tobytes() for letter in "aβЖé"}
    assert len(pictures) == 4
    assert all(file.stat().st_size < 50_000 for file in tmp_path.rglob("*.ttf"))
    assert len([*tmp_path.rglob("*.ttf")]) == 2


def test_figures_are_drawn_though_the_cache_cannot_be_written(tmp_path):
    (tmp_path / "cache").touch()
    assert drawn("a", tmp_path).min() < 100
    assert not fonts.quick_fonts()
