"""Rules that turn a word into its lemma, by changing its beginning and its ending.

They work on decomposed letters, so that an accent, or part of a Korean syllable, can change alone.
"""

import os
import unicodedata
from difflib import SequenceMatcher
from typing import NamedTuple

_SHORTEST_STEM = 3  # A beginning of this many letters is the stem, even if a longer part matches.


class EditRule(NamedTuple):
    """Lowers the capitals if `lowers`, and replaces the old prefix and suffix by the new ones.

    >>> rule = EditRule.between("Gemacht", "machen")
    >>> rule
    EditRule(lowers=True, old_prefix='ge', new_prefix='', old_suffix='t', new_suffix='en')
    >>> rule.apply("Gesagt"), rule.apply("Sagt")
    ('sagen', None)
    """

    lowers: bool = False
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""

    @classmethod
    def between(cls, word: str, lemma: str) -> "EditRule | None":
        """Return the rule that keeps the stem which the two share, or None if they share none."""
        lowers = lemma == lemma.lower() and word != word.lower()
        word, lemma = letters_of(word, lowers), letters_of(lemma, False)
        in_word, in_lemma, size = 0, 0, len(os.path.commonprefix([word, lemma]))
        if size < _SHORTEST_STEM:
            in_word, in_lemma, size = SequenceMatcher(None, word, lemma).find_longest_match()
        if size == 0:
            return None
        prefixes = word[:in_word], lemma[:in_lemma]
        suffixes = word[in_word + size :], lemma[in_lemma + size :]
        return cls(lowers, *prefixes, *suffixes)

    def apply(self, word: str) -> str | None:
        """Return the word's lemma, or None if it lacks the old prefix, a stem or the old suffix."""
        letters = letters_of(word, self.lowers)
        stem = letters[len(self.old_prefix) : len(letters) - len(self.old_suffix)]
        if not stem or letters != self.old_prefix + stem + self.old_suffix:
            return None
        if self.lowers and word == word.lower():
            return None  # The same rule without lowering gives that lemma.
        lemma = unicodedata.normalize("NFC", self.new_prefix + stem + self.new_suffix)
        return lemma.strip() or None


def letters_of(word: str, lowered: bool = True) -> str:
    """Return the word with its letters decomposed."""
    if lowered:
        word = word.replace("İ", "i").lower()  # Python would keep the dot as an accent.
    return unicodedata.normalize("NFD", word)
