"""Telling the formats apart that have no signature: tables, tagged words and plain text."""

import itertools
import re

import regex

from ...errors import InputError
from .cells import Table, column_of, sample_rows
from .columns import FULL_STOP, is_numbered, word_rows_of
from .dialects import find_dialect
from .headings import find_heading
from .json_records import is_json
from .plain import is_prose
from .records import holds_texts
from .source import Source
from .tagged import is_tagged
from .voting import commonest, most, nearly_all

_FIRST_CONLL_ROW = re.compile(r"1(\t[^\t]+){9}")
_BRACKET_LABEL = regex.compile(r"\([^\s()]++(?=[\s(])")
_LABEL_OR_WORD = regex.compile(r"[^\s()]+")
_NESTED_BRACKETS = regex.compile(r"\([^\s()]*+\s*+\([^\s()]")


def detect_format(source: Source) -> str:
    """Return the one of FORMATS that fits the file's first lines.

    A file that mostly looks like a table is taken for one, so that its faulty rows are reported.

    Raises:
        InputError: If the file could be read in two ways.
    """
    if is_json(source):
        return "records"
    lines = [line.strip() for line in source.sample_texts]
    if _is_bracketed(lines):
        return "mrg"

    dialect = find_dialect(source)
    rows = [cells for _, cells in sample_rows(source, dialect)]
    word_rows = word_rows_of(rows)
    if dialect.separator != " ":
        if not holds_texts(word_rows):
            _refuse_tags_before_words(word_rows, source.name)
            return "columns"
        # Otherwise these may be lines of text with a stray tab.
        if dialect.quoted or nearly_all(len(row) > 1 for row in word_rows):
            return "records"
    elif is_tagged(lines):
        return "tagged"
    elif _is_space_separated_table(word_rows, rows):
        _refuse_tags_before_words(word_rows, source.name)
        return "columns"

    if is_prose(lines):
        return "prose"
    if 1 < len(_last_rows_of_blocks(rows)) <= len(word_rows) / 2:  # as if each were a sentence
        if all(len(row) == 1 for row in word_rows):
            return "columns"
        if dialect.separator == " " and nearly_all(len(row) == 2 for row in word_rows):
            raise InputError(
                f"{source.name} could be words with tags or two-word sentences; "
                'give `format="columns"` or `format="text"`'
            )
    return "text"


def is_conll(source: Source) -> bool:
    """Return whether the file has a first word in CoNLL's ten columns."""
    return any(map(_FIRST_CONLL_ROW.fullmatch, source.sample_texts))


def _is_bracketed(lines: list[str]) -> bool:
    """Return whether the lines are trees, in which a label precedes every word."""
    text = " ".join(line for line in lines if not line.startswith(("#", "*x*")))
    labels = len(_BRACKET_LABEL.findall(text))
    labels_and_words = len(_LABEL_OR_WORD.findall(text))
    return labels > 0.4 * labels_and_words and bool(_NESTED_BRACKETS.search(text))


def _last_rows_of_blocks(rows: Table) -> Table:
    return [row for row, below in itertools.pairwise([*rows, []]) if any(row) and not any(below)]


def _is_space_separated_table(word_rows: Table, all_rows: Table) -> bool:
    """Return whether lines that were split at spaces are a table's rows, and not sentences.

    Args:
        word_rows: The rows that are neither blank nor comments.
        all_rows: Every row of the sample.
    """
    width = commonest(map(len, word_rows), default=0)
    full_rows = [row for row in word_rows if len(row) == width]
    if width < 2 or len(full_rows) < 0.6 * len(word_rows):
        return False
    if is_numbered(word_rows) and (most("_" in row for row in full_rows) or full_rows[1:]):
        # The numbers of sentences, unlike those of words, never start again.
        return width <= 4 or "_" in full_rows[0] or column_of(word_rows, 0).count("1") > 1
    if len(full_rows) < 2:
        return False

    # Sentences are often equally long by chance, so the cells must show something too.
    blocks_end_in_stops = most(
        FULL_STOP.fullmatch(row[0]) for row in _last_rows_of_blocks(all_rows)
    )
    last_cells = column_of(full_rows, width - 1)
    ends_in_heads = "0" in last_cells and all(map(str.isdecimal, last_cells))
    has_capital_tags = any(_are_capitals(full_rows, index) for index in (1, width - 1))
    words_are_capitals = _are_capitals(full_rows, 0)
    return blocks_end_in_stops or ends_in_heads or (has_capital_tags and not words_are_capitals)


def _are_capitals(rows: Table, index: int) -> bool:
    cells = column_of(rows, index)
    return most(map(str.isupper, cells)) and nearly_all(not cell.islower() for cell in cells)


def _refuse_tags_before_words(rows: Table, name: str) -> None:
    pairs = [(row[0], row[1]) for row in rows if len(row) > 1 and row[1]]
    seems_swapped = most(first.isupper() and not second.isupper() for first, second in pairs)
    if seems_swapped and find_heading(rows) is None:
        raise InputError(
            f'{name} seems to have tags before words; give `columns="XPOS,FORM"` if so, '
            'and otherwise `columns="FORM,XPOS"`'
        )
