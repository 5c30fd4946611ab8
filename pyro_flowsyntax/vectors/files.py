"""Reading and writing files of word vectors, through gensim.

gensim is given only plain local files. It would otherwise choose a decompressor by a file's suffix
and not by its content, and take some names for URLs.
"""

from __future__ import annotations

import io
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from ..corpus.lines import open_bytes
from ..errors import InputError
from ..files import (
    compressed_write,
    is_lack_of_space,
    naming_errors,
    open_for_writing,
    without_compression,
)
from .folding import folded_forms, normalise
from .text_rows import check_numbers, checked_rows

if TYPE_CHECKING:  # gensim is slow to import.
    from gensim.models import KeyedVectors

Kind = Literal["text", "binary word2vec", "fastText", "pickle"]
Table = dict[str, np.ndarray]
T = TypeVar("T")

# Files list their commonest words first. So many are kept for text that is tagged later.
_OTHER_WORDS = 100_000

_FASTTEXT_START = (793712314).to_bytes(4, "little")
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]|\(dp\d+\r?\n|\}q[\0\1]|ccopy_reg\r?\n")
_HEADER_AND_FIRST_KEY = re.compile(rb"\d+ (?P<dimensions>\d+) *\n[^ \n]+ ")
_REST_OF_TEXT_ROW = re.compile(rb"[-+\d][-+.,\w ]*\r?\n")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NOT_ASCII_TEXT = re.compile(rb"[^\t\n\r -~]")
_INVALID_BYTE = re.compile("[\udc80-\udcff]")  # as Python's "surrogateescape" decodes it
_NO_BREAK_SPACE = "\u00a0"


def read_vectors(
    path: str | os.PathLike[str], words: Collection[str], *, trust_pickle: bool = False
) -> KeyedVectors:
    """Read the vectors that a corpus needs from a file.

    Args:
        path: A file in word2vec's text or binary format, GloVe's, or fastText's .vec or .bin. Its
            kind and its compression are told from its content.
        words: The corpus's words.
        trust_pickle: Whether the file may be one that gensim saved, or a pickled dictionary.
            Loading those can run any code.

    Returns:
        The vectors of `words` and of their folded forms, and of the first 100,000 other keys, in
        the order of the file. Keys are in NFC, and of duplicates the first wins. Keys that are not
        UTF-8 are left out.

    Raises:
        InputError: If the file is missing or damaged, or is a pickle that is not trusted.
    """
    name = os.fspath(path)
    kind = check_vector_file(name, trust_pickle)
    corpus_words = {normalise(word) for word in words}
    try:
        if kind == "text":
            table = _read_text(name, corpus_words)
        else:
            table = _read_binary(name, kind, corpus_words)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, gensim and pickle may raise anything.
        if is_lack_of_space(error):  # for a temporary file, which the error names
            raise
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"cannot read {name} as {kind} vectors ({reason})") from error
    if not table:
        raise InputError(f"{name} holds no vectors")
    dimensions = len(next(iter(table.values())))
    return _keyed_vectors(_restore_spaces(table, corpus_words), dimensions)


def write_vectors(vectors: KeyedVectors, path: str | os.PathLike[str]) -> None:
    """Write vectors in word2vec's format, without rounding.

    The format cannot hold a space in a key, so a no-break space is written in its place.
    `read_vectors` and `folded_forms` match that with the space.

    Args:
        vectors: The vectors, which are written in their order.
        path: The file. It is binary if its name ends in .bin, and otherwise text. A further .gz,
            .bz2, .xz or .zst compresses it.
    """
    table: Table = {}
    for key, vector in zip(vectors.index_to_key, vectors.vectors, strict=True):
        table.setdefault(re.sub("[ \t\r\n]", _NO_BREAK_SPACE, key), vector)
    writable = _keyed_vectors(table, vectors.vector_size)
    writable.expandos["count"] = np.arange(len(table), 0, -1)  # gensim sorts the keys by this.
    binary = without_compression(os.fspath(path).lower()).endswith(".bin")
    with compressed_write(path) as file, _temporary_path() as plain:
        with naming_errors(plain):
            writable.save_word2vec_format(str(plain), binary=binary)
        with plain.open("rb") as written:
            shutil.copyfileobj(written, file)


def check_vector_file(name: str, trust_pickle: bool) -> Kind:
    """Return the kind of a file of vectors, having read only its start.

    Raises:
        InputError: If the file cannot be read, or is a pickle and `trust_pickle` is false.
    """
    if Path(name).exists() and not Path(name).is_file():
        raise InputError(f"cannot read vectors from {name}: it is a folder or a pipe, not a file")
    with open_bytes(name) as file:
        kind = _kind_of(file.read(1 << 16))
    if kind == "pickle" and not trust_pickle:
        raise InputError(
            f"{name} is a pickle, which can run any code when loaded; "
            "if you trust its source, give `trust_pickle=True`"
        )
    return kind


def _kind_of(start: bytes) -> Kind:
    """Tell the kind of file from its first bytes, since .bin and .vec are used for anything."""
    if start.startswith(_FASTTEXT_START):
        return "fastText"
    if _PICKLE_START.match(start):
        return "pickle"
    header = _HEADER_AND_FIRST_KEY.match(start)
    if header is None:
        return "text"
    first_vector = start[header.end() :][: 4 * int(header["dimensions"])]
    # After a short row of text, these bytes reach into the next key, which need not be ASCII.
    binary_byte = _CONTROL_BYTE if _REST_OF_TEXT_ROW.match(first_vector) else _NOT_ASCII_TEXT
    return "binary word2vec" if binary_byte.search(first_vector) else "text"


