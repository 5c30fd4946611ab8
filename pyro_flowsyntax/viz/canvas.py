"""The matplotlib chores that the plots share."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

_ROOMY = 25  # rows or columns, beyond which a heat map has small cells


def new_axes(width: float, height: float, columns: int = 1) -> Any:
    # Imported late, so that callers who bring their own axes never start a window system.
    from matplotlib import pyplot

    size = min(width, 100), min(height, 100)
    return pyplot.subplots(1, columns, figsize=size, layout="constrained")[1]


def as_typed(labels: Iterable[str]) -> dict[str, Any]:
    """Text properties that show the labels literally, in fonts that have their letters."""
    letters = frozenset(ord(letter) for label in labels for letter in label if not letter.isascii())
    family = [*rcParams["font.family"], *_fallbacks(letters)]
    return {"parse_math": False, "usetex": False, "family": family}


def _fallbacks(letters: frozenset[int]) -> list[str]:
    missing = letters - _letters_of(font_manager.findfont(font_manager.FontProperties()))
    names = []
    for font in font_manager.fontManager.ttflist:
        if not missing:
            break
        # Matplotlib's Last Resort font claims every letter, and draws boxes.
        plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if plain and (found := missing & _letters_of(font.fname)):
            names.append(font.name)
            missing -= found
    return names


@cache
def _letters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts can outlive their files.
        return frozenset()


def class_colours(count: int) -> np.ndarray:
    """RGBA [count, 4]. They repeat after 60."""
    names = ["tab10"] if count <= 10 else ["tab20", "tab20b", "tab20c"]
    colours = np.concatenate([colormaps[name](range(colormaps[name].N)) for name in names])
    return colours[np.arange(count) % len(colours)]


def heat_map_size(rows: Sequence[str], columns: Sequence[str]) -> tuple[float, float]:
    """A figure's width and height in inches, with room for every label."""
    width, height = (len(own) * (0.28 if len(own) <= _ROOMY else 0.125) for own in (columns, rows))
    left, below = (0.06 * min(max(map(len, own)), 20) for own in (rows, columns))
    return 1.8 + left + max(width, 2.4), 1.1 + below + max(height, 2)


def heat_map(
    ax: Axes | None,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    scale: str,
    top: float = 1,
) -> Axes:
    """Draws `values` from 0 to `top`, on a square-root scale so that small ones show."""
    ax = ax or new_axes(*heat_map_size(rows, columns))
    norm = PowerNorm(0.5, vmin=0, vmax=top)
    image = ax.imshow(values, cmap="Blues", norm=norm, aspect="auto", interpolation="none")
    ax.figure.colorbar(image, ax=ax, label=scale, aspect=30, pad=0.015)
    style = as_typed([*rows, *columns])
    down, across = (9 if count <= _ROOMY else 7 for count in values.shape)
    turned: dict[str, Any] = {}
    if max(map(len, columns)) > 2 or across < 9:
        turned = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    ax.set_xticks(range(len(columns)), columns, size=across, **style, **turned)
    ax.set_yticks(range(len(rows)), rows, size=down, **style)
    ax.tick_params(length=0)
    ax.grid(False)
    return ax
