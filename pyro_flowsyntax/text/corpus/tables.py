"""Reading formats with a word a row: CoNLL-U, CoNLL-X and tables of one to four columns."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import InputError
from .lines import Line
from .sentence import (
    DEPREL,
    DEPS,
    FORM,
    HEAD,
    ID,
    LEMMA,
    MISC,
    UPOS,
    XPOS,
    Row,
    Sentence,
    from_rows,
    new_row,
    word_rows,
)

_NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_HEADINGS = {"id", "form", "word", "token", "tag", "pos", "upos", "xpos", "label"}
_CONLL = tuple(range(10))
# The CoNLL-U column that each of a table's columns fills, by whether the rows are numbered.
_LAYOUTS = {
    True: [(ID, FORM), (ID, FORM, XPOS), (ID, FORM, XPOS, HEAD), _CONLL[:8], _CONLL],
    False: [(FORM,), (FORM, XPOS), (FORM, XPOS, HEAD), (FORM, XPOS, HEAD, DEPREL)],
}
_QUOTED = re.compile(r'"[A-Z\d]+"')
_RANGE_OR_NODE = re.compile(r"([0-9]+)([-.])([0-9]+)")


class _Layout(NamedTuple):
    columns: tuple[int, ...]
    tabbed: bool


def split_row(line: str) -> list[str]:
    """Split at tabs if there are any, since a word may then hold a space."""
    if "\t" in line.strip():
        return [cell.strip() for cell in line.rstrip().split("\t")]
    return re.split(" +", line.strip())


def is_numbered(table: list[list[str]]) -> bool:
    """Whether the first column mostly counts up from 1."""
    ids = [row[0] for row in table if not _RANGE_OR_NODE.fullmatch(row[0])]
    numbers = [int(cell) if cell.isdecimal() and len(cell) < 9 else -1 for cell in ids]
    steps = itertools.pairwise([0, *numbers])
    return 2 * sum(number == 1 or 0 < number == above + 1 for above, number in steps) > len(ids)


def read_table(
    lines: Iterable[Line], sample: list[str], name: str, *, conll: bool
) -> Iterator[Sentence]:
    """Yield the sentences between blank lines. With `conll`, rows must have CoNLL's columns."""
    layout = _find_layout(sample, name, conll)
    comments: list[Line] = []
    rows: list[Row] = []
    numbers: list[int] = []
    for number, line in itertools.chain(lines, [(0, "")]):
        if not line.strip():
            if rows:
                yield _build(rows, numbers, [comment for _, comment in comments], name)
                comments, rows, numbers = [], [], []
        elif _is_comment(line.strip(), layout):
            comments.append((number, line.strip()))
        else:
            rows.append(_read_row(line, layout, len(rows) + 1, f"{name}:{number}"))
            numbers.append(number)
    if comments:
        raise InputError(
            f"{name}:{comments[0][0]}: no sentence follows this comment; is the file cut short?"
        )


def _find_layout(sample: list[str], name: str, conll: bool) -> _Layout:
    lines = [line for line in sample if line.strip() and not line.lstrip().startswith("#")]
    table = [split_row(line.lstrip()) for line in lines]
    tabbed = any("\t" in line.strip() for line in lines or sample)
    # Lone words do not vote unless there is nothing else: they may be the untagged ones.
    widths = Counter(len(row) for row in table if len(row) > 1 or not tabbed)
    width = widths.most_common(1)[0][0] if widths else 2 - bool(table)
    if (
        table
        and len(_HEADINGS & {cell.lower() for cell in table[0]}) > 1
        and not table[0][0].isdecimal()
    ):
        raise InputError(f"{name}:{sample.index(lines[0]) + 1}: remove this row of column names")
    if conll or width > 7:
        return _Layout(_CONLL[:8] if width == 8 else _CONLL, tabbed)
    for columns in _LAYOUTS[width > 1 and is_numbered(table)]:
        if len(columns) == width:
            return _Layout(columns, tabbed)
    number = next(n for n, line in enumerate(sample, 1) if len(split_row(line.lstrip())) == width)
    raise InputError(
        f"{name}:{number}: found {width} columns, but a table has 1 to 4, 8 or 10; "
        'for sentences give `format="text"` or `format="prose"`'
    )


def _is_comment(line: str, layout: _Layout) -> bool:
    if not line.startswith("#"):
        return False
    # Where the word comes first, it may itself start with #.
    if layout.columns[0] == ID:
        return True
    if layout.tabbed:
        return "\t" not in line
    return len(split_row(line)) != len(layout.columns) or " = " in line