def _read_text(name: str, corpus_words: set[str]) -> Table:
    """Read a text file. gensim gets only the rows that are kept, so the file may be huge."""
    from gensim.models import KeyedVectors

    line_of: dict[str, int] = {}
    rows = _with_valid_keys(checked_rows(name), name)
    with _temporary_path() as excerpt:
        with io.TextIOWrapper(open_for_writing(excerpt), "ascii") as file:
            for key, row in _select(rows, corpus_words):
                line_of[key] = row.line
                print(row.line, " ".join(row.numbers), file=file)  # A key might hold a space.
        if not line_of:
            return {}
        try:
            # gensim parses float64 faster than float32.
            by_line = KeyedVectors.load_word2vec_format(
                str(excerpt), no_header=True, datatype=np.float64
            )
        except ValueError:  # gensim names no line, so look for it.
            for key, row in checked_rows(name):
                check_numbers(key, row.numbers, f"{name}:{row.line}")
            raise
    return {
        key: _checked_vector(by_line[str(line)], key, f"{name}:{line}")
        for key, line in line_of.items()
    }


def _read_binary(name: str, kind: Kind, corpus_words: set[str]) -> Table:
    """Read any other file, which is loaded whole."""
    with _path_for_gensim(name) as path:
        loaded = _load(str(path), kind)
    keys = loaded if isinstance(loaded, Mapping) else loaded.index_to_key
    # gensim leaves None in the place of a duplicate.
    entries = ((key, loaded[key]) for key in keys if key is not None)
    table = dict(_select(_with_valid_keys(entries, name), corpus_words))
    # fastText holds every word: one that is not listed gets a vector from its spelling.
    for word in sorted(corpus_words):
        if word in loaded and not any(form in table for form in folded_forms(word)):
            table[word] = loaded[word]
    table = {key: _checked_vector(vector, key, name) for key, vector in table.items()}
    shapes = {vector.shape for vector in table.values()}
    if len(shapes) > 1 or any(len(shape) != 1 or shape[0] < 2 for shape in shapes):
        raise InputError(f"{name}: the vectors must all have the same length, of two or more")
    return table


def _load(path: str, kind: Kind) -> Any:
    """Return gensim's vectors, or a dictionary of vectors."""
    from gensim import models, utils

    if kind == "fastText":
        return models.fasttext.load_facebook_vectors(path)
    if kind == "binary word2vec":
        return models.KeyedVectors.load_word2vec_format(
            path, binary=True, unicode_errors="surrogateescape"
        )
    unpickled = utils.unpickle(path)
    if isinstance(unpickled, Mapping):
        return unpickled
    # Loading it again through its class fetches the arrays that gensim keeps in files beside it.
    model = type(unpickled).load(path)
    return getattr(model, "wv", model)


def _with_valid_keys(entries: Iterable[tuple[str, T]], name: str) -> Iterator[tuple[str, T]]:
    """Yield the entries whose keys are UTF-8, and then warn of any others.

    Published files have a few, since word2vec cuts a long key in the middle of a character.

    Raises:
        InputError: If most keys are not UTF-8, so that the file must be in another encoding.
    """
    valid, invalid, example = 0, 0, b""
    for key, value in entries:
        if _INVALID_BYTE.search(key):
            invalid += 1
            example = example or key[:40].encode(errors="surrogateescape")
        else:
            valid += 1
            yield key, value
    fault = f"{name}: {invalid:,} of {valid + invalid:,} keys are not UTF-8, such as {example!r}"
    if invalid > valid:
        raise InputError(f"{fault}; save the vectors as UTF-8")
    if invalid:
        warnings.warn(f"{fault}; they are left out", stacklevel=2)


def _select(entries: Iterable[tuple[str, T]], corpus_words: set[str]) -> Iterator[tuple[str, T]]:
    """Yield the entries that are kept, with their keys in NFC."""
    needed = {form for word in corpus_words for form in folded_forms(word)}
    seen: set[str] = set()
    other_words = 0
    for spelling, value in entries:
        key = normalise(spelling)
        if key in seen:
            continue
        if key not in needed:
            if other_words == _OTHER_WORDS:
                continue
            other_words += 1
        seen.add(key)
        yield key, value


def _checked_vector(values: Any, key: str, location: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        vector = np.asarray(values, dtype=np.float32)
    if not np.isfinite(vector).all():
        raise InputError(f"{location}: the vector of {key[:40]!r} holds a NaN or an infinity")
    return vector


def _restore_spaces(table: Table, corpus_words: set[str]) -> Table:
    """Undo `write_vectors`' no-break spaces, where the corpus has the word with plain ones."""
    spaced = {word.replace(" ", _NO_BREAK_SPACE): word for word in corpus_words - table.keys()}
    restored = {}
    for key, vector in table.items():
        word = key if key in corpus_words else spaced.get(key, key)
        restored[word] = vector
    return restored


def _keyed_vectors(table: Table, dimensions: int) -> KeyedVectors:
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(dimensions)
    if table:
        vectors.add_vectors(list(table), np.stack(list(table.values())))
    return vectors


@contextmanager
def _path_for_gensim(name: str) -> Iterator[Path]:
    """Give the file's path if its suffix tells the truth about it, or else an unpacked copy's."""
    path = Path(name).absolute()
    with path.open("rb") as raw, open_bytes(name) as unpacked:
        start = raw.read(8)
        is_compressed = start != unpacked.read(8)
    if is_compressed:
        suffix_is_true = (path.suffix, start[:2]) in {(".gz", b"\x1f\x8b"), (".bz2", b"BZ")}
    else:
        suffix_is_true = without_compression(path.name) == path.name
    if suffix_is_true:
        yield path
        return
    with _temporary_path() as copy:
        with open_bytes(name) as unpacked, open_for_writing(copy) as file:
            shutil.copyfileobj(unpacked, file)
        yield copy


@contextmanager
def _temporary_path() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "vectors")
