"""Labels for points of a scatter plot, placed so that none covers another."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .canvas import size_in_points
from .fonts import literal_text_style, text_width

# Sizes in points.
_FONT_SIZES = 9, 8, 7  # The largest at which all the labels fit is used.
_SLOT_MARGIN = 10  # for a label's frame, and a gap beside it
_COST_OF_HIDING_ALL = 1500**2  # Hiding 1% of the dots is then as bad as a line of 150 points.


def label_points(
    ax: Axes, points: np.ndarray, labels: Sequence[str], colours: np.ndarray, dots: np.ndarray
) -> None:
    """Write each label near its point, with a line to it.

    The axes are divided into a grid of slots, each of which can hold the widest label. Each label
    gets its own slot, so that the lines are short and few dots are hidden.

    Args:
        ax: Axes on which the dots have been drawn.
        points: The points to label, [L, 2], in the coordinates of the data.
        labels: Their labels. If there are too few slots, the last ones are left out.
        colours: The colour of each label's frame, [L, 4].
        dots: The dots that the labels should avoid, [N, 2].
    """
    style = literal_text_style(labels)
    axes_size = size_in_points(ax)
    for font_size in _FONT_SIZES:
        widest = max(text_width(label, font_size, style["family"]) for label in labels)
        slot_size = np.array([widest + _SLOT_MARGIN, 2 * font_size])
        grid_shape = np.maximum(axes_size // slot_size, 1).astype(int)  # columns, rows
        if grid_shape.prod() >= len(labels):
            break

    limits = [(min(ends), max(ends)) for ends in (ax.get_xlim(), ax.get_ylim())]
    dot_counts, edges = np.histogramdd(dots, grid_shape, limits)
    slots = np.array(list(product(*[(side[:-1] + side[1:]) / 2 for side in edges])))  # centres
    points_per_unit = axes_size / np.ptp(limits, axis=1)
    line_costs = cdist(
        points[: len(slots)] * points_per_unit, slots * points_per_unit, "sqeuclidean"
    )  # [labels, slots]
    hiding_costs = _COST_OF_HIDING_ALL * dot_counts.ravel() / len(dots)  # [slots]

    style.update(size=font_size, ha="center", va="center", in_layout=False)
    for label, slot in zip(*linear_sum_assignment(line_costs + hiding_costs), strict=True):
        x, y = slots[slot]
        point_x, point_y = points[label]
        # The line must not change the limits, on which the slots depend.
        ax.plot([point_x, x], [point_y, y], color="0.25", linewidth=0.6, scalex=False, scaley=False)
        frame = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colours[label], "lw": 1.5}
        ax.text(x, y, labels[label], bbox=frame, **style)
