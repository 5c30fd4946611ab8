"""Reading a stream to its end, and then again, without holding it in memory."""

import pickle
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, TypeVar

T = TypeVar("T")
_BATCH = 2000  # items that are in memory at once


def spooled(items: Iterator[T]) -> Iterator[T]:
    """Write all the items to a temporary file now, and return an iterator that reads them back."""
    file = tempfile.TemporaryFile()  # noqa: SIM115, since the iterator closes it
    batches = 0
    try:
        while batch := list(islice(items, _BATCH)):
            pickle.dump(batch, file)
            batches += 1
    except BaseException:
        file.close()
        raise
    return _read_back(file, batches)


def _read_back(file: IO[bytes], batches: int) -> Iterator:
    with file:
        file.seek(0)
        for _ in range(batches):
            yield from pickle.load(file)
