"""Reading a corpus from files, folders and standard input."""

import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ..errors import InputError
from .folders import list_files
from .formats.columns import checked_columns
from .formats.registry import FORMATS, read_source
from .formats.source import Options, Reading, Source, take_sample
from .letter_hint import with_letter_hint
from .lines import display_name, read_lines
from .sentence import Sentence
from .tokenisation.settings import Tokenisation

Sources = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read_corpus(
    sources: Sources,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    columns: str | Sequence[str] | None = None,
    field: str | None = None,
    language: str | None = None,
    letters: str | None = None,
    cutting: Tokenisation | None = None,
) -> list[Sentence]:
    """Read all the sentences of a corpus.

    Args:
        sources: A file, a folder, "-" for standard input, or a list of these. Any file may be
            compressed with gzip, bzip2, xz or Zstandard.
        format: "conllu", "conllx", "columns", "mrg", "tagged", "records", "elan", "flex",
            "toolbox", "text" or "prose". By default each file's format is detected.
        encoding: The files' text encoding.
        columns: What each column of a table holds, as in "FORM,XPOS,_". A column named _ is not
            read. By default the columns are detected.
        field: The field of JSON or CSV records that holds the text or the tokens, or the tier
            of ELAN, the marker of Toolbox or the writing system of FLEx.
        language: The ISO 639 code of the language, for tokenising running text. It replaces the
            language in `cutting`.
        letters: The marks that are letters in running text, such as "':" for a glottal stop and a
            length mark. They replace those in `cutting`.
        cutting: A model's `cutting` attribute, to tokenise running text in the same way as the
            model's training text.

    Returns:
        The sentences, in the order of the files.

    Raises:
        InputError: If a file cannot be read. The message names the file, and the line if it can.
    """
    options = checked_options(format, encoding, columns, field, language, cutting, letters)
    return list(_sentences_of(iter_files(sources, options), cutting))


def iter_corpus(
    sources: Sources,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    columns: str | Sequence[str] | None = None,
    field: str | None = None,
    language: str | None = None,
    letters: str | None = None,
    cutting: Tokenisation | None = None,
) -> Iterator[Sentence]:
    """Read a corpus one sentence at a time, so that it need not fit in memory.

    The arguments are those of `read_corpus`.

    Returns:
        An iterator over the sentences, in the order of the files.

    Raises:
        InputError: At once if an option is wrong or a path does not exist. A fault inside a file
            is raised when the iterator reaches it.
    """
    options = checked_options(format, encoding, columns, field, language, cutting, letters)
    return _sentences_of(iter_files(sources, options), cutting)


def checked_options(
    format: str | None,
    encoding: str,
    columns: str | Sequence[str] | None,
    field: str | None,
    language: str | None,
    cutting: Tokenisation | None,
    letters: str | None = None,
) -> Options:
    """Check the keyword arguments of `read_corpus`, and return them as Options."""
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if not isinstance(cutting, Tokenisation | None):
        raise InputError(f"`cutting` takes a model's tokenisation settings, not {cutting!r:.40}")
    column_names = None if columns is None else checked_columns(columns)
    tokenisation = (cutting or Tokenisation()).overruled(language, letters)
    return Options(
        format=format,
        encoding=encoding,
        columns=column_names,
        field=None if field is None else str(field),
        tokenisation=tokenisation,
    )


def iter_files(sources: Sources, options: Options) -> Iterator[tuple[str, Reading]]:
    """Open the files of `sources` one at a time.

    Returns:
        An iterator over each file's name and its Reading: a description of its format, and an
        iterator over its sentences.
    """
    if options.columns and options.field is not None and not options.mixed:
        raise InputError("`columns` is for a word a row, and `field` for a text a row; give one")
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    # Listed now, so that a mistyped last path is refused before the first file is worked on.
    files = [file for source in sources for file in list_files(os.fspath(source))]
    sentence_ids = itertools.count(1)
    given_warnings: set[str] = set()

    def open_file(file: str) -> tuple[str, Reading]:
        name = display_name(file)
        lines, sample = take_sample(read_lines(file, options.encoding, options.advice))
        return name, read_source(Source(name, lines, sample, options, sentence_ids, given_warnings))

    return map(open_file, files)


def _sentences_of(
    files: Iterable[tuple[str, Reading]], cutting: Tokenisation | None
) -> Iterator[Sentence]:
    sentences = (sentence for _, reading in files for sentence in reading.sentences)
    if cutting is not None:  # Text for a model should be tokenised as its training text was.
        return sentences
    warn = partial(warnings.warn, stacklevel=3)
    return with_letter_hint(sentences, warn, lambda marks: f"letters={marks!r}")
