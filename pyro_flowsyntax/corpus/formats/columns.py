"""What each column of a table holds: as the user says, or as its cells show."""

import itertools
import re
from collections.abc import Sequence

import regex

from ...errors import InputError
from ..rows import CONLLU_COLUMNS, DEPS, HEAD
from .cells import Table, column_of, has_value, starts_with_hash, whole_number
from .headings import COLUMNS
from .voting import most, nearly_all

_CONLL_X = (*CONLLU_COLUMNS[:DEPS], "PHEAD", "PDEPREL")
_CONLL_2009 = (
    *("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT"),
    *("HEAD", "PHEAD", "DEPREL", "PDEPREL", "FILLPRED", "PRED"),
)
_CONLL_2009_HEAD = _CONLL_2009.index("HEAD")
_SHORTEST_CONLL = 8  # CoNLL-X's last two columns are often left out.

# The ID of a multiword token (1-2) or of an empty node (1.1).
RANGE_OR_NODE_ID = re.compile(r"(?P<first>[0-9]+)(?P<mark>[-.])(?P<last>[1-9][0-9]*)")
FULL_STOP = regex.compile(r"\p{Sentence_Terminal}+")
DOCUMENT_START = "-DOCSTART-"  # as in CoNLL-2003


def checked_columns(columns: str | Sequence[str]) -> tuple[str, ...]:
    """Check the user's `columns` option, and return its names in upper case.

    >>> checked_columns("form, xpos, _")
    ('FORM', 'XPOS', '_')
    """
    if isinstance(columns, str):
        columns = re.split(r"\s*,\s*|\s+", columns.strip())
    names = tuple(str(name).upper() for name in columns)
    advice = f"choose from {', '.join(COLUMNS)}, and _ for a column to pass over"
    for name in names:
        if name == "_":
            continue
        if name not in COLUMNS:
            raise InputError(f"`columns` cannot take {name!r}; {advice}")
        if names.count(name) > 1:
            raise InputError(f"`columns` cannot take {name!r} twice; {advice}")
    if "FORM" not in names:
        raise InputError("`columns` needs FORM, the column of the words")
    return names


def word_rows_of(rows: Sequence[list[str]]) -> Table:
    """Return the rows that surely hold a word: not blank ones, comments or document marks."""
    return [
        row for row in rows if any(row) and not starts_with_hash(row) and DOCUMENT_START not in row
    ]


def is_numbered(rows: Sequence[list[str]], index: int = 0) -> bool:
    """Return whether a column mostly counts up, starting again from 0 or 1."""
    cells = [row[index] if index < len(row) else "" for row in rows]
    digits = [whole_number(cell[:12]) for cell in cells if not RANGE_OR_NODE_ID.fullmatch(cell)]
    numbers = [None if cell is None else int(cell) for cell in digits]
    return most(
        number == 1 or (above is not None and number == above + 1)
        for above, number in itertools.pairwise([None, *numbers])
    )


def are_heads(cells: list[str]) -> bool:
    """Return whether the cells are numbers, some of them 0, that do not just count or measure."""
    digits = [whole_number(cell[:12]) for cell in cells]
    numbers = [int(cell) for cell in digits if cell is not None]
    if not nearly_all(digits) or not 0 < numbers.count(0) <= max(1, len(numbers) / 2):
        return False
    only_rises = all(above < number or number == 0 for above, number in itertools.pairwise(numbers))
    return not (numbers[0] == 0 and only_rises and len(numbers) > 3)


def guess_columns(rows: Table, width: int, conll: bool) -> list[str]:
    """Return what the cells show of each column, with "" for one that they do not explain.

    Args:
        rows: The rows that hold words.
        width: Their number of columns.
        conll: Whether the columns are known to be those of some CoNLL format.
    """
    first_column_is_empty = rows and width > 1 and not any(row[0] for row in rows)
    if first_column_is_empty:
        return ["", *guess_columns([row[1:] for row in rows], width - 1, conll)]

    has_ids = width > 1 and is_numbered(rows)
    if conll or (has_ids and width >= _SHORTEST_CONLL):
        columns = _conll_columns(rows, width)
        return [*columns, *[""] * (width - len(columns))]
    if width >= _SHORTEST_CONLL:
        return [""] * width
    return _narrow_columns(rows, width, has_ids)


def _narrow_columns(rows: Table, width: int, has_ids: bool) -> list[str]:
    """Assume the usual order: an ID, the word, a tag and a lemma either way round, and the tree."""
    columns = ["ID", "FORM"] if has_ids else ["FORM"]
    word_index = len(columns) - 1
    filled = [index for index in range(width) if column_of(rows, index)]
    for index in range(len(columns), width):
        cells = column_of(rows, index)
        is_last_filled = index >= filled[-1] if filled else True
        has_tags = "XPOS" in columns
        # Right after the tags, even faulty heads are heads, and so are heads yet to be written.
        may_be_heads = most(map(whole_number, cells)) if cells else is_last_filled
        holds_heads = are_heads(cells) or (columns[-1] == "XPOS" and may_be_heads)
        holds_lemmas = (has_tags or not is_last_filled) and _are_lemmas(rows, index, word_index)
        if columns[-1] == "HEAD":
            columns.append("DEPREL")
        elif holds_heads and index > word_index + 1 and "HEAD" not in columns:
            columns.append("HEAD")
        elif holds_lemmas and "LEMMA" not in columns:
            columns.append("LEMMA")
        elif not has_tags and (cells or is_last_filled):
            columns.append("XPOS")
        else:
            columns.append("")
    return columns


def _conll_columns(rows: Table, width: int) -> Sequence[str]:
    is_wide = width >= _CONLL_2009.index("FILLPRED") and not are_heads(column_of(rows, HEAD))
    if is_wide and all(map(whole_number, column_of(rows, _CONLL_2009_HEAD))):
        return _CONLL_2009[:width]
    if width == _SHORTEST_CONLL:
        return CONLLU_COLUMNS[:width]
    # CoNLL-U's DEPS holds a head and a relation, as in 2:obj, and never a bare number.
    return _CONLL_X if most(map(whole_number, column_of(rows, DEPS))) else CONLLU_COLUMNS


def _are_lemmas(rows: Table, index: int, word_index: int) -> bool:
    """Return whether most cells of a column start with the same two letters as their words."""
    pairs = [(row[word_index], row[index]) for row in rows if has_value(row, index)]
    return most(word[:2].lower() == cell[:2].lower() for word, cell in pairs if word.isalpha())
