"""Reading a corpus from files, folders and standard input."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import InputError
from .brackets import read_brackets
from .cutting import Cutting
from .detection import FORMATS, detect_format, format_from_name
from .lines import Line, display_name, read_lines
from .prose import read_prose
from .sentence import Sentence
from .tables import read_table

Sources = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SAMPLE_CHARACTERS = 50_000
_NOT_CORPORA = {"readme", "license", "licence"}


def iter_corpus(
    sources: Sources, *, format: str | None = None, encoding: str = "utf-8"
) -> Iterator[Sentence]:
    """Yield the sentences of files, folders or "-" (standard input) in order, in flat memory.

    `format` is one of `FORMATS`; by default each file's is detected. Any file may be gzipped.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    # Listed now, so that a mistyped last path is refused before the first file is worked on.
    files = [file for source in sources for file in _list_files(os.fspath(source))]
    ids = itertools.count(1)
    return (sentence for file in files for sentence in _read_file(file, format, encoding, ids))


def read_corpus(
    sources: Sources, *, format: str | None = None, encoding: str = "utf-8"
) -> list[Sentence]:
    """All the sentences of `iter_corpus`, as a list."""
    return list(iter_corpus(sources, format=format, encoding=encoding))


def _list_files(source: str) -> list[str]:
    path = Path(source)
    if source != "-" and not (source and os.path.exists(source)):  # noqa: PTH110 (never raises)
        raise InputError(f"cannot read {source}: no such file or folder")
    if source == "-" or not path.is_dir():
        return [source]
    files = []
    for folder, subfolders, names in os.walk(path, onerror=_refuse_folder, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        files += [
            Path(folder, name)
            for name in names
            if not name.startswith(".") and name.partition(".")[0].lower() not in _NOT_CORPORA
        ]
    if not files:
        raise InputError(f"the folder {source} holds no corpus files")
    files.sort(key=lambda file: file.parts)
    # Treebanks ship with logs, statistics and plain-text copies of the same sentences.
    others = [file for file in files if not format_from_name(file.name)]
    if 0 < len(others) < len(files):
        logging.getLogger(__name__).warning(
            "%s: reading the treebank files only; left out %d more, such as %s",
            *(source, len(others), others[0].name),
        )
        files = [file for file in files if format_from_name(file.name)]
    return list(map(str, files))


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")


def _read_file(
    source: str, format: str | None, encoding: str, ids: Iterator[int]
) -> Iterator[Sentence]:
    name = display_name(source)
    rest = read_lines(source, encoding)
    start = _take_sample(rest)
    sample = [line for _, line in start]
    lines = itertools.chain(start, rest)
    format = format or format_from_name(name) or detect_format(sample, name)
    if format == "text":
        for number, line in lines:
            if words := line.split():
                yield Sentence(words, location=f"{name}:{number}")
    elif format == "prose":
        yield from read_prose(lines, sample, name, ids, Cutting())
    elif format == "mrg":
        yield from read_brackets(lines, name)
    else:
        yield from read_table(lines, sample, name, conll=format != "columns")


def _take_sample(lines: Iterator[Line]) -> list[Line]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line[1].strip())
        if size > _SAMPLE_CHARACTERS:
            break
    return sample
