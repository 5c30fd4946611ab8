"""Reading the numbered lines of a file, compressed or not, or of standard input."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from ..errors import InputError
from ..files import is_lack_of_space

Line = tuple[int, str]  # a line's number, from 1, and its text

# Limits on one line or sentence: a few compressed kilobytes can unpack to more than any memory.
MAX_CHARACTERS = 10_000_000
MAX_ROWS = 100_000

ENCODING_ADVICE = "name its encoding with `encoding`"

# Bytes that do not decode arrive as surrogates, so that the message can name their line.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_NUL = re.compile("\0")
_BYTE_ORDER_MARK = "\ufeff"
_BLOCK_CHARACTERS = 16_384

# How some binary files start, when they are decoded as UTF-8.
_BINARY_SIGNATURES = {
    "PK\3\4": "a zip archive or Office file",
    "\udcd0\udccf\x11": "an Office file",
    "PAR1\x15": "a Parquet file",
    "%PDF-": "a PDF file",
}
_TAR_SIGNATURES = ("ustar\0", "ustar  \0")
_TAR_SIGNATURE_OFFSET = 257
# A Zstandard file may begin with a "skippable frame" (RFC 8878, 3.1.2), as pzstd's files do.
# xopen recognises only an ordinary frame.
_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")


def display_name(source: str) -> str:
    """Return what messages call a path, or "-" for standard input."""
    return "<stdin>" if source == "-" else source


@contextmanager
def open_bytes(source: str) -> Iterator[BinaryIO]:
    """Open a path, or "-" for standard input, and decompress it if its content is compressed.

    Raises:
        InputError: If opening fails, or reading fails inside the `with` block.
    """
    name = display_name(source)
    try:
        with ExitStack() as stack:
            file: Any
            if source == "-":
                file = sys.stdin.buffer
            else:
                # Reopened by its descriptor, since xopen trusts a name's suffix over the content.
                named_file = stack.enter_context(Path(source).open("rb", buffering=0))
                file = stack.enter_context(open(named_file.fileno(), "rb", closefd=False))
            if not hasattr(file, "peek"):
                file = io.BufferedReader(file)
            compression = "zst" if _SKIPPABLE_FRAME.match(file.peek(4)) else None
            decompressed = xopen(file, "rb", threads=0, format=compression)
            if decompressed is not file:  # Standard input itself must stay open.
                file = stack.enter_context(decompressed)
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has its own types of error.
        if is_lack_of_space(error):  # The `with` block failed to write some other file.
            raise
        system_reason = getattr(error, "strerror", None)
        if system_reason:
            raise InputError(f"cannot read {name}: {system_reason}") from error
        raise InputError(f"{name} is damaged or cut short: {error}") from error


def read_lines(
    source: str, encoding: str, advice: str = ENCODING_ADVICE, *, keep_invalid_bytes: bool = False
) -> Iterator[Line]:
    """Yield each line of a text file with its number, without its line end or byte-order mark.

    Args:
        source: A path, or "-" for standard input. It may be compressed.
        encoding: The text's encoding.
        advice: What the error message suggests if the text is in another encoding.
        keep_invalid_bytes: Whether to yield bytes that do not decode, as lone surrogates. By
            default they are an error.

    Raises:
        InputError: If the file cannot be read, is not text, or has a line that is too long.
    """
    name = display_name(source)
    refused = _NUL if keep_invalid_bytes else NOT_TEXT
    with open_bytes(source) as file:
        try:
            text = io.TextIOWrapper(file, encoding, "surrogateescape")
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            lines_read = 0
            # Whole blocks are checked at once, which is faster than checking each line.
            while block := text.read(_BLOCK_CHARACTERS) + text.readline(MAX_CHARACTERS + 1):
                lines = block.removesuffix("\n").split("\n")
                if lines_read == 0:
                    _refuse_binary_file(lines[0], name)
                numbered_lines = enumerate(lines, lines_read + 1)
                if _is_clean(block):
                    yield from numbered_lines
                else:
                    yield from _checked_lines(numbered_lines, refused, name, encoding, advice)
                lines_read += len(lines)
        except UnicodeError as error:
            raise InputError(f"{name} is not {encoding} text ({error}); {advice}") from error
        finally:
            if not text.closed:
                text.detach()  # Otherwise standard input would be closed with the wrapper.


def check_sentence_size(rows: int, characters: int, file_name: str, first_line: int) -> None:
    """Raise an InputError if a sentence has grown past the limits, before it fills the memory."""
    if rows > MAX_ROWS or characters > MAX_CHARACTERS:
        raise InputError(
            f"{file_name}:{first_line}: the sentence that starts here is longer than the limit of "
            f"{MAX_ROWS:,} rows or {MAX_CHARACTERS:,} characters; is its end marked?"
        )


def _refuse_binary_file(first_line: str, name: str) -> None:
    for signature, kind in _BINARY_SIGNATURES.items():
        if first_line.startswith(signature):
            raise InputError(f"{name} is {kind}, not plain text")
    if first_line.startswith(_TAR_SIGNATURES, _TAR_SIGNATURE_OFFSET):
        raise InputError(f"{name} is a tar archive; unpack it, and give the folder")


def _is_clean(block: str) -> bool:
    """Return whether a block surely holds nothing for `_checked_lines` to refuse or remove."""
    if len(block) > MAX_CHARACTERS or "\0" in block or _BYTE_ORDER_MARK in block:
        return False
    return block.isascii() or not NOT_TEXT.search(block)


def _checked_lines(
    lines: Iterable[Line], refused: re.Pattern[str], name: str, encoding: str, advice: str
) -> Iterator[Line]:
    for number, line in lines:
        if refused.search(line):
            fault = "holds a NUL, so it is" if "\0" in line else "is"
            raise InputError(f"{name}:{number}: this line {fault} not {encoding} text; {advice}")
        if len(line) > MAX_CHARACTERS:
            raise InputError(
                f"{name}:{number}: this line is longer than the limit of "
                f"{MAX_CHARACTERS:,} characters; break it into lines"
            )
        # Files that were joined with `cat` have byte-order marks in the middle too.
        yield number, line.lstrip(_BYTE_ORDER_MARK)
