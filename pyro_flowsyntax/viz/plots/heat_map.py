"""A table of numbers as a grid of colours, with a label on every row and column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from .canvas import POINTS_PER_INCH, new_axes
from .fonts import literal_text_style, text_width

_MAX_LARGE_CELLS = 25  # A side with more cells than this has small cells.
_FONT_SIZE = 9  # points
_MAX_LABEL_INCHES = 3
_UPRIGHT: dict[str, Any] = {}
_ROTATED: dict[str, Any] = {
    "rotation": 90,
    "rotation_mode": "anchor",
    "ha": "right",
    "va": "center",
}


def draw_heat_map(
    ax: Axes | None,
    values: np.ndarray,
    *,
    rows: Sequence[str],
    columns: Sequence[str],
    legend: str,
    maximum: float = 1,
) -> Axes:
    """Draw a table, on a square-root colour scale so that small values show.

    Args:
        ax: The axes to draw on, or None for a new figure of a suitable size.
        values: The table, [rows, columns].
        rows: The label of each row.
        columns: The label of each column.
        legend: What the values are, to write beside the colour bar.
        maximum: The value that gets the darkest colour. The lightest is for 0.

    Returns:
        The axes.
    """
    if ax is None:
        ax = new_axes(*heat_map_size(rows, columns))
    colour_scale = PowerNorm(0.5, vmin=0, vmax=maximum)
    image = ax.imshow(values, cmap="Blues", norm=colour_scale, aspect="auto", interpolation="none")
    ax.figure.colorbar(image, ax=ax, label=legend, aspect=30, pad=0.015)

    style = literal_text_style([*rows, *columns])
    labels_would_collide = _longest(columns) > 2 or _is_crowded(columns)
    direction = _ROTATED if labels_would_collide else _UPRIGHT
    ax.set_xticks(range(len(columns)), columns, size=_FONT_SIZE, **style, **direction)
    ax.set_yticks(range(len(rows)), rows, size=_FONT_SIZE, **style)
    ax.tick_params(length=0)
    ax.grid(False)
    return ax


def heat_map_size(rows: Sequence[str], columns: Sequence[str]) -> tuple[float, float]:
    """Return the width and height in inches of a figure with room for all these labels."""
    # The first terms are for the titles and the colour bar.
    width = 1.1 + _inches_for_labels(rows) + max(_inches_for_cells(columns), 2.4)
    height = 0.7 + _inches_for_labels(columns) + max(_inches_for_cells(rows), 2)
    return width, height


def _is_crowded(labels: Sequence[str]) -> bool:
    return len(labels) > _MAX_LARGE_CELLS


def _longest(labels: Sequence[str]) -> int:
    return max(len(label) for label in labels)


def _inches_for_cells(labels: Sequence[str]) -> float:
    inches_per_cell = 0.15 if _is_crowded(labels) else 0.28
    return len(labels) * inches_per_cell


def _inches_for_labels(labels: Sequence[str]) -> float:
    family = literal_text_style(labels)["family"]
    widest = max(text_width(label, _FONT_SIZE, family) for label in set(labels))
    return min(widest / POINTS_PER_INCH, _MAX_LABEL_INCHES)
