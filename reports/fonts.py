"""A small copy of the font, for the report's many figures.

Each PDF file embeds a part of its fonts. Cutting that from all of DejaVu Sans takes longer than
drawing most figures does.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.font_manager import FontEntry, fontManager

from ..core.files import replacing
from ..core.host import cache_folder

_WHOLE, _SMALL = "DejaVu Sans", "scsteady Sans"
_FILES = {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}
_CHARACTERS = (*range(0x20, 0x7F), *map(ord, "×−–…·≥≤±’"))


@cache
def quick_fonts() -> dict[Any, Any]:
    """Settings for matplotlib. A character that the copy lacks comes from the whole font."""
    with suppress(OSError):  # the cache is full
        fontManager.ttflist += [
            FontEntry(str(_copy_of(name)), name=_SMALL, weight=weight, size="scalable")
            for weight, name in _FILES.items()
        ]
        return {"font.family": [_SMALL, _WHOLE], "text.hinting": "no_hinting"}
    return {}


def _copy_of(name: str) -> Path:
    path = cache_folder() / f"fonts {matplotlib.__version__}" / name
    if not path.exists():
        from fontTools import subset

        options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True)
        options.name_IDs = ["*"]  # with its copyright and licence
        options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=_CHARACTERS)
        whole = Path(matplotlib.get_data_path(), "fonts", "ttf", name)
        with subset.load_font(whole, options) as font, replacing(path) as temporary:
            cutter.subset(font)
            font.save(temporary)
    return path