def _read_row(line: str, layout: _Layout, position: int, where: str) -> Row:
    cells = split_row(line.lstrip() if layout.columns[0] == ID else line)
    if len(cells) < len(layout.columns) == len(line.split()) > 2:
        cells = line.split()  # tabs and spaces mixed
    elif len(cells) > len(layout.columns) == len(filled := [cell for cell in cells if cell]):
        cells = filled  # lined up with runs of tabs
    tabbed_pairs = layout == _Layout((FORM, XPOS), tabbed=True)
    if tabbed_pairs and re.fullmatch(r"[^\t]+\t\s*", line):
        cells = [line.strip(), "_"]  # a word left untagged
    elif tabbed_pairs and "\t" not in line.strip():
        cells = [line]  # a title, or a word with a space in it, and not a word and its tag
    if len(cells) != len(layout.columns):
        names = " ".join(_NAMES[column] for column in layout.columns)
        raise InputError(
            f"{where}: expected {len(layout.columns)} columns ({names}) "
            f"but found {len(cells)} in {line.strip()[:40]!r}"
        )
    row = new_row(position, "")
    for column, cell in zip(layout.columns, cells, strict=True):
        if not cell:
            raise InputError(f"{where}: {_NAMES[column]} is empty; write _ for no value")
        if column not in (FORM, LEMMA, MISC) and len(cell.split()) > 1:
            raise InputError(f"{where}: {_NAMES[column]} holds a space: {cell[:40]!r}")
        if (cell == '""""' and len(cells) < 8) or (
            column in (ID, XPOS) and _QUOTED.fullmatch(cell)
        ):
            raise InputError(f"{where}: {cell} has a spreadsheet's quotes; save it without them")
        row[column] = cell
    return row


def _build(rows: list[Row], numbers: list[int], comments: list[str], name: str) -> Sentence:
    length, seen = len(word_rows(rows)), 0
    for row, number in zip(rows, numbers, strict=True):
        if fault := _id_fault(row[ID], seen, length):
            raise InputError(f"{name}:{number}: {fault}")
        seen += row[ID].isdecimal()
    for row, number in zip(rows, numbers, strict=True):
        head = row[HEAD]
        if head != "_" and not (head.isdecimal() and len(head) < 9 and int(head) <= length):
            raise InputError(
                f"{name}:{number}: HEAD must be _ or a number from 0 to {length}, not {head!r}"
            )
    location = f"{name}:{numbers[0]}"
    lines = [
        number
        for row, number in zip(rows, numbers, strict=True)
        if row[ID].isdecimal() and "-NONE-" not in (row[UPOS], row[XPOS])
    ]
    rows = _drop_traces(rows)
    if not word_rows(rows):
        raise InputError(f"{location}: the sentence has no words")
    return from_rows(rows, comments, location, lines)


def _id_fault(cell: str, seen: int, length: int) -> str | None:
    if cell == str(seen + 1):
        return None
    if match := _RANGE_OR_NODE.fullmatch(cell):
        first, last = int(match[1]), int(match[3])
        fits = first == seen if match[2] == "." else seen + 1 == first <= last <= length
        return None if fits else f"the ID {cell} does not fit the words around it"
    hint = "; is a blank line missing above?" if cell == "1" else ""
    return f"expected the ID {seen + 1} but found {cell!r}{hint}"


def _drop_traces(rows: list[Row]) -> list[Row]:
    """Remove Penn's -NONE- elements; their dependents go to the nearest real ancestor."""
    traces = {row[ID]: row[HEAD] for row in word_rows(rows) if "-NONE-" in (row[UPOS], row[XPOS])}
    if not traces:
        return rows
    real = (row[ID] not in traces for row in word_rows(rows))
    renumbered = {str(old): str(new) for old, new in enumerate(itertools.accumulate(real), 1)}

    def lift(head: str) -> str:
        for _ in traces:
            head = traces.get(head, head)
        return "_" if head in traces else renumbered.get(head, head)

    rows = [row for row in rows if row[ID] not in traces]
    for row in rows:
        row[ID] = re.sub(r"(?<![.\d])\d+", lambda old: renumbered.get(old[0], old[0]), row[ID])
        row[HEAD] = lift(row[HEAD])
        row[DEPS] = re.sub(r"(?<![^|])\d+", lambda old: lift(old[0]), row[DEPS])
    return rows
