"""Writing sentences as CoNLL-U."""

import gzip
import os
import sys
from collections.abc import Iterable

from ...files import atomic_write
from .sentence import as_sentence


def write_corpus(
    sentences: Iterable[Iterable[str]], path: str | os.PathLike[str] | None = None
) -> None:
    """Stream CoNLL-U in UTF-8 to a file (gzipped if named .gz), or to standard output.

    The file appears only when the last sentence is written, so it may also be the input.
    """
    blocks = (as_sentence(sentence).to_conllu().encode() for sentence in sentences)
    if path is not None and os.fspath(path) != "-":
        with atomic_write(path) as file:
            if os.fspath(path).endswith(".gz"):
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                    zipped.writelines(blocks)
            else:
                file.writelines(blocks)
    elif hasattr(sys.stdout, "buffer"):
        # Bytes, since the text layer would use the locale's encoding and line ends.
        sys.stdout.flush()
        for block in blocks:
            sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()
    else:  # a notebook
        for block in blocks:
            sys.stdout.write(block.decode())
