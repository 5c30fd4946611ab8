"""Making a sentence from a table's rows: checking its IDs and heads, and removing its traces."""

import re
from collections.abc import Sequence

from ...errors import InputError
from ..rows import DEPS, HEAD, ID, UPOS, XPOS, Row, word_rows
from ..sentence import Sentence, from_rows
from .cells import whole_number
from .column_kinds import RANGE_OR_NODE_ID

_TRACE_TAG = "-NONE-"  # the Penn Treebank's tag for an element that is not spoken
_CONSECUTIVE_IDS = tuple(str(number) for number in range(1, 1000))
_WORD_NUMBER_IN_ID = re.compile(r"(?<![.\d])\d+")  # both ends of 1-2, but only the 1 of 1.2
_HINT_FOR_ID = {
    "0": "; words count from 1, and the head 0 marks the root",
    "1": "; is a blank line missing above?",
}
_HEAD_IN_DEPS = re.compile(r"(?<![^|])\d+")


def is_plain_sentence(columns: Sequence[Sequence[str]]) -> bool:
    """Return whether ten CoNLL-U columns can be used as they are, with no further checks.

    That is so if every row is a word, the IDs count from 1, and every head is one of them.
    """
    ids = tuple(columns[ID])
    if ids != _CONSECUTIVE_IDS[: len(ids)]:
        return False
    has_traces = _TRACE_TAG in columns[UPOS] or _TRACE_TAG in columns[XPOS]
    return not has_traces and {"_", "0", *ids}.issuperset(columns[HEAD])


def build_sentence(
    rows: list[Row], line_numbers: list[int], comments: list[str], file_name: str
) -> Sentence:
    """Check a sentence's rows, and return it without its traces.

    Args:
        rows: The sentence's CoNLL-U rows.
        line_numbers: Each row's line in the file.
        comments: The sentence's comments.
        file_name: The file's name, for the sentence's location and for error messages.

    Raises:
        InputError: If an ID is out of order, a head is no word's ID, or there are no words.
    """
    location = f"{file_name}:{line_numbers[0]}"
    columns = list(zip(*rows, strict=True))
    if is_plain_sentence(columns):
        return from_rows(rows, comments, location, line_numbers)

    for row in rows:
        row[ID] = whole_number(row[ID]) or row[ID]
        row[HEAD] = whole_number(row[HEAD]) or row[HEAD]
    _check_ids(rows, line_numbers, file_name)
    _check_heads(rows, line_numbers, file_name)
    lines_of_words = [
        number
        for row, number in zip(rows, line_numbers, strict=True)
        if row[ID].isdecimal() and not _is_trace(row)
    ]
    if not lines_of_words:
        raise InputError(f"{location}: the sentence has no words")
    return from_rows(_without_traces(rows), comments, location, lines_of_words)


def _check_ids(rows: list[Row], line_numbers: list[int], file_name: str) -> None:
    word_count = len(word_rows(rows))
    next_word = 1
    for row, number in zip(rows, line_numbers, strict=True):
        row_id = row[ID]
        if row_id == str(next_word):
            next_word += 1
            continue

        match = RANGE_OR_NODE_ID.fullmatch(row_id)
        if match is None:
            hint = _HINT_FOR_ID.get(row_id, "")
            raise InputError(
                f"{file_name}:{number}: expected the ID {next_word} but found {row_id!r}{hint}"
            )
        first = int(match["first"])
        if match["mark"] == ".":  # An empty node follows the word whose number it has.
            fits = first == next_word - 1
        else:  # A multiword token precedes its words.
            fits = first == next_word and first <= int(match["last"]) <= word_count
        if not fits:
            raise InputError(
                f"{file_name}:{number}: the ID {row_id} does not fit the words around it"
            )


def _check_heads(rows: list[Row], line_numbers: list[int], file_name: str) -> None:
    word_count = len(word_rows(rows))
    for row, number in zip(rows, line_numbers, strict=True):
        head = row[HEAD]
        if head == "_":
            continue
        # The length is checked first, since `int` refuses thousands of digits.
        is_in_range = head.isdecimal() and len(head) < 9 and int(head) <= word_count
        if not is_in_range:
            hint = "" if head.isdecimal() else "; `columns` names the columns"
            raise InputError(
                f"{file_name}:{number}: HEAD must be _ or a number from 0 to {word_count}, "
                f"not {head!r}{hint}"
            )


def _is_trace(row: Row) -> bool:
    return row[UPOS] == _TRACE_TAG or row[XPOS] == _TRACE_TAG


def _without_traces(rows: list[Row]) -> list[Row]:
    """Remove the traces and renumber the words. A trace's dependents go to its nearest ancestor."""
    head_of_trace = {row[ID]: row[HEAD] for row in word_rows(rows) if _is_trace(row)}
    if not head_of_trace:
        return rows

    new_id = {}  # A trace gets the new ID of the word before it.
    words_so_far = 0
    for row in word_rows(rows):
        if row[ID] not in head_of_trace:
            words_so_far += 1
        new_id[row[ID]] = str(words_so_far)

    def new_head(head: str) -> str:
        for _ in range(len(head_of_trace)):
            head = head_of_trace.get(head, head)
        traces_form_cycle = head in head_of_trace
        return "_" if traces_form_cycle else new_id.get(head, head)

    kept_rows = [row for row in rows if row[ID] not in head_of_trace]
    for row in kept_rows:
        row[ID] = _WORD_NUMBER_IN_ID.sub(lambda old: new_id.get(old[0], old[0]), row[ID])
        row[HEAD] = new_head(row[HEAD])
        row[DEPS] = _HEAD_IN_DEPS.sub(lambda old: new_head(old[0]), row[DEPS])
    return kept_rows
