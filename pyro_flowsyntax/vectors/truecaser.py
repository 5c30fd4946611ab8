"""Predicting a word's usual case from a model's word list."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from .folding import clipped, normalise, turkic_capitalised, turkic_lower, turkic_upper

Case = Literal["lower", "capitalised", "upper"]

_LONGEST_ENDING = 4  # letters
_MIN_WORDS_PER_ENDING = 3
_MAX_RARE_WORDS = 20_000  # whose endings are counted
_MIN_DOTLESS_SHARE = 0.02  # of the words; a few borrowed names must not reach it
_GREEK_WITH_ACCENTS = re.compile("([Α-Ω]\u0308?)[\u0300\u0301\u0313\u0314\u0342]+")
_ACCENTS = re.compile("[\u0300-\u036f]")


class Truecaser:
    """Gives a word the case that it usually has.

    A listed word gets its commonest spelling. Any other gets the case that is commonest among the
    rare words with the same ending, since those are what the guesser has learned from.

    Args:
        words: A model's words, the commonest first.

    >>> truecaser = Truecaser(["die", "Straße", "Die", "USA"])
    >>> [truecaser.respell(word) for word in ["DIE", "STRASSE", "USA"]]
    ['die', 'Straße', 'USA']
    """

    def __init__(self, words: Sequence[str]) -> None:
        dotless_words = sum("ı" in word for word in words)
        self._has_dotless_i = dotless_words > _MIN_DOTLESS_SHARE * len(words)
        cased_words = [word for word in words if case_of(word) is not None]
        self._spelling_by_capitals = self._index_by_capitals(cased_words)
        self._rare_words = cased_words[-_MAX_RARE_WORDS:]

    def listed_spelling(self, word: str) -> str | None:
        """Return the word's commonest spelling in any case, or None if it is not listed."""
        return self._spelling_by_capitals.get(self._upper(word))

    def respell(self, word: str) -> str:
        """Return the word's commonest spelling, or its likeliest one if it is not listed."""
        listed = self.listed_spelling(word)
        if listed is not None:
            return listed
        case = self._likeliest_case(word)
        if case == "upper":
            return self._upper(word)
        if case == "capitalised":
            return turkic_capitalised(word) if self._has_dotless_i else word.capitalize()
        return turkic_lower(word) if self._has_dotless_i else word.lower()

    def _upper(self, word: str) -> str:
        capitals = turkic_upper(word) if self._has_dotless_i else word.upper()
        return normalise(capitals.replace("ẞ", "SS"))

    def _index_by_capitals(self, words: list[str]) -> dict[str, str]:
        """Map each way to write a word in capitals to the commonest word that is written so."""
        index: dict[str, str] = {}
        for word in words:
            capitals = self._upper(word)
            index.setdefault(capitals, word)
            if self._has_dotless_i:
                index.setdefault(word.upper(), word)  # as most software writes it
            if not capitals.isascii():
                index.setdefault(_without_greek_accents(capitals), word)
        # In other scripts only some writers drop accents from capitals, so exact matches go first.
        for capitals, word in list(index.items()):
            if not capitals.isascii():
                index.setdefault(_without_accents(capitals), word)
        return index

    @cached_property
    def _cases_by_ending(self) -> dict[str, Counter[Case | None]]:
        cases_by_ending: dict[str, Counter[Case | None]] = defaultdict(Counter)
        for word in self._rare_words:
            case = case_of(word)
            for ending in self._endings(word):
                cases_by_ending[ending][case] += 1
        return dict(cases_by_ending)

    def _likeliest_case(self, word: str) -> Case | None:
        for ending in self._endings(word):
            cases = self._cases_by_ending.get(ending)
            if cases is not None and cases.total() >= _MIN_WORDS_PER_ENDING:
                return max(cases, key=cases.__getitem__)
        return None

    def _endings(self, word: str) -> list[str]:
        """Return the word's endings in capitals, from the longest to the empty one."""
        capitals = self._upper(word)
        longest = min(_LONGEST_ENDING, len(capitals))
        return [capitals[len(capitals) - length :] for length in range(longest, -1, -1)]


def case_of(word: str) -> Case | None:
    """Return how the word is cased, or None if none of its characters has case.

    >>> [case_of(word) for word in ["owl", "Owl", "OWL", "STRAßE", "42", "猫"]]
    ['lower', 'capitalised', 'upper', 'upper', None, None]
    """
    if word.islower():
        return "lower"
    if word.replace("ß", "").isupper():  # ß is often kept among capitals.
        return "upper"
    if word.lower() == word:
        return None
    return "lower" if word[0].islower() else "capitalised"


def _without_greek_accents(capitals: str) -> str:
    """Drop the accents that Greek never writes in text in capitals."""
    decomposed = unicodedata.normalize("NFD", clipped(capitals))
    return normalise(_GREEK_WITH_ACCENTS.sub(r"\1", decomposed))


def _without_accents(capitals: str) -> str:
    decomposed = unicodedata.normalize("NFD", clipped(capitals))
    return normalise(_ACCENTS.sub("", decomposed))
