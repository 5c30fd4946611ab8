"""Reading records from a table, such as a CSV file, that has one record in each row."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...errors import InputError
from .cells import SEPARATOR_NAMES, Dialect, sample_rows, split_rows, trimmed
from .headings import TEXT_FIELDS, find_heading, normalise_name
from .json_records import Record
from .source import Source
from .voting import commonest

_LIST_START = re.compile(r"""\[(?:["'\]]|-?\d+(?:\.0)?[,\]])""")


def csv_records(source: Source, dialect: Dialect) -> Iterator[Record]:
    """Yield a table's rows as records. Fields are named by the heading, or numbered from 1.

    Raises:
        InputError: If a row has too many or too few cells.
    """
    sample = sample_rows(source, dialect)
    rows = [cells for _, cells in sample]
    heading_index = _find_field_names(rows, source.options.field)
    if heading_index is None:
        heading_line = 0
        heading: list[str] = []
        width = commonest((len(row) for row in rows if any(row)), default=1)
        names = [str(position) for position in range(1, width + 1)]
    else:
        heading_line, heading = sample[heading_index]
        width = len(heading)
        names = _unique_names(heading)
    required_cells = len(trimmed(heading)) or width

    for number, cells in split_rows(source.lines, dialect, source.name):
        if number <= heading_line or not any(cells) or cells == heading:
            continue
        if len(trimmed(cells)) > width or len(cells) < required_cells:
            separators = SEPARATOR_NAMES[dialect.separator]
            raise InputError(
                f"{source.name}:{number}: expected {width} cells but found {len(cells)}; "
                f"a text that holds {separators} or line breaks needs quotes"
            )
        yield number, dict(zip(names, map(_parse_cell, cells), strict=False))


def _find_field_names(rows: list[list[str]], field: str | None) -> int | None:
    """Return the index of the row that names the fields, or None. `field` is the user's option."""
    if field and not field.isdecimal():
        for index, row in enumerate(rows[:10]):
            if field in row:
                return index
    heading_index = find_heading(rows)
    if heading_index is not None:
        return heading_index
    is_one_named_column = rows and len(rows[0]) == 1 and normalise_name(rows[0][0]) in TEXT_FIELDS
    return 0 if is_one_named_column else None


def _unique_names(heading: list[str]) -> list[str]:
    """Return the heading with the column's number in place of each empty or repeated name."""
    names = []
    for index, name in enumerate(heading):
        is_usable = name != "" and name not in heading[:index]
        names.append(name if is_usable else str(index + 1))
    return names


def _parse_cell(cell: str) -> Any:
    """Return the list that a cell holds, as pandas saves one, or else the cell."""
    if _LIST_START.match(cell) and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return ast.literal_eval(cell)
    return cell
