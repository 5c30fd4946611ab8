"""The numbered lines of a file, gzipped or not, or of standard input."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...errors import InputError

Line = tuple[int, str]

# Bytes that do not decode arrive as surrogates, so that the message can name their line.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def display_name(source: str) -> str:
    return "<stdin>" if source == "-" else source


@contextmanager
def open_bytes(source: str) -> Iterator[io.BufferedIOBase]:
    """Open a path or "-", unzipping if need be. A failure to read becomes an InputError."""
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if source == "-" else None
            file = file or stack.enter_context(Path(source).open("rb"))
            if not hasattr(file, "peek"):
                file = io.BufferedReader(file)
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{display_name(source)} is damaged or cut short: {error}") from error
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot read {display_name(source)}: {reason}") from error


def read_lines(
    source: str, encoding: str, advice: str = "name its encoding with `encoding`"
) -> Iterator[Line]:
    """Yield each line with its number, without its line end or a byte-order mark."""
    name = display_name(source)
    with open_bytes(source) as file:
        try:
            text = io.TextIOWrapper(file, encoding, "surrogateescape")  # type: ignore[type-var]
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
        try:
            for number, line in enumerate(text, 1):
                if ("\0" in line or not line.isascii()) and _NOT_TEXT.search(line):
                    if line.startswith("PK\3\4"):
                        raise InputError(f"{name} is a zip archive or Office file, not plain text")
                    fault = "holds a NUL, so it is" if "\0" in line else "is"
                    raise InputError(
                        f"{name}:{number}: this line {fault} not {encoding} text; {advice}"
                    )
                # Files joined with `cat` have marks in the middle too.
                yield number, line.lstrip("\ufeff").rstrip("\n")
        except UnicodeError as error:
            raise InputError(f"{name} is not {encoding} text ({error}); {advice}") from error
        finally:
            if not text.closed:
                text.detach()  # or standard input would be closed with the wrapper
