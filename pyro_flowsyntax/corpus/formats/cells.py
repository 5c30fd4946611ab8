"""Splitting a table's lines into cells: at tabs, at spaces, or as a spreadsheet separates them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...errors import InputError
from ..lines import MAX_CHARACTERS, Line
from .source import SAMPLE_CHARACTERS, Source

Table = list[list[str]]
NumberedRow = tuple[int, list[str]]  # a row's line number and its cells

SEPARATOR_NAMES = {"\t": "tabs", " ": "spaces", ";": "semicolons", "|": "bars", ",": "commas"}
_EXCEL_SEPARATOR_HINT = re.compile("sep=.")
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:[.,]0+)?")


def quoted_cell_pattern(separators: str) -> re.Pattern[str]:
    """Return the pattern of a whole cell in quotes, with any quote inside it doubled."""
    return re.compile(rf'(?<![^\n{separators}])"((?:[^"\t]|"")*+)"(?![^\n{separators}])')


QUOTED_BETWEEN_TABS = quoted_cell_pattern("\t")


class Dialect(NamedTuple):
    """How a table's lines are split into cells.

    Attributes:
        separator: The character between cells. A space stands for any number of spaces.
        quoted: Whether cells may be in quotes, as in CSV. None if only a cell that holds a
            quote may be.
    """

    separator: str
    quoted: bool | None


def split_rows(lines: Iterable[Line], dialect: Dialect, file_name: str) -> Iterator[NumberedRow]:
    """Yield each row's line number and its cells, stripped. `file_name` is for error messages."""
    if dialect.quoted:
        return _split_csv_rows(lines, dialect.separator, file_name)
    return ((number, split_line(line, dialect)) for number, line in lines)


def split_line(line: str, dialect: Dialect) -> list[str]:
    """Return the cells of one line, in a dialect that is not known to be quoted."""
    if dialect.separator == " " and "\t" not in line.strip():
        line = line.strip()
        is_comment = line.startswith("#") and " = " in line
        return [line] if is_comment else re.split(" +", line)
    cells = list(map(str.strip, line.split("\t")))
    if dialect.quoted is None and '""' in line:
        return [_unquote(cell) for cell in cells]
    return cells


def sample_rows(source: Source, dialect: Dialect) -> list[NumberedRow]:
    """Return the rows of a file's sample, as `split_rows` splits them.

    The rows stop silently at a fault, since the sample may end inside a quoted cell.
    """
    rows: list[NumberedRow] = []
    lines = ((number, line[:SAMPLE_CHARACTERS]) for number, line in source.sample)
    with suppress(InputError):
        for row in split_rows(lines, dialect, source.name):
            rows.append(row)
    return rows


def column_of(rows: Sequence[list[str]], index: int) -> list[str]:
    """Return the cells of one column, without those that are missing, empty or _."""
    return [row[index] for row in rows if has_value(row, index)]


def has_value(row: list[str], index: int) -> bool:
    """Return whether the row has a cell at `index` that is neither empty nor _."""
    return index < len(row) and row[index] not in ("", "_")


def filled_cells(row: list[str]) -> list[str]:
    """Return the cells of a row that are not empty."""
    return [cell for cell in row if cell]


def trimmed(row: list[str]) -> list[str]:
    """Return the row without the empty cells at its end."""
    end = len(row)
    while end > 0 and not row[end - 1]:
        end -= 1
    return row[:end]


def starts_with_hash(row: list[str]) -> bool:
    """Return whether the row starts with #, as a comment does."""
    return bool(row) and row[0].startswith("#")


def whole_number(cell: str) -> str | None:
    """Return the digits of a whole number, which a spreadsheet may write with decimals, or None.

    >>> whole_number("2.0"), whole_number("2"), whole_number("2.1")
    ('2', '2', None)
    """
    match = _WHOLE_NUMBER.fullmatch(cell)
    return match[1] if match else None


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting of a cell that holds a quote. Leave any other cell alone."""
    match = QUOTED_BETWEEN_TABS.fullmatch(cell)
    if match and '""' in match[1]:
        return match[1].replace('""', '"')
    return cell


def _split_csv_rows(lines: Iterable[Line], separator: str, file_name: str) -> Iterator[NumberedRow]:
    """Yield the rows of a CSV file. A row may span lines, and is numbered by its first."""
    first_line = None  # of the row that is being read
    row_characters = 0

    def csv_lines() -> Iterator[str]:
        nonlocal first_line, row_characters
        for number, line in lines:
            if first_line is None:
                first_line = number
                row_characters = 0
            row_characters += len(line) + 1
            if row_characters > MAX_CHARACTERS + 1:
                raise csv.Error(f"the row is longer than {MAX_CHARACTERS:,} characters")
            if number == 1 and _EXCEL_SEPARATOR_HINT.fullmatch(line):
                yield "\n"
            else:
                yield line.rstrip(" ") + "\n"

    reader = csv.reader(csv_lines(), delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        # The limit belongs to the whole process, so it is raised only while one row is read.
        previous_limit = csv.field_size_limit(MAX_CHARACTERS)
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(
                f"{file_name}:{first_line}: this row's quotes do not pair up ({error}); "
                'a quote inside a cell is written "", and the cell is put in quotes'
            ) from None
        finally:
            csv.field_size_limit(previous_limit)
        if cells is None or first_line is None:
            return
        yield first_line, [cell.strip() for cell in cells]
        first_line = None
