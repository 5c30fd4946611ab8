"""The one reader for all formats that give each word a row of cells, such as CoNLL-U.

It detects the table's dialect and layout from a sample, splits the lines into cells, finds where
sentences end, and builds each sentence from its rows.
"""

from collections.abc import Iterable, Iterator

from ...errors import InputError
from ..lines import check_sentence_size
from ..rows import CONLLU_COLUMNS, DEPS, ID, Row
from ..sentence import Sentence, from_columns
from .cells import (
    SEPARATOR_NAMES,
    NumberedRow,
    has_value,
    sample_rows,
    split_rows,
    starts_with_hash,
    trimmed,
)
from .dialects import find_dialect
from .headings import has_known_names, is_known_name
from .layouts import COLUMNS_DECLARATION, Layout, declared_names, find_layout
from .row_batches import RowBatch, split_in_batches
from .source import Reading, Source
from .table_breaks import with_sentence_breaks
from .table_rows import is_comment, read_row
from .table_sample import inspect_table
from .table_sentences import build_sentence, is_plain_sentence

# The first line of output that a command writes into its input folder, so that later runs skip it.
OUTPUT_MARK = "# generator = flowsyntax"


def read_table(source: Source, conll: bool = False) -> Reading:
    """Read a table with one word in each row.

    Args:
        source: The file.
        conll: Whether the columns are CoNLL's, unless the user or the file names them.
    """
    dialect = find_dialect(source)
    table = inspect_table(sample_rows(source, dialect), dialect.separator)
    layout = find_layout(table, source.options.columns, source.name, conll)

    has_plain_tabs = dialect.separator == "\t" and not dialect.quoted
    has_other_columns = not set(layout.columns) <= set(CONLLU_COLUMNS)
    must_inspect_each_row = layout.heading_line > 0 or layout.lacks_blank_lines or has_other_columns
    if has_plain_tabs and not must_inspect_each_row:
        rows = split_in_batches(source.lines, dialect, len(layout.columns))
    else:
        rows = split_rows(source.lines, dialect, source.name)
    return Reading(_describe(layout), read_rows(rows, layout, source))


def read_rows(rows: Iterable[NumberedRow], layout: Layout, source: Source) -> Iterator[Sentence]:
    """Yield the sentences of a table whose lines have been split into cells."""
    file_name = source.name
    pending = _PendingSentence(layout, file_name)
    filled_unread: set[int] = set()
    for number, cells in with_sentence_breaks(rows, layout, file_name):
        if cells:
            if not pending.has_rows:
                _refuse_new_columns(cells, layout, f"{file_name}:{number}")
            pending.add(number, cells)
            if layout.unread and pending.line_numbers[-1:] == [number]:
                _warn_of_unread_cells(cells, layout, filled_unread, source)
        elif pending.has_rows:
            yield pending.finish()
            pending = _PendingSentence(layout, file_name)

    if pending.has_rows:
        yield pending.finish()
    elif pending.comments:
        raise InputError(
            f"{file_name}:{pending.first_comment_line}: no sentence follows this comment; "
            "is the file cut short?"
        )


def _refuse_new_columns(cells: list[str], layout: Layout, location: str) -> None:
    """Refuse a row that names other columns than the table began with, as in joined files."""
    names = declared_names(cells) if starts_with_hash(cells) else None
    is_new_declaration = names is not None and names != (layout.declared or list(CONLLU_COLUMNS))
    is_new_heading = layout.heading and all(map(is_known_name, cells)) and has_known_names(cells)
    if is_new_declaration or is_new_heading:
        raise InputError(
            f"{location}: the columns change here; give each part as a file of its own"
        )


def _warn_of_unread_cells(
    cells: list[str], layout: Layout, known: set[int], source: Source
) -> None:
    """Warn of the row's values in unread columns, unless they are `known`, and then add those."""
    new = [index for index in layout.unread if index not in known and has_value(cells, index)]
    if new:
        known.update(new)
        source.warn(
            f"not reading {', '.join(layout.unread[index] for index in new)}; "
            f'`columns` names what to read, and is now "{",".join(layout.columns)}"'
        )


def _describe(layout: Layout) -> str:
    """Return the layout in words for the user."""
    if layout.columns[:DEPS] == CONLLU_COLUMNS[:DEPS]:
        description = "CoNLL-U or CoNLL-X"
    elif len(layout.columns) == 1:
        description = "a word a row"
    else:
        separators = SEPARATOR_NAMES[layout.separator]
        description = f"a word a row, with {separators} between {','.join(layout.columns)}"
    if layout.heading:
        description += f", under the column names on line {layout.heading_line}"
    elif layout.heading_line:
        description += ", under a title"
    return description


class _PendingSentence:
    """The comments and rows that have been read since the last sentence ended."""

    def __init__(self, layout: Layout, file_name: str) -> None:
        self.layout = layout
        self.file_name = file_name
        self.comments: list[str] = []
        self.first_comment_line = 0
        self.rows: list[Row] = []
        self.line_numbers: list[int] = []  # one for each row
        self.characters = 0
        # A batch that starts a sentence is usually all of it, so it is not split into rows yet.
        self.held_batch: tuple[int, RowBatch] | None = None

    @property
    def has_rows(self) -> bool:
        return self.held_batch is not None or bool(self.rows)

    def add(self, number: int, cells: list[str]) -> None:
        """Add the comment, row or RowBatch that starts on line `number`."""
        self._release_held_batch()
        if isinstance(cells, RowBatch):
            if self.rows:
                self._add_batch(number, cells)
            else:
                self.held_batch = number, cells
        elif is_comment(cells, self.layout, inside_sentence=bool(self.rows)):
            self._add_comment(number, cells)
        else:
            location = f"{self.file_name}:{number}"
            self.rows.append(read_row(cells, self.layout, len(self.rows) + 1, location))
            self.line_numbers.append(number)

        self.characters += len("".join(cells))
        first_line = self.line_numbers[0] if self.rows else number
        row_count = len(self.rows) + len(self.comments)
        check_sentence_size(row_count, self.characters, self.file_name, first_line)

    def finish(self) -> Sentence:
        """Check the rows, and return them as a sentence."""
        if self.held_batch is not None:
            first_line, batch = self.held_batch
            columns = batch.conllu_columns(self.layout.columns, first_id=1)
            if is_plain_sentence(columns):
                return from_columns(columns, self.comments, self.file_name, first_line)
            self._release_held_batch()
        return build_sentence(self.rows, self.line_numbers, self.comments, self.file_name)

    def _add_comment(self, number: int, cells: list[str]) -> None:
        comment = self.layout.separator.join(trimmed(cells)).replace("\n", " ")
        # These two describe the file that was read, and would be untrue of one that is written.
        if comment == OUTPUT_MARK or COLUMNS_DECLARATION.match(comment):
            return
        if not self.comments:
            self.first_comment_line = number
        self.comments.append(comment)

    def _add_batch(self, first_line: int, batch: RowBatch) -> None:
        columns = batch.conllu_columns(self.layout.columns, first_id=len(self.rows) + 1)
        self.rows.extend(map(list, zip(*columns, strict=True)))
        self.line_numbers.extend(range(first_line, first_line + len(columns[ID])))

    def _release_held_batch(self) -> None:
        """Split the held batch into rows, if there is one."""
        if self.held_batch is not None:
            self._add_batch(*self.held_batch)
            self.held_batch = None
