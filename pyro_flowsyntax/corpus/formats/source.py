"""What every reader takes (a Source) and what it returns (a Reading)."""

import io
import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import InputError
from ..lines import ENCODING_ADVICE, Line
from ..sentence import Sentence
from ..tokenisation.settings import Tokenisation

# A file's format and layout are detected from about this much of its start.
SAMPLE_CHARACTERS = 50_000


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a corpus. `read_corpus` describes the first four fields.

    Attributes:
        tokenisation: How to split running text into sentences and words.
        advice: What the error message suggests if a file is in another encoding.
        mixed: Whether the files may be of several kinds. If so, `columns` applies only to the
            tables among them, and `field` only to those with records or tiers.
    """

    format: str | None = None
    encoding: str = "utf-8"
    columns: tuple[str, ...] | None = None
    field: str | None = None
    tokenisation: Tokenisation = Tokenisation()
    advice: str = ENCODING_ADVICE
    mixed: bool = False


@dataclass(frozen=True)
class Source:
    """A file that is being read.

    Attributes:
        name: What messages call the file.
        lines: All its lines, from the first. They can be iterated only once.
        sample: Its first lines, which can be inspected freely.
        options: What the caller asked for.
        sentence_ids: Numbers for the sentences of running text, shared by all the corpus's files.
        given_warnings: What the user has been warned of, shared likewise.
    """

    name: str
    lines: Iterator[Line]
    sample: list[Line]
    options: Options
    sentence_ids: Iterator[int]
    given_warnings: set[str] = field(default_factory=set)

    @property
    def sample_texts(self) -> list[str]:
        """The sample's lines without their numbers. A huge line is shortened."""
        return [line[:SAMPLE_CHARACTERS] for _, line in self.sample]

    def warn(self, message: str) -> None:
        """Warn of something in this file, unless an earlier file of the corpus had the same."""
        if message not in self.given_warnings:
            self.given_warnings.add(message)
            warnings.warn(f"{self.name}: {message}", stacklevel=2)

    def whole_text(self, most_characters: int, advice: str) -> str:
        """Return all the lines as one text, or refuse with `advice` if there are too many."""
        text = io.StringIO()
        for _, line in self.lines:
            text.write(line + "\n")
            if text.tell() > most_characters + 1:
                raise InputError(
                    f"{self.name} is longer than {most_characters:,} characters; {advice}"
                )
        return text.getvalue()


class Reading(NamedTuple):
    """A reader's result.

    Attributes:
        description: The format that the file is read as, in words for the user.
        sentences: The file's sentences, which are read as they are asked for.
    """

    description: str
    sentences: Iterator[Sentence]


def take_sample(lines: Iterable[Line]) -> tuple[Iterator[Line], list[Line]]:
    """Return an iterator over all the lines, and a list of the first of them."""
    remaining = iter(lines)
    sample = []
    characters = 0
    for number, text in remaining:
        sample.append((number, text))
        characters += len(text) + 1
        if characters > SAMPLE_CHARACTERS:
            break
    return itertools.chain(sample, remaining), sample
