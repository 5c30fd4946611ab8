"""Finding what separates a table's cells, and whether they are quoted."""

import re
from pathlib import PurePath

from .cells import (
    QUOTED_BETWEEN_TABS,
    Dialect,
    filled_cells,
    quoted_cell_pattern,
    sample_rows,
    starts_with_hash,
)
from .column_kinds import has_several_words, is_running_text
from .headings import has_known_names, is_known_name
from .source import Source
from .voting import commonest, fraction, most

_CSV_SEPARATORS = [",", ";", "|"]
_SNIFFED_LINES = 40
_SNIFFED_CHARACTERS = 5000
_QUOTED_IN_ANY_DIALECT = quoted_cell_pattern("\t,;|")
_SEVERAL_CELLS = re.compile(r"\S[\s,;|]+\S")


def find_dialect(source: Source) -> Dialect:
    """Return the dialect of a file: tabs, or a spreadsheet's separator, or else spaces."""
    # A quoted cell may hold anything, even line breaks, so such cells are hidden.
    text = _QUOTED_IN_ANY_DIALECT.sub("x", "\n".join(source.sample_texts))
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines

    # Lone words do not vote, since they may be the untagged words of a table.
    if fraction("\t" in line for line in lines if _SEVERAL_CELLS.search(line)) >= 0.5:
        return Dialect("\t", _quotes_between_tabs(source))

    is_named_csv = ".csv" in PurePath(source.name.lower()).suffixes
    separators = [s for s in _CSV_SEPARATORS if most(_has_bare(s, line) for line in lines)]
    if separators or is_named_csv:
        dialect = Dialect(_sniff_separator(source, separators or _CSV_SEPARATORS), quoted=True)
        if _is_spreadsheet(source, dialect, is_named_csv, bool(separators)):
            return dialect
    return Dialect(" ", quoted=False)


def _has_bare(separator: str, line: str) -> bool:
    """Return whether the separator occurs with no space after it, other than as in 3,000."""
    return bool(re.search(rf"[{separator}](?! |\d{{3}} )", line))


def _sniff_separator(source: Source, separators: list[str]) -> str:
    import clevercsv

    text = "\n".join(source.sample_texts[:_SNIFFED_LINES])[:_SNIFFED_CHARACTERS]
    dialect = clevercsv.Detector().detect(text, delimiters=separators, method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else separators[0]


def _is_spreadsheet(
    source: Source, dialect: Dialect, is_named_csv: bool, has_bare_separators: bool
) -> bool:
    """Return whether the file is a table in this dialect, and not sentences that have commas."""
    rows = [
        row for _, row in sample_rows(source, dialect) if any(row) and not starts_with_hash(row)
    ]
    width = commonest(map(len, rows), default=0)
    full_rows = [row for row in rows if len(row) == width]
    if width == 0 or len(full_rows) < len(rows) * (0.5 if is_named_csv else 0.7):
        return False
    has_heading = any(_has_names(row) for row in full_rows[:4])
    if width == 1:
        has_quoted_line = any(map(QUOTED_BETWEEN_TABS.fullmatch, source.sample_texts))
        return is_named_csv and len(full_rows) == len(rows) and (has_heading or has_quoted_line)

    starts_with_words = not any(map(has_several_words, full_rows[0]))
    is_numbered = all(row[0].isdecimal() for row in full_rows)
    looks_like_table = len(rows) > 1 and (starts_with_words or is_numbered)
    return has_heading or looks_like_table or (is_named_csv and has_bare_separators)


def _has_names(row: list[str]) -> bool:
    return any(map(is_known_name, row)) and not any(map(is_running_text, row))


def _quotes_between_tabs(source: Source) -> bool | None:
    """Return `Dialect.quoted` for a table with tabs, in which a word may itself be a quote."""
    text = "\n".join(source.sample_texts)
    # The last cell is left out, since the sample may end inside it.
    if '"' in QUOTED_BETWEEN_TABS.sub("", text).rpartition("\t")[0]:
        return False  # A spreadsheet would have doubled this quote.

    contents = [cell for cell in QUOTED_BETWEEN_TABS.findall(text) if cell.strip('"')]
    quotes_are_common = len(contents) > len(filled_cells(source.sample_texts)) / 2
    if quotes_are_common or any(re.search('[",;\n]', cell) for cell in contents):
        return True

    # A cell """" is one quote if a spreadsheet wrote it, and otherwise four.
    rows = [line.split("\t") for line in source.sample_texts]
    has_padded_blank_row = any(len(row) > 1 and not any(row) for row in rows)
    return None if has_padded_blank_row or has_known_names(rows[0]) else False
