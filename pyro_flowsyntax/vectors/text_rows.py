"""Checking the rows of a text file of vectors, before gensim reads them.

gensim names no line in its errors. It also copies a row's only number into every column, accepts
NaNs, and ignores the rows beyond the header's count, all without a word.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ..corpus.lines import read_lines
from ..errors import InputError

_HEADER = re.compile(r"\s*(?P<rows>\d+)\s+(?P<dimensions>\d+)\s*")
# Not `str.split`, which would also cut a key at a no-break space.
_KEY = re.compile(r"[ \t]*([^ \t]*)")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_CHARACTERS_OF_NUMBERS = b"0123456789+-.eE \t"


class Row(NamedTuple):
    """One vector of a text file."""

    line: int
    numbers: list[str]  # as they are written


def checked_rows(name: str) -> Iterator[tuple[str, Row]]:
    """Yield each key of a text file of vectors with its row, holding little of the file at once.

    The file may start with a header that gives the numbers of rows and of dimensions. In a key,
    bytes that are not UTF-8 become lone surrogates.

    Raises:
        InputError: With the line, for a short or long row, a NaN, or a wrong count of rows.
    """
    all_lines = read_lines(name, "utf-8", "save the vectors as UTF-8", keep_invalid_bytes=True)
    lines: Iterator[tuple[int, str]] = (pair for pair in all_lines if pair[1].strip())
    first_line, first_text = next(lines, (0, ""))
    if not first_text:
        return
    header = _HEADER.fullmatch(first_text)
    if header:
        promised_rows, dimensions = int(header["rows"]), int(header["dimensions"])
    else:
        promised_rows = None
        dimensions = sum(map(_is_number, _split_key(first_text)[1].split()))
        lines = chain([(first_line, first_text)], lines)
    if dimensions < 2:
        raise InputError(
            f"{name}:{first_line}: expected a word and two or more numbers with spaces between, "
            f"but found {first_text[:40]!r}"
        )

    rows = 0
    for line, text in lines:
        rows += 1
        if promised_rows is not None and rows > promised_rows:
            raise InputError(
                f"{name}:{line}: more rows than the {promised_rows} that line {first_line} promises"
            )
        if _has_blank_key(text, dimensions):
            continue
        key, numbers = _split_row(text, dimensions, f"{name}:{line}")
        if len(numbers) != dimensions:
            raise InputError(
                f"{name}:{line}: {key[:40]!r} has {len(numbers)} numbers, "
                f"but line {first_line} calls for {dimensions}"
            )
        yield key, Row(line, numbers)
    if promised_rows is not None and rows < promised_rows:
        raise InputError(
            f"{name}:{first_line}: promises {promised_rows} rows but {rows} follow; "
            "is the file cut short?"
        )


def _has_blank_key(text: str, dimensions: int) -> bool:
    """Whether this is the row for a space or a byte-order mark that some published files have."""
    if not text.startswith(" "):
        return False
    fields = text.split()
    return len(fields) == dimensions and _is_number(fields[0])


def _split_row(text: str, dimensions: int, location: str) -> tuple[str, list[str]]:
    """Return a row's key and its numbers."""
    key, rest = _split_key(text)
    fields = rest.split()
    extra_fields = fields[:-dimensions]
    if extra_fields and not any(map(_is_number, extra_fields)):  # a key like GloVe's ". . ."
        key, fields = " ".join([key, *extra_fields]), fields[-dimensions:]
    # Testing every field of every row would be too slow for a file of millions of rows.
    has_other_characters = rest.encode(errors="replace").translate(None, _CHARACTERS_OF_NUMBERS)
    if has_other_characters and len(fields) == dimensions:
        check_numbers(key, fields, location)
    return key, fields


def check_numbers(key: str, fields: list[str], location: str) -> None:
    """Raise an InputError that starts with `location` unless all fields are finite numbers."""
    for field in fields:
        if _NOT_FINITE.fullmatch(field):
            raise InputError(f"{location}: the vector of {key[:40]!r} holds a NaN or an infinity")
        if not _NUMBER.fullmatch(field):
            raise InputError(f"{location}: {field[:40]!r} is not a number")


def _split_key(text: str) -> tuple[str, str]:
    match = _KEY.match(text)
    assert match
    return match[1], text[match.end() :]


def _is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field) or _NOT_FINITE.fullmatch(field))
