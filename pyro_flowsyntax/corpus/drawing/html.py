"""Drawing an analysed sentence as HTML that needs no style sheet and suits light and dark pages."""

from html import escape

from rich.cells import cell_len

from ..sentence import Sentence
from .layout import Arc, LabelledWord, has_tree, labelled_words, runs_leftwards, stack_arcs

_TAG_COLOUR = "#2b7fc4"
_RELATION_COLOUR = "#c4622b"
_CLASS_OPACITY = 0.55

# Sizes in pixels.
_LETTER_WIDTH = 8
_LEVEL_HEIGHT = 18  # between stacked arcs, with room for a relation
_RELATION_GAP = 4  # between a relation and the line under it
_CORNER_RADIUS = 8
_HEAD_OFFSET = 6  # An arc leaves its head this far from the centre, where the head's arrow is.
_WORD_BASELINE = 17  # These three are measured down from where the arcs end.
_TAG_BASELINE = 33
_CLASS_BASELINE = 46
_BOTTOM_MARGIN = 5


def to_html(sentence: Sentence, show_heads: bool, show_upos: bool, show_relations: bool) -> str:
    """Return HTML that shows the words and their tags, and the tree if it is wanted and whole."""
    words = labelled_words(sentence, show_upos, show_relations)
    draws_tree = show_heads and has_tree(sentence)
    body = _draw_tree(sentence, words) if draws_tree else _draw_tags(words)
    # The classes keep Jupyter's MathJax from reading dollar signs as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" dir="{_direction(sentence)}" '
        'style="margin:.9em 0;overflow-x:auto">'
        f"{body}</div>"
    )


def _direction(sentence: Sentence) -> str:
    return "rtl" if runs_leftwards(sentence) else "ltr"


def _draw_tags(words: list[LabelledWord]) -> str:
    """Return the words with their tags and any classes under them, wrapped to the page."""
    columns = []
    for word in words:
        rows = (
            f"<div>{escape(word.word)}</div>"
            f'<small dir="auto" style="color:{_TAG_COLOUR}">{escape(word.tag)}</small>'
        )
        if word.word_class:
            style = f"font-size:.7em;opacity:{_CLASS_OPACITY}"
            rows += f'<div dir="auto" style="{style}">{escape(word.word_class)}</div>'
        columns.append(f'<div style="text-align:center">{rows}</div>')
    return f'<div style="display:flex;flex-wrap:wrap;gap:.3em .7em">{"".join(columns)}</div>'


def _draw_tree(sentence: Sentence, words: list[LabelledWord]) -> str:
    """Return an SVG picture with the arcs and relations above the words, and the tags below."""
    direction = _direction(sentence)
    centres = []
    width = 0
    for word in words:
        column_width = _column_width(word)
        centres.append(width + column_width // 2)
        width += column_width
    if direction == "rtl":
        centres = [width - centre for centre in centres]

    arcs = stack_arcs(sentence)
    highest_level = max((arc.level for arc in arcs), default=0)
    has_relations = any(word.relation for word in words)
    top = _LEVEL_HEIGHT if has_relations else 0  # where the root's line starts, under its label
    bottom = top + _LEVEL_HEIGHT * (highest_level + 1)  # where the arcs end
    has_classes = any(word.word_class for word in words)
    last_baseline = _CLASS_BASELINE if has_classes else _TAG_BASELINE
    height = bottom + last_baseline + _BOTTOM_MARGIN

    roots = [index for index, head in enumerate(sentence.heads) if head == 0]
    root_lines = "".join(f"M{centres[root]} {top}V{bottom}" for root in roots)
    arc_lines = "".join(_arc_path(arc, centres, bottom, direction) for arc in arcs)
    arrowheads = "".join(f"M{x} {bottom + 1}l-3 -7h6z" for x in centres)

    labels = [_word_labels(word, x, bottom) for word, x in zip(words, centres, strict=True)]
    for root in roots:
        labels.append(_relation_label(words[root].relation, centres[root], top))
    for head, dependent, level in arcs:
        middle = (centres[head] + centres[dependent]) // 2
        line_y = bottom - _LEVEL_HEIGHT * level
        labels.append(_relation_label(words[dependent].relation, middle, line_y))
    return (
        f'<svg width="{width}" height="{height}" fill="currentColor" '
        f'direction="{direction}" '
        'font-family="monospace" font-size="13" text-anchor="middle" style="max-width:none">'
        f'<path d="{root_lines}{arc_lines}" fill="none" stroke="currentColor" opacity=".6"/>'
        f'<path d="{arrowheads}"/>{"".join(labels)}</svg>'
    )


def _column_width(word: LabelledWord) -> int:
    """Return the width of a word's column, with a letter's space on either side."""
    # Browsers give many combining marks a width, which `cell_len` does not count.
    letters = max(2, *map(cell_len, word), *map(len, word))
    return _LETTER_WIDTH * (letters + 2)


def _arc_path(arc: Arc, centres: list[int], bottom: int, direction: str) -> str:
    """Return an SVG path that rises from the head, runs across, and falls to the dependent."""
    sign = 1 if arc.dependent > arc.head else -1
    if direction == "rtl":
        sign = -sign
    start = centres[arc.head] + sign * _HEAD_OFFSET
    end = centres[arc.dependent]
    top = bottom - _LEVEL_HEIGHT * arc.level
    radius = _CORNER_RADIUS
    sideways = sign * radius
    rise = f"M{start} {bottom}V{top + radius}q0 {-radius} {sideways} {-radius}"
    across = f"H{end - sideways}"
    fall = f"q{sideways} 0 {sideways} {radius}V{bottom}"
    return rise + across + fall


def _word_labels(word: LabelledWord, x: int, bottom: int) -> str:
    """Return the word, with its tag and any class under it."""
    labels = (
        f'<text x="{x}" y="{bottom + _WORD_BASELINE}">{escape(word.word)}</text>'
        f'<text x="{x}" y="{bottom + _TAG_BASELINE}" fill="{_TAG_COLOUR}" font-size="11" '
        f'direction="ltr">{escape(word.tag)}</text>'
    )
    if word.word_class:
        labels += (
            f'<text x="{x}" y="{bottom + _CLASS_BASELINE}" opacity="{_CLASS_OPACITY}" '
            f'font-size="10" direction="ltr">{escape(word.word_class)}</text>'
        )
    return labels


def _relation_label(relation: str, x: int, line_y: int) -> str:
    """Return a relation that stands on the line at the height `line_y`."""
    if not relation:
        return ""
    return (
        f'<text x="{x}" y="{line_y - _RELATION_GAP}" fill="{_RELATION_COLOUR}" font-size="11" '
        f'direction="ltr">{escape(relation)}</text>'
    )
