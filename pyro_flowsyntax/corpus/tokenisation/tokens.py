"""Tokens as stretches of a sentence's text, and what the three kinds of correction share.

As in Universal Dependencies, a *token* is a piece of the text. Most tokens are one *word*. A
*multiword token* is several words, which need not spell it: German "zum" is "zu" and "dem".
"""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

# No correction concerns a longer piece of text, so a model never holds much of a sentence.
MAX_CHARACTERS = 40
URL_OR_EMAIL = (
    r"""(?:https?://|www\.)[^\s<>"“”\u3000-\u303f\uff01-\uff1f]*[\w/]"""
    r"|(?<![\w.+-])[\w.+-]++@\w[\w.-]*\w"
)


class Token(NamedTuple):
    """The characters of a text from `start` to `end`."""

    start: int
    end: int
    words: tuple[str, ...] = ()  # of a multiword token; any other token has none here


class Example(NamedTuple):
    """A labelled sentence's text, with the tokens that we give it and those that the user gave."""

    text: str
    predicted: list[Token]
    gold: list[Token]

    def gold_between(self, start: int, end: int) -> list[Token]:
        """Return the gold tokens that make up this stretch, or none if one crosses its edge."""
        first, last = bisect_left(self.gold, (start,)), bisect_left(self.gold, (end,))
        inside = self.gold[first:last]  # those that start in the stretch
        if inside and inside[0].start == start and inside[-1].end == end:
            return inside
        return []


def locate(forms: Iterable[str], text: str) -> list[Token]:
    """Return the tokens with these forms, which come in this order in the text."""
    tokens = []
    end = 0
    for form in forms:
        start = text.index(form, end)
        end = start + len(form)
        tokens.append(Token(start, end))
    return tokens


def as_letters(match: regex.Match) -> str:
    """Return a letter for each character of the match, to mask what must stay in one word."""
    return "x" * len(match[0])


def skip_space(text: str, offset: int) -> int:
    return offset + 1 if text[offset] == " " else offset


def composed(text: str) -> str:
    """Return a short text in Unicode's composed form. A long one could take quadratic time."""
    return text if len(text) > 1000 else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=1 << 16)
def fold(text: str) -> str:
    """Return the spelling that corrections are listed under, whatever the case or the keyboard.

    >>> fold("O’R"), fold("İzmir")
    ("o'r", 'izmir')
    """
    return composed(text).replace("İ", "i").replace("’", "'").casefold()


def cut_like(text: str, folded_pieces: Sequence[str]) -> list[str] | None:
    """Cut the text into pieces that fold to the given ones. Return None if there are none.

    Folding can change a text's length, so the lengths of the folded pieces are no guide.

    >>> cut_like("Straßenbahn", ["strassen", "bahn"])
    ['Straßen', 'bahn']
    """
    pieces = []
    for folded in folded_pieces:
        text = text.lstrip(" ")
        ends = [end for end in range(1, len(text) + 1) if fold(text[:end]) == folded]
        if not ends:
            return None
        pieces.append(text[: ends[-1]])
        text = text[ends[-1] :]
    return None if text else pieces


def without_capitals_of(form: str, words: Sequence[str]) -> tuple[str, ...]:
    """Return a multiword token's words as they would be if the token were in lower case."""
    if _is_all_capitals(form) or cut_like(form, [fold(word) for word in words]):
        return tuple(map(_lower, words))
    if form[0].isupper():
        return (_lower(words[0]), *words[1:])
    return tuple(words)


def with_capitals_of(form: str, words: Sequence[str]) -> tuple[str, ...]:
    """Return a multiword token's words, in the token's own letters or at least in its case.

    >>> with_capitals_of("Zum", ["zu", "dem"]), with_capitals_of("McCoy’s", ["mccoy", "'s"])
    (('Zu', 'dem'), ('McCoy', '’s'))
    """
    spelled = cut_like(form, [fold(word) for word in words])
    if spelled:
        return tuple(spelled)
    if _is_all_capitals(form):
        return tuple(word.upper() for word in words)
    if form[0].isupper():
        return (words[0][0].upper() + words[0][1:], *words[1:])
    return tuple(words)


def _is_all_capitals(form: str) -> bool:
    return form.isupper() and sum(character.isupper() for character in form) > 1


def _lower(word: str) -> str:
    return word.replace("İ", "i").lower()
