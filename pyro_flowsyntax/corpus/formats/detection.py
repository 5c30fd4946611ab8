"""Telling the formats apart that have no signature: tables, tagged words and plain text."""

import re

import regex

from ...errors import InputError
from .cells import column_of, sample_rows
from .column_kinds import FULL_STOP, Kind
from .dialects import find_dialect
from .json_records import is_json
from .plain import is_prose
from .records import holds_texts
from .source import Source
from .table_sample import TableSample, inspect_table
from .tagged import is_tagged
from .voting import fraction, most, nearly_all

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
    table = inspect_table(sample_rows(source, dialect), dialect.separator)
    if dialect.separator != " ":
        if not holds_texts(table):
            return "columns"
        # Otherwise these may be lines of text with a stray tab.
        if dialect.quoted or table.heading or nearly_all(len(row) > 1 for row in table.data):
            return "records"
    elif is_tagged(lines):
        return "tagged"
    elif _is_space_separated_table(table):
        return "columns"

    if is_prose(lines):
        return "prose"
    if 1 < len(table.blocks) <= len(table.data) / 2:  # as if each block were a sentence
        if all(len(row) == 1 for row in table.data):
            return "columns"
        if dialect.separator == " " and nearly_all(len(row) == 2 for row in table.data):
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


def _is_space_separated_table(table: TableSample) -> bool:
    """Return whether lines that were split at spaces are a table's rows, and not sentences."""
    rows, kinds = table.data, table.kinds
    if len(kinds) < 2 or fraction(len(row) == len(kinds) for row in rows) < 0.6:
        return False
    # Sentences are often equally long by chance, so the cells must show something too.
    if len(rows) == 1:
        return kinds[0] is Kind.IDS and "_" in rows[0]
    if kinds[0] is Kind.IDS:  # The numbers of sentences, unlike those of words, never start again.
        return len(kinds) <= 4 or "_" in rows[0] or column_of(rows, 0).count("1") > 1
    has_annotation = Kind.WORDS in kinds and bool({Kind.TAGS, Kind.HEADS} & {kinds[1], kinds[-1]})
    return has_annotation or most(FULL_STOP.fullmatch(block[-1][0]) for block in table.blocks)
