"""How a table with one word in each row is laid out: its heading, its columns and its breaks."""

import itertools
import re
from dataclasses import dataclass, field

from ...errors import InputError
from ..rows import CONLLU_COLUMNS
from .cells import (
    NumberedRow,
    Table,
    column_of,
    filled_cells,
    starts_with_hash,
    trimmed,
    whole_number,
)
from .columns import FULL_STOP, are_heads, guess_columns, is_numbered, word_rows_of
from .headings import columns_named, find_heading
from .voting import commonest, most, nearly_all

COLUMNS_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")  # as in CoNLL-U Plus


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a table with one word in each row is laid out.

    Attributes:
        columns: What each column holds, as one of `COLUMNS`, or _ if it is not read.
        separator: The character between cells.
        unread: The names of the columns that are not read although they may hold annotation, by
            their index. The user is told of each one that has a value.
        allows_extra_columns: Whether a row may have further cells, which are not read.
        heading_line: The number of the line that ends the table's heading or title, or 0 if it
            has neither. Nothing up to that line is read.
        heading: The cells of the row of column names, if there is one.
        declared: The names in a `# global.columns` comment, if there is one.
        row_length: The commonest number of cells in a row, counting empty ones.
        has_comments: Whether most sentences have a line above them that starts with #.
        is_inline: Whether each row was one token of a line, as in word/TAG.
        lacks_blank_lines: Whether only the IDs or the full stops show where sentences end.
    """

    columns: tuple[str, ...]
    separator: str
    unread: dict[int, str] = field(default_factory=dict)
    allows_extra_columns: bool = False
    heading_line: int = 0
    heading: list[str] = field(default_factory=list)
    declared: list[str] | None = None
    row_length: int = 0
    has_comments: bool = False
    is_inline: bool = False
    lacks_blank_lines: bool = False


def find_layout(
    sample: list[NumberedRow],
    separator: str,
    given_columns: tuple[str, ...] | None,
    file_name: str,
    *,
    conll: bool = False,
) -> Layout:
    """Work out a table's layout from its first rows.

    Args:
        sample: The first rows.
        separator: The character between their cells.
        given_columns: The user's `columns` option, if any.
        file_name: The file's name, for error messages.
        conll: Whether the columns are CoNLL's, unless the user or the file names them.

    Raises:
        InputError: If it is not clear which column holds the words, or which holds the heads.
    """
    rows = [row for _, row in sample]
    heading_index = _find_heading_row(rows, separator)
    heading = [] if heading_index is None else rows[heading_index]
    if heading_index is None and not conll:
        heading_index = _find_end_of_title(rows)
    heading_line = 0
    if heading_index is not None:
        heading_line, _ = sample[heading_index]
        rows = rows[heading_index + 1 :]

    word_rows = word_rows_of(rows)
    if not word_rows and not conll:  # Every word may start with #.
        word_rows = [row for row in rows if len(trimmed(row)) > 1]
    if separator == "\t" and _is_aligned_with_tabs(word_rows):
        word_rows = [filled_cells(row) for row in word_rows]
    width = _count_columns(word_rows, separator)
    block_starts = [
        row for above, row in itertools.pairwise([[], *rows]) if any(row) and not any(above)
    ]

    declared = next(filter(None, map(declared_names, rows[:20])), None)
    unread = {}
    if given_columns:
        columns = given_columns
        allows_extra_columns = columns[-1] == "_" or width > len(columns)
    else:
        names, found = _find_columns(word_rows, width, declared, trimmed(heading), conll)
        columns = _without_row_counter(found, word_rows, block_starts)
        unread = _unread_columns(names, columns, word_rows)
        allows_extra_columns = "PPOS" in names  # CoNLL-2009 has a column for each predicate.
        _refuse_doubtful_columns(columns, unread, word_rows, file_name)

    return Layout(
        columns=columns,
        separator=separator,
        unread=unread,
        allows_extra_columns=allows_extra_columns,
        heading_line=heading_line,
        heading=heading,
        declared=declared,
        row_length=commonest(map(len, word_rows), default=0),
        has_comments=len(block_starts) > 1 and most(map(starts_with_hash, block_starts)),
        lacks_blank_lines=_lacks_blank_lines(block_starts, word_rows, columns),
    )


def declared_names(row: list[str]) -> list[str] | None:
    """Return the names in a `# global.columns` comment, or None if the row is something else."""
    declaration = COLUMNS_DECLARATION.match(" ".join(row))
    return declaration[1].split() if declaration else None


def _our_columns(names: list[str]) -> tuple[str, ...]:
    """Return the columns that have these names in CoNLL, with _ for one that CoNLL-U lacks."""
    return tuple(name if name in CONLLU_COLUMNS else "_" for name in names)


def _find_columns(
    word_rows: Table, width: int, declared: list[str] | None, heading: list[str], conll: bool
) -> tuple[list[str], tuple[str, ...]]:
    """Return the file's own name for each column, or "", and what each column holds."""
    if declared:
        return declared, _our_columns(declared)

    guessed = guess_columns(word_rows, width, conll)
    named = columns_named(heading)
    if "FORM" not in named:
        return (heading if len(heading) == len(guessed) else guessed), _our_columns(guessed)
    if {"UPOS", "XPOS"}.isdisjoint(named) and "XPOS" in guessed[: len(named)]:
        tag_index = guessed.index("XPOS")  # People have more names for tags than we can list.
        if named[tag_index] == "_":
            named[tag_index] = "XPOS"
    return heading, tuple(named)


