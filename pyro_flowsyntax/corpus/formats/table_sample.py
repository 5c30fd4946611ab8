"""The start of a table: its heading, its rows of data, and the kind of each column."""

import itertools
from dataclasses import dataclass

from .cells import NumberedRow, Table, column_of, filled_cells, starts_with_hash, trimmed
from .column_kinds import Kind, kind_of
from .headings import columns_named, find_heading
from .voting import commonest, nearly_all

DOCUMENT_START = "-DOCSTART-"  # as in CoNLL-2003


@dataclass(frozen=True)
class TableSample:
    """The first rows of a file, if it is read as a table.

    Attributes:
        separator: The character between cells.
        heading: The cells of the row of column names, if there is one.
        heading_line: The number of the line that ends the heading or a title, or 0.
        blocks: The rows below that line, in the groups that blank rows part.
        data: The rows that are neither comments nor the marks of documents.
        kinds: The kind of each column.
    """

    separator: str
    heading: list[str]
    heading_line: int
    blocks: list[Table]
    data: Table
    kinds: list[Kind]


def inspect_table(sample: list[NumberedRow], separator: str) -> TableSample:
    """Describe the first rows of a table, whose cells were parted by `separator`."""
    rows = [row for _, row in sample]
    if separator == "," and rows and columns_named(rows[0]) == ["FORM"]:
        index: int | None = 0  # a spreadsheet with one column
    else:
        index = find_heading([[] if starts_with_hash(row) else row for row in rows])
    if index is None and separator != " ":
        index = _find_blank_row_under_title(rows)
    heading_line, heading = (0, []) if index is None else sample[index]
    rows = [row for number, row in sample if number > heading_line]

    data = [row for row in rows if any(row) and DOCUMENT_START not in row]
    # Every word may start with #.
    data = [row for row in data if not starts_with_hash(row)] or [r for r in data if any(r[1:])]
    if separator == "\t" and _is_aligned_with_tabs(data):
        data = [filled_cells(row) for row in data]
    blocks = [list(block) for is_filled, block in itertools.groupby(rows, any) if is_filled]
    kinds = [kind_of(column_of(data, index)) for index in range(_count_columns(data, separator))]
    return TableSample(
        separator, heading if any(heading) else [], heading_line, blocks, data, kinds
    )


def _find_blank_row_under_title(rows: Table) -> int | None:
    """Return the index of the blank row under a title, or None if the table has no title.

    A title is a phrase that stands alone in its row, above a table of several columns.
    """
    has_title = False
    for index, row in enumerate(map(trimmed, rows[:10])):
        if not row and has_title:
            return index if any(any(below[1:]) for below in rows[index:]) else None
        if row and (len(row) > 1 or " " not in row[0] or starts_with_hash(row)):
            return None
        has_title = bool(row)
    return None


def _is_aligned_with_tabs(rows: Table) -> bool:
    """Return whether every row has equally many words, lined up with varying runs of tabs."""
    filled_counts = {len(filled_cells(row)) for row in rows}
    widths = {len(trimmed(row)) for row in rows} - {1}
    return len(filled_counts) == 1 and len(widths) > 1 and len(set(map(len, rows))) > 1


def _count_columns(rows: Table, separator: str) -> int:
    widths = [len(trimmed(row)) for row in rows]
    if separator != " ":
        # Lone words do not vote, since they may be the untagged ones.
        widths = [width for width in widths if width > 1]
    # A column that is mostly empty still has its separators in nearly every row.
    padded = [width for width in set(widths) if nearly_all(len(row) >= width for row in rows)]
    return max([commonest(widths, default=1), *padded])
