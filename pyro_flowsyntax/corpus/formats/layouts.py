"""How a table with one word in each row is laid out: its columns, and what parts its sentences."""

import re
from dataclasses import dataclass, field

from ...errors import InputError
from ..rows import CONLLU_COLUMNS
from .cells import column_of, starts_with_hash, trimmed, whole_number
from .column_kinds import FULL_STOP, Kind
from .columns import guess_columns
from .headings import columns_named
from .table_sample import DOCUMENT_START, TableSample
from .voting import commonest, most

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
    table: TableSample, given_columns: tuple[str, ...] | None, file_name: str, conll: bool = False
) -> Layout:
    """Work out a table's layout from its first rows.

    Args:
        table: The first rows.
        given_columns: The user's `columns` option, if any.
        file_name: The file's name, for error messages.
        conll: Whether the columns are CoNLL's, unless the user or the file names them.

    Raises:
        InputError: If it is not clear which column holds the words, or which holds the heads.
    """
    first_rows = [row for block in table.blocks[:3] for row in block[:20]]
    declared = next(filter(None, map(declared_names, first_rows)), None)
    unread = {}
    if given_columns:
        columns = given_columns
        allows_extra_columns = columns[-1] == "_" or len(table.kinds) > len(columns)
    else:
        names, columns = _find_columns(table, declared, conll)
        columns = _without_row_counter(columns, table)
        allows_extra_columns = "PPOS" in names  # CoNLL-2009 has a column for each predicate.
        counters = [index for index, kind in enumerate(table.kinds) if kind is Kind.IDS]
        for index, name in enumerate(names):
            if columns[index] == "_" and index not in counters:
                unread[index] = f"column {index + 1} ({name})" if name else f"column {index + 1}"
        _ask_about_doubtful_columns(columns, unread, table, file_name)

    has_comments = [starts_with_hash(block[0]) for block in table.blocks]
    return Layout(
        columns=columns,
        separator=table.separator,
        unread=unread,
        allows_extra_columns=allows_extra_columns,
        heading_line=table.heading_line,
        heading=table.heading,
        declared=declared,
        row_length=commonest(map(len, table.data), default=0),
        has_comments=len(has_comments) > 1 and most(has_comments),
        lacks_blank_lines=_lacks_blank_lines(table, columns),
    )


def declared_names(row: list[str]) -> list[str] | None:
    """Return the names in a `# global.columns` comment, or None if the row is something else."""
    declaration = COLUMNS_DECLARATION.match(" ".join(row))
    return declaration[1].split() if declaration else None


def _find_columns(
    table: TableSample, declared: list[str] | None, conll: bool
) -> tuple[list[str], tuple[str, ...]]:
    """Return the file's own name for each column, or "", and what each column holds."""
    names = declared or guess_columns(table.kinds, table.data, conll)
    columns = [name if name in CONLLU_COLUMNS else "_" for name in names]
    heading = [] if declared else trimmed(table.heading)
    named = columns_named(heading)
    if "FORM" not in named:
        return (heading if len(heading) == len(names) else names), tuple(columns)

    # People have more names for tags than we can list, so the usual place counts too.
    place = columns.index("XPOS") if "XPOS" in columns else len(named)
    if named[place : place + 1] == ["_"] and {"UPOS", "XPOS"}.isdisjoint(named):
        named[place] = "XPOS"
    return heading, tuple(named)


def _without_row_counter(columns: tuple[str, ...], table: TableSample) -> tuple[str, ...]:
    """Return the columns with _ for ID, if its numbers count rows and not a sentence's words."""
    if "ID" not in columns or "HEAD" in columns:
        return columns
    ids = list(map(whole_number, column_of(table.data, columns.index("ID"))))
    runs_through_sentences = ids.count("1") == 1 and len(table.blocks) > 1
    if ids[:1] == ["1"] and not runs_through_sentences:
        return columns
    return tuple("_" if column == "ID" else column for column in columns)


def _ask_about_doubtful_columns(
    columns: tuple[str, ...], unread: dict[int, str], table: TableSample, file_name: str
) -> None:
    """Raise an InputError that says what to give, if the words or the heads may be elsewhere."""
    if "FORM" not in columns:
        raise InputError(
            f"{file_name}: cannot tell which of {len(columns)} columns holds the words; name them "
            'as in `columns="_,FORM,XPOS"`, '
            'or for sentences give `format="text"` or `format="prose"`'
        )
    is_swapped = table.kinds[:2] == [Kind.TAGS, Kind.WORDS] and columns[0] == "FORM"
    if is_swapped and not table.heading:
        raise InputError(
            f'{file_name} seems to have tags before words; give `columns="XPOS,FORM"` if so, '
            'and otherwise `columns="FORM,XPOS"`'
        )
    has_heads = "HEAD" in columns and column_of(table.data, columns.index("HEAD"))
    for index, kind in enumerate(table.kinds):
        if kind is Kind.HEADS and index in unread and not has_heads:
            without = ["_" if column == "HEAD" else column for column in columns]
            with_heads = [*without[:index], "HEAD", *without[index + 1 :]]
            raise InputError(
                f"{file_name}: {unread[index]} seems to hold heads; "
                f'give `columns="{",".join(with_heads)}"` if so, '
                f'and otherwise `columns="{",".join(without)}"`'
            )


def _lacks_blank_lines(table: TableSample, columns: tuple[str, ...]) -> bool:
    """Return whether sentences follow one another directly, but IDs or full stops part them."""
    blocks = [block for block in table.blocks if DOCUMENT_START not in block[0]]
    if blocks and all(map(starts_with_hash, blocks[0])):
        del blocks[0]
    # A SENTENCE column parts the sentences itself, and CoNLL-U must have its blank lines.
    if len(blocks) > 1 or "SENTENCE" in columns or "DEPS" in columns:
        return False
    words = column_of(table.data, columns.index("FORM"))
    return "ID" in columns or len([word for word in words if FULL_STOP.fullmatch(word)]) > 1
