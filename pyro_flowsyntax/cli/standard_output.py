"""Standard output, made to name itself in its errors, as when it goes to a full disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from ..files import naming_errors

STANDARD_OUTPUT = "standard output"


@contextmanager
def naming_standard_output() -> Iterator[None]:
    """Return a context in which a failure to print has `STANDARD_OUTPUT` as its `filename`."""
    try:
        with redirect_stdout(_NamedOutput(sys.stdout)):
            yield
            sys.stdout.flush()
    finally:
        _discard_what_cannot_be_written()


class _NamedOutput:
    """Stands in for standard output, or for the stream of bytes beneath it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, content: str | bytes) -> int:
        with naming_errors(STANDARD_OUTPUT):
            return self._stream.write(content)

    def flush(self) -> None:
        with naming_errors(STANDARD_OUTPUT):
            self._stream.flush()

    @property
    def buffer(self) -> "_NamedOutput":
        return _NamedOutput(self._stream.buffer)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _discard_what_cannot_be_written() -> None:
    """Keep Python from trying again at exit, which would print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
