"""What each column of a table holds: as the user says, or as its cells show."""

import re
from collections.abc import Sequence

from ...errors import InputError
from ..rows import CONLLU_COLUMNS, DEPS, HEAD
from .cells import Table, has_value
from .column_kinds import Kind
from .headings import COLUMNS
from .voting import most

_CONLL_X = (*CONLLU_COLUMNS[:DEPS], "PHEAD", "PDEPREL")
_CONLL_2009 = (
    *("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT"),
    *("HEAD", "PHEAD", "DEPREL", "PDEPREL", "FILLPRED", "PRED"),
)
_SHORTEST_CONLL = 8  # CoNLL-X's last two columns are often left out.

_NUMERIC = (Kind.IDS, Kind.HEADS, Kind.NUMBERS)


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


def guess_columns(kinds: list[Kind], rows: Table, conll: bool) -> list[str]:
    """Return the usual meaning of columns of these kinds, with "" for one that has none.

    Args:
        kinds: The kind of each column.
        rows: The rows that hold words.
        conll: Whether the columns are known to be those of some CoNLL format.
    """
    if len(kinds) > 1 and not any(row[0] for row in rows):  # The table starts in column B.
        return ["", *guess_columns(kinds[1:], [row[1:] for row in rows], conll)]
    has_ids = len(kinds) > 1 and kinds[0] is Kind.IDS
    if conll or (has_ids and len(kinds) >= _SHORTEST_CONLL):
        columns = _conll_columns(kinds)
    elif len(kinds) < _SHORTEST_CONLL:
        columns = _narrow_columns(kinds, rows, has_ids)
    else:
        columns = []
    return [*columns, *[""] * (len(kinds) - len(columns))]


def _conll_columns(kinds: list[Kind]) -> Sequence[str]:
    is_wide = len(kinds) >= _CONLL_2009.index("FILLPRED") and kinds[HEAD] not in _NUMERIC
    if is_wide and kinds[_CONLL_2009.index("HEAD")] in (*_NUMERIC, Kind.BLANK):
        return _CONLL_2009[: len(kinds)]
    if len(kinds) == _SHORTEST_CONLL:
        return CONLLU_COLUMNS[:_SHORTEST_CONLL]
    # CoNLL-U's DEPS holds a head and a relation, as in 2:obj, and never a bare number.
    return _CONLL_X if len(kinds) > DEPS and kinds[DEPS] in _NUMERIC else CONLLU_COLUMNS


def _narrow_columns(kinds: list[Kind], rows: Table, has_ids: bool) -> list[str]:
    """Assume the usual order: an ID, the word, a tag and a lemma either way round, and the tree."""
    columns = ["ID", "FORM"] if has_ids else ["FORM"]
    word_index = len(columns) - 1
    for index, kind in enumerate(kinds[len(columns) :], len(columns)):
        is_last_filled = set(kinds[index + 1 :]) <= {Kind.BLANK}
        is_blank_between = kind is Kind.BLANK and not is_last_filled
        has_tags = "XPOS" in columns
        # Right after the tags, even faulty heads are heads, and so are heads yet to be written.
        may_be_heads = columns[-1] == "XPOS" and kind in (*_NUMERIC, Kind.BLANK)
        is_head = may_be_heads or (kind is Kind.HEADS and columns[-1] != "FORM")
        is_lemma = (has_tags or not is_last_filled) and _are_lemmas(rows, index, word_index)
        if columns[-1] == "HEAD":
            column = "DEPREL"
        elif is_blank_between:
            column = ""
        elif is_head:
            column = "HEAD"
        else:
            column = "LEMMA" if is_lemma else "XPOS"
        columns.append("" if column in columns else column)
    return columns


def _are_lemmas(rows: Table, index: int, word_index: int) -> bool:
    """Return whether most cells of a column start with the same two letters as their words."""
    pairs = [(row[word_index], row[index]) for row in rows if has_value(row, index)]
    return most(word[:2].lower() == cell[:2].lower() for word, cell in pairs if word.isalpha())
