"""Drawing an analysed sentence as text for a terminal."""

import re
import shutil

from rich.cells import cell_len

from ..sentence import Sentence
from .layout import LabelledWord, has_tree, labelled_words, stack_arcs

# Each cell of a drawing is a set of these bits: the sides through which a line leaves it.
_UP = 1
_DOWN = 2
_LEFT = 4
_RIGHT = 8
_BOX_CHARACTERS = " │││─┘┐┤─└┌├─┴┬┼"  # indexed by those bits
_COLUMNS_PER_LEVEL = 3

# A table for `str.translate`, for terminals that cannot show the box characters.
TO_ASCII = str.maketrans(dict.fromkeys(_BOX_CHARACTERS[1:], "+") | {"│": "|", "─": "-"})

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def to_text(sentence: Sentence, show_heads: bool, show_upos: bool, show_relations: bool) -> str:
    """Return text that shows the words and their tags, and the tree if it is wanted and whole."""
    words = [
        LabelledWord(*map(_escape, word))
        for word in labelled_words(sentence, show_upos, show_relations)
    ]
    if show_heads and has_tree(sentence):
        return _draw_tree(sentence, words)
    return _draw_tags(words)


def _escape(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL_CHARACTER.sub(lambda control: repr(control[0])[1:-1], text)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _draw_tags(words: list[LabelledWord]) -> str:
    """Return the words with their tags and then their classes under them, wrapped to fit."""
    terminal_width = shutil.get_terminal_size().columns
    has_classes = any(word.word_class for word in words)
    line_count = 3 if has_classes else 2
    finished_lines = []
    lines = [""] * line_count
    for word in words:
        cells = [word.word, word.tag, word.word_class][:line_count]
        width = max(map(cell_len, cells))
        if lines[0] and cell_len(lines[0]) + width > terminal_width:
            finished_lines += lines
            lines = [""] * line_count
        lines = [line + _pad(cell, width + 1) for line, cell in zip(lines, cells, strict=True)]
    return "\n".join(line.rstrip() for line in finished_lines + lines)


def _draw_tree(sentence: Sentence, words: list[LabelledWord]) -> str:
    """Return one line for each word: its arcs, its relation, its tag, its class, and the word.

    The word comes last because terminals disagree on the width of many scripts.
    """
    relations = [word.relation for word in words]
    tags = [word.tag for word in words]
    word_classes = [word.word_class for word in words]
    columns = [_align(labels) for labels in (relations, tags, word_classes) if any(labels)]
    columns.append([word.word for word in words])
    return "\n".join(
        f"{arcs} {'  '.join(cells)}"
        for arcs, *cells in zip(_draw_arcs(sentence), *columns, strict=True)
    )


def _align(labels: list[str]) -> list[str]:
    """Return the labels, padded to one width."""
    width = max(map(cell_len, labels))
    return [_pad(label, width) for label in labels]


def _draw_arcs(sentence: Sentence) -> list[str]:
    """Return the picture of the arcs, as one string for each word. Higher arcs lie further left."""
    arcs = stack_arcs(sentence, over_phrases=True)
    highest_level = max((arc.level for arc in arcs), default=0)
    width = _COLUMNS_PER_LEVEL * (highest_level + 1)

    cells = [[0] * width for _ in sentence]
    incoming_column = [0] * len(sentence)  # of each word's arc from its head; the root's is 0
    outgoing_column = [width] * len(sentence)  # of its leftmost arc to a dependent
    for head, dependent, level in arcs:
        column = width - _COLUMNS_PER_LEVEL * level
        incoming_column[dependent] = column
        outgoing_column[head] = min(outgoing_column[head], column)
        for row in range(min(head, dependent), max(head, dependent)):
            cells[row][column] |= _DOWN
            cells[row + 1][column] |= _UP

    lines = []
    for row_cells, incoming, outgoing in zip(cells, incoming_column, outgoing_column, strict=True):
        leftmost = min(incoming, outgoing)
        row_cells[leftmost] |= _RIGHT
        for column in range(leftmost + 1, width):
            row_cells[column] |= _LEFT | _RIGHT
        characters = [_BOX_CHARACTERS[cell] for cell in row_cells]
        # The arrow points at the word's outgoing arcs, which keeps heads apart from dependents.
        arrow_column = outgoing - 1 if incoming < outgoing else incoming + 1
        characters[arrow_column] = ">"
        lines.append("".join(characters))
    return lines
