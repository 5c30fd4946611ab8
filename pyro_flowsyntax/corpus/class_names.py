"""The file that gives names to a model's induced classes: a class, its name, and any notes."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile
from typing import NamedTuple

from ..errors import InputError
from .lines import display_name, read_lines
from .ud_tags import UD_TAGS, intended_ud_tag

# A comma or semicolon separates cells only if it follows a word at once, so a name may be a comma.
_SEPARATOR = re.compile(r"\t|(?<=\S)[,;]")
# Where spaces separate the cells, a note starts with #. A # with nothing after it is a name.
_NOTE_AFTER_SPACE = re.compile(r" +#.+")


class _Row(NamedTuple):
    location: str
    text: str
    cells: list[str]  # never empty
    has_only_spaces: bool  # as its separators


def names_to_fill_in(notes: Mapping[str, str]) -> str:
    """Return a file for `read_names` with a row for each class, its present name, and its note.

    Unchanged, the file renames nothing. Each note starts with #. It then stays a note if an editor
    turns the tabs into spaces, and a spreadsheet does not take it for a formula.
    """
    lines = ["class\tname\tnotes"]
    for class_name, note in notes.items():
        if class_name.startswith('"'):  # Only at the start of a cell is it special in CSV.
            class_name = '"' + class_name.replace('"', '""') + '"'
        one_line = " ".join(note.split())
        lines.append(f"{class_name}\t{class_name}\t# {one_line}")
    return "\n".join(lines) + "\n"


def read_names(path: str, encoding: str, classes: set[str]) -> dict[str, str]:
    """Read a file in which each row has a class, then its new name, then any notes.

    Cells are separated by tabs, commas, semicolons or spaces. After spaces, a note must start with
    `#`. A heading row and comments that start with `#` are skipped. If a column has the heading
    `name`, the names are read from it. A class whose name is empty or `_` is not renamed.

    Args:
        path: The file, or "-" for standard input.
        encoding: The file's text encoding.
        classes: The current names of the model's classes.

    Returns:
        The new name of each class that is given one.

    Raises:
        InputError: If a row is malformed, a class is unknown or is given two names, no class is
            named, or a name looks like a mistyped UD tag among correct ones.
    """
    rows = [
        row
        for row in _read_rows(path, encoding, classes)
        if row.cells[0] in classes or not row.cells[0].startswith("#")
    ]
    name_column = 1
    if len(rows) > 1 and _is_heading(rows[0], classes):
        heading = rows.pop(0)
        titles = [cell.lower() for cell in heading.cells]
        if "name" in titles[1:] and not heading.has_only_spaces:
            name_column = titles.index("name", 1)

    names: dict[str, str] = {}
    location_of_name: dict[str, str] = {}
    for row in rows:
        class_name = row.cells[0]
        if class_name not in classes:
            raise InputError(
                f"{row.location}: the model has no class {class_name!r}, and the class comes first"
            )
        name = _name_in(row, name_column)
        if name is None:
            continue
        if class_name in names and names[class_name] != name:
            raise InputError(
                f"{row.location}: class {class_name} is already called {names[class_name]}"
            )
        names[class_name] = name
        location_of_name.setdefault(name, row.location)

    if not names:
        raise InputError(
            f"{display_name(path)} names no class: the names go in column {name_column + 1}, "
            "and any later column holds notes"
        )
    _refuse_mistyped_ud_tags(list(names.values()), location_of_name)
    return names


def _read_rows(path: str, encoding: str, classes: set[str]) -> Iterator[_Row]:
    """Yield the rows that are not empty."""
    lines = [line.strip() for _, line in read_lines(path, encoding)]
    index = 0
    while index < len(lines):
        line = lines[index]
        without_note = _NOTE_AFTER_SPACE.sub("", line)
        separator = _separator_in(without_note, classes)
        location = f"{display_name(path)}:{index + 1}"
        try:
            if separator:
                cells, line_count = _split_cells(lines, index, separator)
            else:
                cells, line_count = _split_cells([without_note], 0, " ")
        except csv.Error as error:
            raise InputError(f"{location}: this is not a row of a table: {error}") from error
        # A table need not start in a spreadsheet's first column.
        cells = list(dropwhile(lambda cell: not cell, map(str.strip, cells)))
        if cells and line.strip(" \t,;"):
            yield _Row(location, line, cells, has_only_spaces=separator is None)
        index += line_count


def _separator_in(line: str, classes: set[str]) -> str | None:
    """Return the row's first kind of separator, or None if it has only spaces."""
    first_cell, tab, _ = line.partition("\t")
    if tab and first_cell in classes:  # A class such as "N(sg,nom)" holds a comma.
        return tab
    match = _SEPARATOR.search(line)
    return match[0] if match else None


def _split_cells(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """Return the cells of the row that begins at `lines[start]`, and how many lines it takes.

    A spreadsheet quotes a note of several lines. Quotation marks that a person typed need not
    follow the rules of CSV, and must not swallow the rows below.
    """
    remaining = (lines[index] + "\n" for index in range(start, len(lines)))
    reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True)), 1


def _is_heading(row: _Row, classes: set[str]) -> bool:
    """Return whether a first row is like "class name", and not a mistake like "noun VERB"."""
    first_word = row.cells[0].split()[0]
    return not (first_word in classes or first_word.upper() in classes or first_word.isdecimal())


def _name_in(row: _Row, column: int) -> str | None:
    """Return the name that a row gives, or None if it gives none."""
    if row.has_only_spaces:
        # Spaces cannot show an empty cell, so a third word could be a note or part of the name.
        name = " ".join(row.cells[1:])
    else:
        name = row.cells[column] if column < len(row.cells) else ""
    if name in ("", "_") or name.startswith("# "):
        return None
    if len(name.split()) > 1:
        raise InputError(
            f"{row.location}: expected a class and a name of one word, not {row.text[:80]!r}; "
            "put a note in a third column or, if spaces separate the columns, after #"
        )
    return name


def _refuse_mistyped_ud_tags(names: list[str], location_of_name: dict[str, str]) -> None:
    """Raise an InputError if most names are UD tags and all the others are mistyped ones.

    A model writes the UPOS column only if all its names are UD tags, so one typing mistake would
    leave that column empty.
    """
    other_names = [name for name in names if name not in UD_TAGS]
    most_are_ud_tags = len(other_names) < len(names) / 2
    if other_names and most_are_ud_tags and all(map(intended_ud_tag, other_names)):
        mistyped = other_names[0]
        raise InputError(
            f"{location_of_name[mistyped]}: {mistyped!r} is not a UD tag, though most of the "
            f"names are. Did you mean {intended_ud_tag(mistyped)}?"
        )
