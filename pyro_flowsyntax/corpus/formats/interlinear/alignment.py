"""Matching a line of glosses with the words of the line of text above it."""

import re
import unicodedata
from collections.abc import Callable

from ...punctuation import is_punctuation
from .utterances import group_morphemes

Cells = list[list[str]]  # for each word, the items that belong to it


def cells_under(text: str, line: str) -> Cells | None:
    """Return the items of `line` that belong to each word of `text`, or None if nothing shows it.

    >>> cells_under("Juma kitabu   kiko", "     ki- tabu is here")
    [[], ['ki-', 'tabu'], ['is', 'here']]
    >>> cells_under("kitabu , kiko", "ki- tabu kiko")
    [['ki-', 'tabu'], [], ['kiko']]
    """
    words, items = text.split(), line.split()
    if len(words) == 1:
        return [items]

    # Toolbox lines up its columns by bytes, and people by what they see.
    by_column = [_cells_by_column(text, line, width) for width in (_bytes_in, _letters_in, len)]
    fitting = [cells for cells in by_column if cells is not None]
    best = max(fitting, key=lambda cells: sum(map(bool, cells)), default=None)
    if best is not None:
        has_no_gap = all(
            cell or is_punctuation(word) for cell, word in zip(best, words, strict=True)
        )
        if "  " in line or (has_no_gap and "  " in text):
            return best

    groups = [[items[index] for index in group] for group in group_morphemes(items)]
    if len(groups) == len(words):
        return groups
    if len(groups) == len([word for word in words if not is_punctuation(word)]):
        return [[] if is_punctuation(word) else groups.pop(0) for word in words]
    return None


def _cells_by_column(text: str, line: str, width: Callable[[str], int]) -> Cells | None:
    """Return the items under each word, unless the first under some word is out of line."""
    word_at, item_at = _columns(text, width), _columns(line, width)
    cells: Cells = []
    for column in sorted(word_at.keys() | item_at.keys()):
        if column in word_at:
            cells.append([])
        if column in item_at:
            if not cells[-1] and column not in word_at:
                return None
            cells[-1].append(item_at[column])
    return cells


def _columns(line: str, width: Callable[[str], int]) -> dict[int, str]:
    """Return the items of a line by the column in which they start."""
    items = {}
    column = 0
    for piece in re.findall(r"\S+|\s+", line):
        if not piece.isspace():
            items[column] = piece
        column += width(piece)
    return items


def _bytes_in(text: str) -> int:
    return len(text.encode())


def _letters_in(text: str) -> int:
    return len([character for character in text if not unicodedata.combining(character)])
