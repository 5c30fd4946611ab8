"""The sections of the report that are plots.

Each is an empty string if its plot does not suit the model or the corpus.
"""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial

from matplotlib import rc_context
from matplotlib.figure import Figure

from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from ...errors import InputError
from ..plots.classes import classes
from ..plots.fonts import FONT_WARNINGS
from ..plots.heat_map import heat_map_size
from ..plots.posterior import posterior
from ..plots.spaces import spaces
from ..plots.training import training
from ..plots.transitions import attachment_plots, transitions
from . import markup

_SVG_SETTINGS: dict = {
    "svg.fonttype": "none",  # Real text, not outlines, lets the browser find a font for any script.
    "svg.hashsalt": "flowsyntax",  # The elements' ids are then the same in every run.
    "svg.image_inline": True,
}
_NO_METADATA = {"Creator": None, "Date": None, "Format": None, "Type": None}


def one_posterior(analyser: Tagger | Parser, sentence: Sentence, tagged: Sequence[Sentence]) -> str:
    """Return the section on the posterior of this sentence."""
    answer = "head" if isinstance(analyser, Parser) else "class"
    return _plot_section(
        "Doubts about one sentence",
        f"Each row is a word of the first example. The darker a cell, the more probable the model "
        f"finds that {answer}. A row with several shaded cells shows where it hesitates.",
        [partial(posterior, analyser, sentence, tagged=tagged)],
    )


def confusion_matrix(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], tagged: Sequence[Sentence], caveat: str
) -> str:
    """Return the section that sets the classes of `predicted` against the gold tags."""
    return _plot_section(
        "Classes against the corpus's tags",
        "Each row is one of the corpus's own tags, which are called gold tags. A class that "
        f"matches one tag has a single dark cell in its column.{caveat}",
        [partial(classes, gold, predicted, tagged=tagged)],
    )


def prior_tables(analyser: Tagger | Parser, tagged: Sequence[Sentence]) -> str:
    """Return the section on a tagger's transitions or a parser's attachments."""
    if isinstance(analyser, Tagger):
        return _plot_section(
            "Transitions",
            "Each row is a class. Its dark cells are the classes that most often follow it.",
            [partial(transitions, analyser, tagged=tagged)],
        )
    try:
        plots = attachment_plots(analyser, tagged)  # Side by side, they are too wide for a page.
    except InputError:
        return ""
    return _plot_section(
        "Attachments",
        "Each row is the class of a head. Its dark cells are the likely classes of its dependent. "
        "A plot's title says which dependent, counting outwards from the head. The column “none” "
        "is dark if the head seldom has such a dependent.",
        plots,
    )


def vector_spaces(
    analyser: Tagger | Parser, sentences: Sequence[Sentence], tagged: Sequence[Sentence]
) -> str:
    """Return the section on the observed and the latent vectors."""
    return _plot_section(
        "Map of the words",
        "Each dot is a word, coloured by its class. A line joins each class's label to its most "
        "central word. Words that are used alike lie close together. The first map, the observed "
        "space, has the words as the model receives them. The second, the latent space, has them "
        "after any reshaping that it has learned. The maps are flat views of many dimensions, so "
        "classes that overlap here may still be distinct.",
        [partial(spaces, analyser, sentences, tagged=tagged)],
        inches=(9, 11),
        panels=2,
    )


def learning_curve(analyser: Tagger | Parser) -> str:
    """Return the section on the log-likelihood through training."""
    return _plot_section(
        "Training",
        "The curve shows how well the model fitted its text as training went on, and higher is "
        "better. It does not measure whether the analyses are right. The first stage (start) and "
        "the second (SVI) each have their own scale. A tagger's curve drops where its surplus "
        "classes are merged.",
        [partial(training, analyser)],
    )


def _plot_section(
    title: str,
    note: str,
    plots: Sequence[Callable[..., object]],
    inches: tuple[float, float] = (7, 3.6),
    panels: int = 1,
) -> str:
    """Return a section with plots as inline SVG.

    Args:
        title: The section's heading.
        note: A few sentences that explain the plots.
        plots: Plot functions that lack only their `ax`. Each gets a figure.
        inches: A figure's width and height. A heat map is resized to fit its labels.
        panels: How many axes each plot draws on, one above another.
    """
    figures = []
    with rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        # The browser draws the text, so the limits of matplotlib's fonts do not matter.
        warnings.filterwarnings("ignore", FONT_WARNINGS)
        for plot in plots:
            figure = Figure(inches, layout="constrained")
            try:
                plot(ax=figure.subplots(panels, 1))
            except InputError:
                return ""
            _resize_if_heat_map(figure)
            figures.append(f"<figure>{_to_svg(figure)}</figure>")
    return markup.section(title, note, "\n".join(figures))


def _resize_if_heat_map(figure: Figure) -> None:
    ax = figure.axes[0]
    is_heat_map = bool(ax.images)
    if is_heat_map:
        rows = [label.get_text() for label in ax.get_yticklabels()]
        columns = [label.get_text() for label in ax.get_xticklabels()]
        figure.set_size_inches(heat_map_size(rows, columns))


def _to_svg(figure: Figure) -> str:
    """Return the figure as an <svg> element, without the XML prologue of a file."""
    for ax in figure.axes:
        for dots in ax.collections:
            dots.set_rasterized(True)  # As shapes, they would take a megabyte.
    file = io.StringIO()
    figure.savefig(file, format="svg", dpi=130, metadata=_NO_METADATA)
    text = file.getvalue()
    return text[text.index("<svg") :]
