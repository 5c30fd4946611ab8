"""The fast path for tab-separated tables: splitting many regular rows at once.

It halves the time to read CoNLL-U, and changes no result.
"""

from collections.abc import Iterable, Iterator, Sequence
from operator import methodcaller

from ..lines import Line
from ..rows import CONLLU_COLUMNS
from .cells import Dialect, NumberedRow, split_line
from .table_sample import DOCUMENT_START

_BATCH_CHARACTERS = 50_000
_count_tabs = methodcaller("count", "\t")


class RowBatch(list[str]):
    """The cells of some consecutive rows, end to end.

    Each row has one cell for each column. No cell is empty, or holds a space or a doubled quote.
    """

    def conllu_columns(self, columns: tuple[str, ...], first_id: int) -> list[Sequence[str]]:
        """Return the batch's cells as the ten columns of CoNLL-U.

        Args:
            columns: What each of the table's columns holds.
            first_id: The ID of the first row, if the table has no column of IDs.
        """
        width = len(columns)
        row_count = len(self) // width
        cells_of = {column: self[index::width] for index, column in enumerate(columns)}
        if "ID" not in cells_of:
            cells_of["ID"] = list(map(str, range(first_id, first_id + row_count)))
        blank_column = ["_"] * row_count
        return [cells_of.get(column, blank_column) for column in CONLLU_COLUMNS]


def split_in_batches(lines: Iterable[Line], dialect: Dialect, width: int) -> Iterator[NumberedRow]:
    """Yield what `split_rows` would, but with consecutive regular rows as one RowBatch.

    Args:
        lines: The table's lines.
        dialect: Its dialect, which must have tabs and not be quoted.
        width: Its number of columns.
    """
    batch: list[str] = []
    characters = 0
    next_number = 0  # of the line that would continue the batch
    for number, line in lines:
        may_hold_word = line != "" and line[0] != "#"
        continues_batch = may_hold_word and number == next_number
        if batch and (not continues_batch or characters > _BATCH_CHARACTERS):
            yield from _split_batch(batch, next_number - len(batch), dialect, width)
            batch = []
            characters = 0
        if may_hold_word:
            batch.append(line)
            characters += len(line)
            next_number = number + 1
        else:
            yield number, split_line(line, dialect)
    if batch:
        yield from _split_batch(batch, next_number - len(batch), dialect, width)


def _split_batch(
    lines: list[str], first_number: int, dialect: Dialect, width: int
) -> list[NumberedRow]:
    """Return the lines as one RowBatch if they are all regular, and otherwise as single rows."""
    text = "\t".join(lines)
    cells = RowBatch(text.split())
    all_have_width = set(map(_count_tabs, lines)) == {width - 1}
    cells_are_single_tokens = "\t".join(cells) == text
    needs_closer_look = '""' in text or DOCUMENT_START in text
    if all_have_width and cells_are_single_tokens and not needs_closer_look:
        return [(first_number, cells)]
    return [(number, split_line(line, dialect)) for number, line in enumerate(lines, first_number)]
