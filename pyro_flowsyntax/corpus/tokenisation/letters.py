"""Deciding which of a paragraph's marks are letters, such as the colon of Mohawk "Shé:kon".

Those marks are masked: each is replaced by a real letter, in a copy of the paragraph. Sentences and
words are both found in that copy, so they agree, and neither needs to know about such marks.
"""

from functools import lru_cache

import regex

from .apostrophes import apostrophes_in_words
from .editors_brackets import brackets_in_words
from .settings import Tokenisation
from .unspaced import SPACED_LETTER

# As letters these stand for clicks and consonants, which start a syllable and never end a word.
_NEVER_FINAL = "!.,;"

_SMALL_LETTER = r"[\p{Ll}ʔʕǀ-ǃʰ-ˑꞌ]"  # with the phonetic letters that have no case
_AFTER_A_LETTER = rf"(?<=(?:\p{{Lu}}|{_SMALL_LETTER})\p{{M}}*[-=:]?)"
_AT_THE_START = r"""(?<![^\s\p{Ps}\p{Pi}"„-])"""
_BEFORE_LATIN = r"(?=['’]?\p{Latin})"
# In these places, a mark is no punctuation in any language.
_MISPLACED_MARKS = [
    rf"{_AFTER_A_LETTER}::?(?=['’‘-]?{_SMALL_LETTER})",  # Shé:kon, ka:'a
    r"(?<=\p{Lu}\p{M}*):(?=\p{Lu}++(?!\p{Ll}))",  # SHÉ:KON
    rf"{_AFTER_A_LETTER}:(?=[,.;?!](?!\w))",  # kó: before a comma or a stop
    r"(?<=\p{Latin}\p{M}*)·(?!\w)",  # ka·
    rf"{_AFTER_A_LETTER}[?!#≠‡](?=['’]?{_SMALL_LETTER})",  # ba?a, n!ai
    rf"{_AT_THE_START}(?:[?!≠‡]|\|\|?|//){_BEFORE_LATIN}",  # ?amu, !garob, //gam
    rf"{_AT_THE_START}/{_BEFORE_LATIN}(?!\w++/(?!\w))",  # /gui, but not /kat/
]
# The first test only saves time, since most characters are none of these.
_MISPLACED_MARK = regex.compile(rf"(?=[:·?!#≠‡|/])(?:{'|'.join(_MISPLACED_MARKS)})")
# Hebrew types " inside an abbreviation. But a quotation may also start after a prefix.
_GERSHAYIM = regex.compile(
    r"""(?<=\p{Hebrew})(?:["”]|'')(?=\p{Hebrew})(?!\p{Hebrew}{2}[^"”]{0,200}+(?<! )["”](?!\w))"""
)


def mask_letters(text: str, tokenisation: Tokenisation) -> str:
    """Return the text with a letter in place of each mark that is part of a word.

    >>> mask_letters("Ka: !Xam, Shé:kon!", Tokenisation())
    'Ka: XXam, Shéxkon!'
    >>> mask_letters("Ka: !Xam, Shé:kon!", Tokenisation(letters=":"))
    'Kax XXam, Shéxkon!'
    """
    alphabet = tokenisation.alphabet or ""
    # An alphabet's apostrophe may also be a quotation mark. The user's marks are always letters.
    if certain_letters := tokenisation.letters + alphabet.replace("'", ""):
        text = _masked(text, _offsets(_beside_a_letter(certain_letters), text))
    if tokenisation.rules < 3 or tokenisation.language == "en":
        return text
    text = _masked(text, brackets_in_words(text))
    text = _masked(text, _offsets(_MISPLACED_MARK, text) + _offsets(_GERSHAYIM, text))
    return _masked(text, apostrophes_in_words(text, tokenisation))


@lru_cache(maxsize=64)
def _beside_a_letter(marks: str) -> regex.Pattern:
    """Return a pattern for the runs of these marks that touch a letter."""
    before_a_letter = rf"[{regex.escape(marks, special_only=False)}]{{1,4}}+(?={SPACED_LETTER})"
    finals = "".join(mark for mark in marks if mark not in _NEVER_FINAL)
    if not finals:
        return regex.compile(f"(?V1){before_a_letter}")
    # A second ? at the end of a word is a real question mark.
    final = rf"(?!(?<=\?)\?)[{regex.escape(finals, special_only=False)}]"
    return regex.compile(rf"(?V1){before_a_letter}|(?<={SPACED_LETTER}\d?)(?:{final}){{1,4}}")


def _offsets(pattern: regex.Pattern, text: str) -> list[int]:
    return [offset for match in pattern.finditer(text) for offset in range(*match.span())]


def _masked(text: str, offsets: list[int]) -> str:
    """Replace these characters by x, or by X before a capital, since sentences start with one."""
    if not offsets:
        return text
    characters = [*text, ""]
    for offset in sorted(offsets, reverse=True):
        characters[offset] = "X" if characters[offset + 1].isupper() else "x"
    return "".join(characters)
