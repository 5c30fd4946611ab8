"""Finding where sentences end in a table: at blank rows, or by what a column holds."""

from collections.abc import Iterable, Iterator

import regex

from ...errors import InputError
from .cells import NumberedRow, starts_with_hash, whole_number
from .column_kinds import FULL_STOP
from .layouts import Layout
from .table_sample import DOCUMENT_START

# What may follow a full stop and still belong to its sentence.
_CLOSING_TOKEN = regex.compile(r"""[\p{Sentence_Terminal}\p{Pe}\p{Pf}]+|''|-R[RSC]B-""")


def with_sentence_breaks(
    rows: Iterable[NumberedRow], layout: Layout, file_name: str
) -> Iterator[NumberedRow]:
    """Yield the rows below the heading, with a row of no cells wherever a sentence ends."""
    rows = _with_blank_rows_emptied(rows, layout, file_name)
    if "SENTENCE" in layout.columns:
        return _break_at_new_value(rows, layout.columns.index("SENTENCE"))
    if layout.lacks_blank_lines and "ID" in layout.columns:
        return _break_at_first_id(rows, layout.columns.index("ID"))
    if layout.lacks_blank_lines and "HEAD" not in layout.columns:
        return _break_after_full_stop(rows, layout.columns.index("FORM"))
    return rows


def _with_blank_rows_emptied(
    rows: Iterable[NumberedRow], layout: Layout, file_name: str
) -> Iterator[NumberedRow]:
    """Yield the rows below the heading, with no cells for each row that only parts sentences."""
    has_unread_columns = "_" in layout.columns
    longest_blank_row = max(layout.row_length, len(layout.columns)) + 1
    for number, cells in rows:
        if number <= layout.heading_line:
            continue
        is_blank = not any(cells)
        if is_blank and layout.separator == "," and len(cells) > longest_blank_row:
            raise InputError(f'{file_name}:{number}: a cell that is a comma needs quotes: ","')
        parts_sentences = (
            is_blank
            or cells == layout.heading
            or DOCUMENT_START in cells
            or (has_unread_columns and _fills_only_unread_columns(cells, layout.columns))
        )
        yield number, [] if parts_sentences else cells


def _fills_only_unread_columns(cells: list[str], columns: tuple[str, ...]) -> bool:
    """Return whether the row is blank but for columns that are not read, such as a row number."""
    if len(cells) != len(columns) or starts_with_hash(cells):
        return False
    return not any(cell for cell, column in zip(cells, columns, strict=True) if column != "_")


def _cell_at(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _break_at_new_value(rows: Iterable[NumberedRow], index: int) -> Iterator[NumberedRow]:
    """Start a sentence wherever the column that names the sentence changes."""
    current_name = ""
    for number, cells in rows:
        name = _cell_at(cells, index)
        if name and name != current_name:
            current_name = name
            yield number, []
        yield number, cells


def _break_at_first_id(rows: Iterable[NumberedRow], index: int) -> Iterator[NumberedRow]:
    """Start a sentence at each word 1, or at the multiword token that holds it."""
    previous_id = ""
    for number, cells in rows:
        row_id = _cell_at(cells, index)
        if row_id:
            is_first = whole_number(row_id.partition("-")[0]) == "1"
            if is_first and not previous_id.startswith("1-"):
                yield number, []
            previous_id = row_id
        yield number, cells


def _break_after_full_stop(rows: Iterable[NumberedRow], index: int) -> Iterator[NumberedRow]:
    """End a sentence after each full stop, and after any quotes and brackets that close there."""
    after_full_stop = False
    for number, cells in rows:
        word = _cell_at(cells, index)
        if word:
            if after_full_stop and not _CLOSING_TOKEN.fullmatch(word):
                after_full_stop = False
                yield number, []
            if FULL_STOP.fullmatch(word):
                after_full_stop = True
        yield number, cells
