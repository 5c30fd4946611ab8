"""Drawing an analysed sentence as HTML that needs no style sheet and suits light and dark pages.

Each word is a column: its slice of the arcs, then its relation, the word, its tag and its class.
Only the browser knows how wide a word is in its font, so the browser sizes the columns, and each
slice stretches to the edges of its own. A long sentence wraps like text, with its arcs.
"""

from html import escape

from ..sentence import Sentence
from .layout import Arc, LabelledWord, has_tree, labelled_words, runs_leftwards, stack_arcs

# The rule shows where a wrapped sentence ends.
_SENTENCE_STYLE = (
    "display:flex;flex-wrap:wrap;align-items:baseline;row-gap:.6em;padding:.8em 0;"
    "border-bottom:1px solid #8884;text-align:center;line-height:1.4;overflow-wrap:anywhere;"
    "break-inside:avoid"
)
# A share of the page's own text colour keeps these legible on both white and black.
_TAG_STYLE = "font-size:.85em;color:color-mix(in srgb,#1f86e0 70%,currentColor)"
_RELATION_STYLE = "font-size:.85em;color:color-mix(in srgb,#e0681f 70%,currentColor)"
_CLASS_STYLE = "font-size:.8em;opacity:.7"

# Sizes in pixels.
_LEVEL_HEIGHT = 11  # between stacked arcs
_ARROW_ROOM = 6  # under the lowest level
_CORNER_RADIUS = 7
_HEAD_OFFSET = 6  # An arc leaves its head this far from the centre, where the head's arrow is.
_BEYOND_EDGE = 2000  # A line this long is cut off at the edge of its column.
_ARROWHEAD = '<polygon points="0,0 -3,-7 3,-7" fill="currentColor" stroke="none"/>'


def to_html(sentence: Sentence, show_heads: bool, show_upos: bool, show_relations: bool) -> str:
    """Return HTML that shows the words and their tags, and the tree if it is wanted and whole."""
    draws_tree = show_heads and has_tree(sentence)
    words = labelled_words(sentence, show_upos, show_relations and draws_tree)
    right_to_left = runs_leftwards(sentence)
    slices = _slices_of_arcs(sentence, right_to_left) if draws_tree else [""] * len(words)
    has_relations = any(word.relation for word in words)
    columns = [_column(word, arcs, has_relations) for word, arcs in zip(words, slices, strict=True)]
    # The last two classes keep Jupyter's MathJax from reading dollar signs as formulas.
    return (
        '<div class="flowsyntax-sentence tex2jax_ignore mathjax_ignore" '
        f'dir="{"rtl" if right_to_left else "ltr"}" '
        f'style="{_SENTENCE_STYLE}">{"".join(columns)}</div>'
    )


def _column(word: LabelledWord, arcs: str, has_relations: bool) -> str:
    """Return one word's column. Columns are aligned by their first line of text."""
    lines = []
    if has_relations:
        lines.append(_line(word.relation or "\N{NO-BREAK SPACE}", _RELATION_STYLE))
    lines.append(_line(word.word, "line-height:1.7"))
    if word.tag:
        lines.append(_line(word.tag, _TAG_STYLE))
    if word.word_class:
        lines.append(_line(word.word_class, _CLASS_STYLE))
    text = f'<div style="padding:0 .4em">{"".join(lines)}</div>'
    return f'<div style="min-width:2.2em;break-inside:avoid">{arcs}{text}</div>'


def _line(text: str, style: str) -> str:
    return f'<div dir="auto" style="{style}">{escape(text)}</div>'


def _slices_of_arcs(sentence: Sentence, right_to_left: bool) -> list[str]:
    """Return, for each word, an SVG picture of the parts of the arcs that lie above it."""
    arcs = stack_arcs(sentence)
    slices = []
    for word, head in enumerate(sentence.heads):
        above = [
            arc
            for arc in arcs
            if min(arc.head, arc.dependent) <= word <= max(arc.head, arc.dependent)
        ]
        paths = [_path_above(word, arc, right_to_left) for arc in above]
        highest_level = max((arc.level for arc in above), default=0)
        if head == 0:
            highest_level += 1
            paths.append(f"M0 0V{-_height_of(highest_level)}")
        slices.append(_picture(paths, _height_of(highest_level) + 1))
    return slices


def _path_above(word: int, arc: Arc, right_to_left: bool) -> str:
    """Return the SVG path of an arc's part above one word. The point (0, 0) is the arrow's tip."""
    y = -_height_of(arc.level)
    if word not in (arc.head, arc.dependent):
        return f"M{-_BEYOND_EDGE} {y}H{_BEYOND_EDGE}"

    other_end = arc.dependent if word == arc.head else arc.head
    sign = 1 if other_end > word else -1  # along the x axis, towards the other end
    if right_to_left:
        sign = -sign
    x = sign * _HEAD_OFFSET if word == arc.head else 0
    radius = _CORNER_RADIUS
    return f"M{x} 0V{y + radius}q0 {-radius} {sign * radius} {-radius}H{sign * _BEYOND_EDGE}"


def _height_of(level: int) -> int:
    return _ARROW_ROOM + _LEVEL_HEIGHT * level


def _picture(paths: list[str], height: int) -> str:
    """Return an SVG that is as wide as the text under it, with (0, 0) at its bottom centre."""
    lines = "".join(f'<path d="{path}"/>' for path in paths)
    return (
        f'<svg style="display:block;width:0;min-width:100%;height:{height}px" '
        'fill="none" stroke="currentColor" opacity=".75">'
        # Half a pixel puts each horizontal line on one row of the screen.
        f'<svg x="50%" y="{height - 0.5}" style="overflow:visible">{lines}{_ARROWHEAD}</svg></svg>'
    )
