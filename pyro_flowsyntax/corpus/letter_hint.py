"""Noticing that the tokeniser splits off a mark that the text uses as a letter.

The sign is that many different words have kept the mark, where it could not be punctuation, and
that some have lost it, where it could.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise

import regex

from .sentence import PlainText, Sentence, plain_text
from .surface import spelled_text, written_tokens
from .tokenisation.tokens import MAX_CHARACTERS, locate

_SAMPLE_SENTENCES = 1000
_FEWEST_WORDS = 3  # different ones that have kept the mark
_LEAST_SHARE = 0.015  # of all the different words
_APOSTROPHES = "'’‘`"
_MARKS = _APOSTROPHES + ":?#|!"
_LETTER = regex.compile(r"[\p{L}\p{M}]")
# Names, numbers and addresses are spelled oddly in any language, and 's or 't proves nothing.
_ORDINARY_WORD = regex.compile(r"(?=(?:\P{Ll}*+\p{Ll}){2})[^\p{Lu}\d./]+")
# Many languages have an apostrophe inside their words, but few at an edge or for an ejective.
_UNUSUAL_APOSTROPHE = regex.compile(r"^['’‘`]|['’‘`]$|(?:[kpq]|t[sz])['’‘`]")


def with_letter_hint(
    sentences: Iterable[Sentence], tell: Callable[[str], None], quoted: Callable[[str], str]
) -> Iterator[Sentence]:
    """Yield the sentences, and give a hint if the first of them have marks that seem to be letters.

    Args:
        sentences: A corpus. Only its running text counts.
        tell: The function that shows the hint.
        quoted: The function that writes the option `letters` with some marks, for the user to copy.
    """
    sentences = iter(sentences)
    evidence = _Evidence()
    for sentence in islice(sentences, _SAMPLE_SENTENCES):
        evidence.add(sentence)
        yield sentence
    if suspects := evidence.suspects():
        examples = " ".join(evidence.split[mark] for mark in suspects)
        tell(
            f"some words were split at a mark that seems to be a letter, such as {examples} "
            f"(if it is one, give {quoted(evidence.letters + suspects)})"
        )
    yield from sentences


def _glossed_text(sentence: Sentence) -> PlainText:
    """Return the text of a sentence that was tokenised, but has annotation too."""
    forms = tuple(token.form for token in written_tokens(sentence))
    return PlainText(forms, spelled_text(sentence), is_running_text=True)


class _Evidence:
    """How the sentences of running text use each mark."""

    def __init__(self) -> None:
        self.letters = ""  # that the user has given
        self.alphabet = ""
        self.words: set[str] = set()
        self.split: dict[str, str] = {}  # for each mark, the first word that was split at it

    def add(self, sentence: Sentence) -> None:
        if sentence.cutting is None:
            return
        plain = plain_text(sentence) or _glossed_text(sentence)
        if not plain.is_running_text:
            return
        self.letters, self.alphabet = sentence.cutting.letters, sentence.cutting.alphabet or ""
        words = list(plain.tokens)
        for number, (left, right) in enumerate(pairwise(locate(plain.tokens, plain.text))):
            if left.end != right.start:
                continue
            spelling = plain.text[left.start : right.end]
            last, first = plain.text[left.end - 1], plain.text[right.start]
            if last in _MARKS and _LETTER.match(first):
                mark = last
                words[number] = ""  # A piece such as qu' or 'll is no word that kept its mark.
            elif _LETTER.match(last) and first in _MARKS and first != "!":  # No click ends a word.
                mark = first
                words[number + 1] = ""
            else:
                continue
            if len(spelling) <= MAX_CHARACTERS and spelling.isprintable():
                self.split.setdefault(mark, spelling)
        self.words.update(words)

    def suspects(self) -> str:
        """Return the marks that seem to be letters."""
        ordinary = list(filter(_ORDINARY_WORD.fullmatch, self.words))
        known = self.letters + self.alphabet + (_APOSTROPHES if "'" in self.alphabet else "")
        suspects = ""
        for mark in _MARKS:
            kept = [word for word in ordinary if mark in word]
            if mark in _APOSTROPHES:
                kept = list(filter(_UNUSUAL_APOSTROPHE.search, kept))
            is_common = len(kept) >= max(_FEWEST_WORDS, _LEAST_SHARE * len(ordinary))
            if is_common and mark in self.split and mark not in known:
                suspects += mark
        return suspects
