"""What the three readers find in a file: utterances, with what each tier says of them."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ....errors import InputError
from ..source import Source
from .roles import Role

# A file of ELAN or Toolbox is held in memory whole.
MAX_FILE_CHARACTERS = 100_000_000
AFFIX_MARKS = ("-", "=")  # A morpheme has one on the side where it joins its word.


class Layer(NamedTuple):
    """What one tier says of an utterance or of a word.

    Attributes:
        tier: The tier's name, without its speaker.
        role: What the tier holds.
        values: Its one value, or else one for each morpheme.
        of_morphemes: Whether the values are of a word's morphemes.
        language: The code of the values' language, if the file gives it.
    """

    tier: str
    role: Role
    values: list[str]
    of_morphemes: bool = False
    language: str = ""


class Word(NamedTuple):
    """A word as the linguist divided the text. Punctuation may cling to it, unless `is_exact`."""

    form: str
    layers: list[Layer]
    is_exact: bool = False


@dataclass
class Utterance:
    """One sentence of the transcription. It has no `words` if no tier describes them."""

    location: str
    text: str
    layers: list[Layer] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)


def letters_of(text: str) -> str:
    """Return what two tiers' spellings of one word share: its letters, without case or accents."""
    decomposed = unicodedata.normalize("NFD", text[:1000].casefold())
    return "".join(filter(str.isalnum, decomposed))


def are_hyphenated(left: str, right: str) -> bool:
    """Return whether an affix's mark stands between two morphemes, or between their glosses."""
    return left.endswith(AFFIX_MARKS) or right.startswith(AFFIX_MARKS)


def word_of(morphemes: Iterable[str]) -> str:
    """Return the word that these morphemes spell.

    >>> word_of(["ki-", "tabu", "=pi"])
    'kitabupi'
    """
    return "".join(morpheme.strip("".join(AFFIX_MARKS)) for morpheme in morphemes)


def group_morphemes(morphemes: list[str]) -> list[list[int]]:
    """Return the indices of each word's morphemes, as their hyphens show.

    >>> group_morphemes(["ki-", "tabu", "dog", "-s"])
    [[0, 1], [2, 3]]
    """
    groups: list[list[int]] = []
    for index, morpheme in enumerate(morphemes):
        if groups and are_hyphenated(morphemes[index - 1], morpheme):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def tier_error(source: Source, kind: str, examples: dict[str, str]) -> InputError:
    """Return the error for a file whose transcription is not found, with a value from each tier."""
    listing = ", ".join(f"{name!r} ({text[:30]!r})" for name, text in list(examples.items())[:40])
    requested = source.options.field
    if requested is None:
        fault = f"cannot tell which {kind} holds the language's own text"
    else:
        fault = f"there is no {kind} {requested!r}"
    return InputError(f"{source.name}: {fault}; give `field` one of {listing}")
