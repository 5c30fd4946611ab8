"""The options that all commands share for reading corpora, and the messages on what was read."""

import inspect
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from .shared import Threads, computing, option

if TYPE_CHECKING:
    from ..corpus import Sentence
    from ..corpus.tokenisation.settings import Tokenisation

Format = Annotated[
    str | None,
    option(
        "conllu, conllx, columns, mrg, tagged (word/TAG), records (JSON, CSV), elan, flex, "
        "toolbox, text (tokenised) or prose. By default it is detected.",
        metavar="NAME",
    ),
]
Columns = Annotated[
    str | None, option("What a table's columns hold; _ is not read.", metavar="FORM,XPOS,_")
]
Field = Annotated[
    str | None,
    option(
        "What holds the text: a field of JSON or CSV, a tier of ELAN or a marker of Toolbox.",
        metavar="NAME",
    ),
]
Language = Annotated[
    str | None, option("The language of running text, such as fr.", metavar="CODE")
]
Letters = Annotated[
    str | None,
    option('The marks that are letters in running text, such as "\':".', metavar="MARKS"),
]
Encoding = Annotated[str, option("The encoding of the corpora. [default: utf-8]", metavar="NAME")]
Quiet = Annotated[bool, option("Show no progress, nor what was read.", "--quiet")]

_PREVIEW_WORDS = 15
_PREVIEW_WORD_LENGTH = 40  # characters
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(kw_only=True)
class Reader:
    """Reads corpora as the user asked. Each field is an option of the command line."""

    format: Format = None
    columns: Columns = None
    field: Field = None
    language: Language = None
    letters: Letters = None
    encoding: Encoding = "utf-8"
    quiet: Quiet = False

    def read(
        self,
        sources: str | list[str],
        cutting: "Tokenisation | None" = None,
        overrule: str = "--format, --columns or --field",
        **changes: Any,
    ) -> Iterator["Sentence"]:
        """Yield the sentences one at a time, and tell the user how the files were understood.

        Args:
            sources: Files, folders, or "-" for standard input.
            cutting: How to tokenise running text. Pass a model's, to match its training text.
            overrule: The flags to suggest in case a file's format was detected wrongly. If it is
                empty, none are suggested.
            changes: Further fields of the corpus reader's `Options`, such as `advice`.
        """
        from ..corpus.letter_hint import with_letter_hint

        sentences = self._read(sources, cutting, overrule, changes)
        if cutting is not None:  # Text for a model should be tokenised as its training text was.
            return sentences
        return with_letter_hint(sentences, lambda hint: self.say(f"hint: {hint}"), _letters_flag)

    def _read(
        self,
        sources: str | list[str],
        cutting: "Tokenisation | None",
        overrule: str,
        changes: dict[str, Any],
    ) -> Iterator["Sentence"]:
        from ..corpus.reading import checked_options, iter_files

        options = checked_options(
            self.format,
            self.encoding,
            self.columns,
            self.field,
            self.language,
            cutting,
            self.letters,
        )
        options = replace(options, **changes)

        file_names = []
        announced_formats = set()  # A folder may hold thousands of files that are alike.
        sentence_count = 0
        word_count = 0
        for file_name, (file_format, sentences) in iter_files(sources, options):
            file_names.append(file_name)
            for sentence in sentences:
                if file_format not in announced_formats:
                    announced_formats.add(file_format)
                    self._announce(file_name, file_format, sentence, overrule)
                sentence_count += 1
                word_count += len(sentence)
                yield sentence

        size = f"{_count_of(sentence_count, 'sentence')} of {_count_of(word_count, 'word')}"
        origin = file_names[0] if len(file_names) == 1 else f"{len(file_names):,} files"
        self.say(f"read {size} from {origin}")

    def say(self, message: str) -> None:
        """Print a message on standard error, unless the user gave --quiet."""
        if not self.quiet:
            print(message, file=sys.stderr, flush=True)

    def _announce(self, file_name: str, file_format: str, first: "Sentence", overrule: str) -> None:
        """Show the user enough to notice that a file has been misread."""
        self.say(f"reading {file_name} as {file_format}")
        self.say(f"  first sentence: {_preview(first)}")
        if overrule:
            self.say(f"  if that is wrong, give {overrule}")


def reads_corpora(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command that takes a `reader`, to give it the options for reading, and --threads.

    Typer makes an option of each parameter in a function's signature. The decorated command
    therefore has the fields of `Reader` in the place of `reader`, and builds one from them.
    """

    @wraps(command)
    def with_options(*arguments: Any, threads: Threads = None, **options: Any) -> None:
        reader_options = {}
        for field in fields(Reader):
            reader_options[field.name] = options.pop(field.name, field.default)
        reader = Reader(**reader_options)
        with computing(threads, reader.quiet):
            command(*arguments, reader=reader, **options)

    parameters = dict(inspect.signature(command).parameters)
    del parameters["reader"]
    parameters.update(inspect.signature(Reader).parameters)
    parameters["threads"] = inspect.Parameter(
        "threads", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Threads
    )
    signature = inspect.Signature(list(parameters.values()))
    with_options.__signature__ = signature  # type: ignore[attr-defined]
    with_options.__annotations__ = {
        name: parameter.annotation for name, parameter in parameters.items()
    }
    return with_options


def _preview(sentence: "Sentence") -> str:
    """Return the sentence's first words, with bars between them so that a space in one shows."""
    words = [word[:_PREVIEW_WORD_LENGTH] for word in sentence[:_PREVIEW_WORDS]]
    if len(sentence) > _PREVIEW_WORDS:
        words.append("...")
    # The terminal would obey a file's control characters.
    return _CONTROL_CHARACTERS.sub("?", " | ".join(words))


def _letters_flag(marks: str) -> str:
    """Return the flag in double quotes, which every shell takes, unless a mark is special there."""
    if set(marks) & set('!`"$\\'):
        return f"--letters {shlex.quote(marks)}"
    return f'--letters "{marks}"'


def _count_of(number: int, noun: str) -> str:
    """Return "1 word", or "2,000 words"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"