def _unread_columns(names: list[str], columns: tuple[str, ...], word_rows: Table) -> dict[int, str]:
    """Return a name for each column that is not read, unless it only counts the rows."""
    unread = {}
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column == "_" and not is_numbered(word_rows, index):
            unread[index] = f"column {index + 1} ({name})" if name else f"column {index + 1}"
    return unread


def _refuse_doubtful_columns(
    columns: tuple[str, ...], unread: dict[int, str], word_rows: Table, file_name: str
) -> None:
    if "FORM" not in columns:
        raise InputError(
            f"{file_name}: cannot tell which of {len(columns)} columns holds the words; name them "
            'as in `columns="_,FORM,XPOS"`, '
            'or for sentences give `format="text"` or `format="prose"`'
        )
    has_heads = "HEAD" in columns and column_of(word_rows, columns.index("HEAD"))
    for index, name in unread.items():
        if not has_heads and are_heads(column_of(word_rows, index)):
            without = ["_" if column == "HEAD" else column for column in columns]
            with_heads = [*without[:index], "HEAD", *without[index + 1 :]]
            raise InputError(
                f'{file_name}: {name} seems to hold heads; give `columns="{",".join(with_heads)}"` '
                f'if so, and otherwise `columns="{",".join(without)}"`'
            )


def _find_heading_row(rows: Table, separator: str) -> int | None:
    """Return the index of the row of column names, or None."""
    if separator == "," and rows and columns_named(rows[0]) == ["FORM"]:
        return 0  # a spreadsheet with one column
    return find_heading([[] if starts_with_hash(row) else row for row in rows])


def _find_end_of_title(rows: Table) -> int | None:
    """Return the index of the blank row under a title, or None if the table has no title.

    A title is a phrase that stands alone in its row, above a table of several columns.
    """
    has_title = False
    for index, row in enumerate(map(trimmed, rows[:10])):
        if row:
            is_phrase = len(row) == 1 and " " in row[0] and not starts_with_hash(row)
            if not is_phrase:
                return None
            has_title = True
        elif has_title:
            has_several_columns = any(any(below[1:]) for below in rows[index:])
            return index if has_several_columns else None
    return None


def _is_aligned_with_tabs(rows: Table) -> bool:
    """Return whether every row has equally many words, lined up with varying runs of tabs."""
    filled_counts = {len(filled_cells(row)) for row in rows}
    widths = {len(trimmed(row)) for row in rows} - {1}
    lengths = {len(row) for row in rows}
    return len(filled_counts) == 1 and len(widths) > 1 and len(lengths) > 1


def _count_columns(rows: Table, separator: str) -> int:
    """Return the table's number of columns."""
    widths = [len(trimmed(row)) for row in rows]
    if separator != " ":
        # Lone words do not vote, since they may be the untagged ones.
        widths = [width for width in widths if width > 1]
    # A column that is mostly empty still has its separators in nearly every row.
    padded_widths = [
        width for width in set(widths) if nearly_all(len(row) >= width for row in rows)
    ]
    return max([commonest(widths, default=1), *padded_widths])


def _without_row_counter(
    columns: tuple[str, ...], word_rows: Table, block_starts: Table
) -> tuple[str, ...]:
    """Return the columns with _ for ID, if its numbers count rows and not a sentence's words."""
    if "ID" not in columns or "HEAD" in columns:
        return columns
    ids = list(map(whole_number, column_of(word_rows, columns.index("ID"))))
    runs_through_sentences = ids.count("1") == 1 and len(block_starts) > 1
    if ids[:1] == ["1"] and not runs_through_sentences:
        return columns
    return tuple("_" if column == "ID" else column for column in columns)


def _lacks_blank_lines(block_starts: Table, word_rows: Table, columns: tuple[str, ...]) -> bool:
    """Return whether sentences follow one another directly, but IDs or full stops part them.

    Args:
        block_starts: The first row, and each row that follows a blank one.
        word_rows: The rows that hold words.
        columns: What each column holds.
    """
    has_several_blocks = len(word_rows_of(block_starts)) > 1
    has_later_comments = any(map(starts_with_hash, block_starts[1:]))
    # A SENTENCE column parts the sentences itself, and CoNLL-U must have its blank lines.
    if has_several_blocks or has_later_comments or "SENTENCE" in columns or "DEPS" in columns:
        return False
    words = column_of(word_rows, columns.index("FORM"))
    full_stops = [word for word in words if FULL_STOP.fullmatch(word)]
    return "ID" in columns or len(full_stops) > 1
