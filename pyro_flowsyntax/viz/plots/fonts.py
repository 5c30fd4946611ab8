"""Drawing the words of a corpus exactly as they are written, in any script."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.textpath import text_to_path

# Matplotlib's warnings that it cannot draw some letter or script.
FONT_WARNINGS = "Glyph .* missing|Matplotlib currently does not support"
_REGULAR_WEIGHT = 400


def literal_text_style(labels: Iterable[str]) -> dict[str, Any]:
    """Return the matplotlib text properties with which to draw these labels.

    They stop a word such as `$x$` from being read as mathematics, and they add installed fonts
    for any characters that the default font lacks.
    """
    characters = set("".join(labels))
    code_points = {ord(character) for character in characters if not character.isascii()}
    families = [*rcParams["font.family"], *_fallback_fonts(code_points)]
    return {"parse_math": False, "usetex": False, "family": families}


def text_width(text: str, size: float, family: list[str]) -> float:
    """Return the width of a text in points, given the `family` from `literal_text_style`."""
    font = font_manager.FontProperties(family=family, size=size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", FONT_WARNINGS)  # Drawing the text gives them again.
        width, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    return width


def _fallback_fonts(code_points: set[int]) -> list[str]:
    """Return the names of installed fonts that have the characters that the default font lacks."""
    default_font = font_manager.findfont(font_manager.FontProperties())
    missing = code_points - _code_points_in(default_font)
    names = []
    for font in font_manager.fontManager.ttflist:
        if not missing:
            break
        is_regular = font.style == "normal" and font.weight == _REGULAR_WEIGHT
        # Matplotlib's Last Resort font claims every character, and draws boxes.
        if not is_regular or "Last Resort" in font.name:
            continue
        supplied = missing & _code_points_in(font.fname)
        if supplied:
            names.append(font.name)
            missing -= supplied
    return names


@cache
def _code_points_in(font_file: str) -> frozenset[int]:
    """Return the characters that a font can draw."""
    try:
        return frozenset(font_manager.get_font(font_file).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts can outlive their files.
        return frozenset()
