"""One dependency tree.

The x axis counts points from the start of the sentence. The y axis counts levels of arcs,
and the words hang below 0.
"""

from itertools import chain

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from ...analysers.analyses import Analyses
from ...corpus import Sentence
from ...corpus.drawing.layout import Arc, LabelledWord, labelled_words, runs_leftwards, stack_arcs
from ...corpus.labels import has_relations
from ...errors import InputError
from .canvas import POINTS_PER_INCH, new_axes, size_in_points
from .checks import check_length
from .fonts import literal_text_style, text_width

# Sizes in points.
_WORD_SIZE = 10
_LABEL_SIZE = 8
_CLASS_SIZE = 7
_MIN_WORD_WIDTH = 14
_GAP_BETWEEN_WORDS = 14
_TAIL_OFFSET = 4.5  # An arc leaves from beside its head's centre, where another arc arrives.
_SMALLEST_SCALE = 0.5  # Text any smaller could not be read.
_RELATION_BACKGROUND = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0}


def arcs(sentence: Sentence | Analyses, *, show_upos: bool = False, ax: Axes | None = None) -> Axes:
    """Plot a sentence's tree, with arrows from heads to dependents and tags under the words.

    The arrows are labelled with their relations, unless these are all root, punct or dep.

    Args:
        sentence: A sentence of up to 200 words that all have heads. Give a parser's result for
            one sentence, such as `trees[:1]`, and UPOS is drawn if the parser predicted it.
        show_upos: Draw UPOS as each word's tag, with its class under it. A lone sentence, such as
            `trees[0]`, needs this, since it does not say whether its UPOS was predicted.
        ax: The axes to draw on. On narrow ones the text shrinks, down to half its size. By default
            a new pyplot figure is opened.

    Returns:
        The axes.

    Raises:
        InputError: If a word has no head, or the sentence is empty or too long.
    """
    if isinstance(sentence, Analyses) and len(sentence) == 1:
        show_upos = show_upos or sentence.show_upos
        sentence = sentence[0]
    if not isinstance(sentence, Sentence) or None in sentence.heads:
        raise InputError("expected one sentence with heads, such as `parser.parse(sentences)[:1]`")
    check_length(sentence)
    show_relations = has_relations([sentence])
    words = labelled_words(sentence, show_upos, show_relations)
    style = literal_text_style(chain.from_iterable(words))
    widths = np.array([_width(word, style["family"]) for word in words])
    centres = widths.cumsum() - widths / 2
    stacked_arcs = stack_arcs(sentence)
    root_level = 1 + max((arc.level for arc in stacked_arcs), default=0)
    if ax is None:
        margins = 1.1 if show_upos or show_relations else 0.8  # inches, for the labels
        ax = new_axes(
            width=0.3 + widths.sum() / POINTS_PER_INCH, height=margins + 0.25 * root_level
        )

    ax.set_axis_off()
    # On axes that are too narrow for the words, smaller text keeps them apart.
    scale = np.clip(size_in_points(ax)[0] / widths.sum(), _SMALLEST_SCALE, 1)
    style.update(ha="center", textcoords="offset points")
    for word, centre in zip(words, centres, strict=True):
        foot = (centre, 0)
        ax.annotate(word.word, foot, (0, -11), size=scale * _WORD_SIZE, **style)
        ax.annotate(word.tag, foot, (0, -24), size=scale * _LABEL_SIZE, color="C0", **style)
        if word.word_class:
            size = scale * _CLASS_SIZE
            ax.annotate(word.word_class, foot, (0, -35), size=size, color="0.55", **style)

    summits = {}  # the highest point of the arrow to each word
    for index, head in enumerate(sentence.heads):
        if head == 0:
            summits[index] = (centres[index], root_level)
            _draw_arrow(ax, Path([summits[index], (centres[index], 0)]))
    for arc in stacked_arcs:
        summits[arc.dependent] = ((centres[arc.head] + centres[arc.dependent]) / 2, arc.level)
        _draw_arrow(ax, _arch(arc, centres))
    if show_relations:
        style.update(color="C1", bbox=_RELATION_BACKGROUND, annotation_clip=False)
        for index, summit in summits.items():
            ax.annotate(words[index].relation, summit, (0, 3), size=scale * _LABEL_SIZE, **style)

    ax.set(xlim=(0, widths.sum()), ylim=(-0.1, root_level))
    ax.xaxis.set_inverted(runs_leftwards(sentence))
    return ax


def _width(word: LabelledWord, family: list[str]) -> float:
    """Return the room that a word and its labels need. Letters differ widely between scripts."""
    labels = word.tag, word.word_class, word.relation
    label_widths = [text_width(label, _LABEL_SIZE, family) for label in labels if label]
    word_width = text_width(word.word, _WORD_SIZE, family)
    return max(word_width, *label_widths, _MIN_WORD_WIDTH) + _GAP_BETWEEN_WORDS


def _arch(arc: Arc, centres: np.ndarray) -> Path:
    """Return two quadratic Bézier curves: up from the head, and down to the dependent."""
    start = centres[arc.head] + _TAIL_OFFSET * np.sign(arc.dependent - arc.head)
    end = centres[arc.dependent]
    middle = (start + end) / 2
    points = [(start, 0), (start, arc.level), (middle, arc.level), (end, arc.level), (end, 0)]
    return Path(points, [Path.MOVETO, Path.CURVE3, Path.CURVE3, Path.CURVE3, Path.CURVE3])


def _draw_arrow(ax: Axes, path: Path) -> None:
    ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=9, color="0.3"))
