"""New figures, their sizes, colours, and the conversion of tensors for matplotlib."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from torch import Tensor

POINTS_PER_INCH = 72
_MAX_INCHES = 100


def new_axes(width: float, height: float, columns: int = 1) -> Any:
    """Open a pyplot figure of this size in inches.

    Returns:
        Its axes, or an array of axes side by side if there are several `columns`.
    """
    # Imported here, so that callers who bring their own axes never start a window system.
    from matplotlib import pyplot

    size = (min(width, _MAX_INCHES), min(height, _MAX_INCHES))
    _, axes = pyplot.subplots(1, columns, figsize=size, layout="constrained")
    return axes


def size_in_points(ax: Axes) -> np.ndarray:
    """Return the width and height that the axes will have once the figure is laid out."""
    figure = ax.figure.figure  # The first may be a subfigure.
    layout = figure.get_layout_engine()
    if layout is not None:
        layout.execute(figure)
    return np.array(ax.bbox.size) * POINTS_PER_INCH / figure.dpi


def class_colours(count: int) -> np.ndarray:
    """Return an RGBA colour for each class, [count, 4]. The colours repeat after 60."""
    if count <= 10:
        palettes = [colormaps["tab10"]]
    else:
        palettes = [colormaps["tab20"], colormaps["tab20b"], colormaps["tab20c"]]
    colours = np.concatenate([palette(range(palette.N)) for palette in palettes])
    return colours[np.arange(count) % len(colours)]


def to_numpy(values: Tensor) -> np.ndarray:
    """Return the tensor as an array of float64, whatever its device."""
    return values.detach().cpu().double().numpy()
