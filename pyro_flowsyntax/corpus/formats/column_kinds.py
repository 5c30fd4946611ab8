"""What kind of thing a column's cells are: IDs, heads, tags, words or texts."""

import itertools
import re
from enum import Enum, auto

import regex

from .cells import whole_number
from .voting import most, nearly_all

# The ID of a multiword token (1-2) or of an empty node (1.1).
RANGE_OR_NODE_ID = re.compile(r"(?P<first>[0-9]+)(?P<mark>[-.])(?P<last>[1-9][0-9]*)")
FULL_STOP = regex.compile(r"\p{Sentence_Terminal}+")
# More than one word's length of a script that is written without spaces.
UNSPACED_PHRASE = r"[\p{Han}\p{Hiragana}]{8}|\p{Line_Break=Complex_Context}{20}"
_THREE_WORDS = r"\S\s+\S++\s+\S"
_LETTER_AND_WIDE_MARK = r"\p{L}[。！？，、]"
_RUNNING_TEXT = regex.compile(f"{_THREE_WORDS}|{_LETTER_AND_WIDE_MARK}|{UNSPACED_PHRASE}")


class Kind(Enum):
    BLANK = auto()
    IDS = auto()  # numbers that count up
    HEADS = auto()  # numbers, some of which are 0
    NUMBERS = auto()  # any others
    TAGS = auto()  # in capitals
    TEXTS = auto()
    WORDS = auto()  # anything else


def kind_of(cells: list[str]) -> Kind:
    """Return the kind of most of a column's cells, which are not empty.

    >>> [kind_of(cells.split()).name for cells in ("1 2 1", "2 0 2", "NN VB .", "Owls hunt .")]
    ['IDS', 'HEADS', 'TAGS', 'WORDS']
    """
    if not cells:
        return Kind.BLANK
    digits = [whole_number(cell[:12]) for cell in cells if not RANGE_OR_NODE_ID.fullmatch(cell)]
    if most(digits):
        return _kind_of_numbers([int(number) for number in digits if number])
    if most(map(is_running_text, cells)):
        return Kind.TEXTS
    if most(map(str.isupper, cells)) and nearly_all(not cell.islower() for cell in cells):
        return Kind.TAGS
    return Kind.WORDS


def is_running_text(cell: str) -> bool:
    """Return whether a cell holds a stretch of text, and not one word."""
    return bool(_RUNNING_TEXT.search(cell[:200]))


def has_several_words(cell: str) -> bool:
    """Return whether a cell holds two words or more, in a script with or without spaces."""
    return " " in cell or is_running_text(cell)


def _kind_of_numbers(numbers: list[int]) -> Kind:
    steps = list(itertools.pairwise(numbers))
    # Counters and the offsets of characters may start from 0 too, but then they only rise.
    only_rises = numbers[0] == 0 and all(above < number or not number for above, number in steps)
    if 0 < numbers.count(0) <= len(numbers) / 2 and not only_rises:
        return Kind.HEADS
    counts_up = most(number in (0, 1, above + 1) for above, number in [(0, numbers[0]), *steps])
    return Kind.IDS if counts_up and not most(number == 0 for number in numbers) else Kind.NUMBERS
