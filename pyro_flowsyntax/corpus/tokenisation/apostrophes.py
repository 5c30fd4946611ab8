"""Telling the apostrophes that are letters from those that are quotation marks.

Quotation marks come in pairs. So an apostrophe at the edge of a word belongs to the word if it has
no partner, as in Hausa "'yan" and Uzbek "bog‘".
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from .settings import Tokenisation
from .unspaced import SPACED_LETTER

# Two of a typewriter's marks are a double quote. Armenian types ` for a comma.
_APOSTROPHE = regex.compile(r"''(?!')|``|(?P<single>['’‘´‚]|`(?<!\p{Armenian}`))")
_APOSTROPHES = "'’‘`´"
_LETTER_OR_DIGIT = regex.compile(rf"(?V1){SPACED_LETTER}|\d")
# The marks that may open the quotation that each mark closes, the likeliest first.
_OPENERS = {"'": "'`‘", "’": "‘‚'’", "‘": "‚", "`": "`", "´": "`´"}
_LONGEST_QUOTATION = 2000  # characters
_SENTENCE_BREAK = regex.compile(r"[.?!] ")
# A word that has lost its vowel, such as 's or 'n, opens no quotation.
_ELIDED_WORD = regex.compile(r"['’][b-df-hj-np-tv-xz]\b")
# Only an ejective or a glottal stop is written so, as in Quechua "k'ancha" and "q'umir".
_EJECTIVE = regex.compile(r"(?i)['’](?<=(?:[kpq]|t[sz]).)[aeiou]")


class _Apostrophe(NamedTuple):
    offset: int
    place: Literal["initial", "inner", "final", "before a mark", "after a mark"]


def apostrophes_in_words(text: str, tokenisation: Tokenisation) -> list[int]:
    """Return the offsets of the apostrophes that must not be split from their words.

    >>> apostrophes_in_words("'yan sun ce 'zo'", Tokenisation())
    [0]
    """
    apostrophes = list(_apostrophes(text))
    if not apostrophes:
        return []
    has_no_language = tokenisation.language is None
    is_in_alphabet = "'" in (tokenisation.alphabet or "")
    is_letter = is_in_alphabet or (has_no_language and bool(_EJECTIVE.search(text)))
    quotes = _quotation_marks(text, apostrophes, is_letter)
    unpaired = {place for offset, place in apostrophes if offset not in quotes}
    if is_letter and {"initial", "final"} <= unpaired:
        # Words both start and end with this letter, so a pair of them is no sign of a quotation.
        quotes = _quotation_marks(text, apostrophes, is_letter, only_certain=True)

    offsets = []
    for offset, place in apostrophes:
        if offset in quotes or text[offset] == "‚":
            continue
        if place == "inner":  # A plain one may be that of an elision or a clitic.
            is_in_word = is_letter or text[offset] not in "'’"
        elif place == "initial":  # Before a capital, it may open a quotation of many paragraphs.
            is_in_word = is_letter or text[offset + 1].islower()
        elif place == "final":
            may_be_english_possessive = has_no_language and text[offset - 1] in "sS"
            is_in_word = is_letter or not may_be_english_possessive
        else:
            is_in_word = False
        if is_in_word:
            offsets.append(offset)
    return offsets


def _apostrophes(text: str) -> Iterator[_Apostrophe]:
    """Yield each single apostrophe that touches something, with its place in the word."""
    for match in _APOSTROPHE.finditer(text):
        if not match["single"]:
            continue
        offset = match.start()
        before, after = text[offset - 1 : offset], text[offset + 1 : offset + 2]
        follows_abbreviation = before == "." and after.islower()  # as in U.S.'s
        if _LETTER_OR_DIGIT.match(before) or follows_abbreviation:
            yield _Apostrophe(offset, "inner" if _LETTER_OR_DIGIT.match(after) else "final")
        elif _LETTER_OR_DIGIT.match(after):
            yield _Apostrophe(offset, "initial")
        elif before.strip():
            yield _Apostrophe(offset, "after a mark")
        elif after.strip():
            yield _Apostrophe(offset, "before a mark")


def _quotation_marks(
    text: str, apostrophes: list[_Apostrophe], is_letter: bool, only_certain: bool = False
) -> set[int]:
    """Return the offsets of the apostrophes that open or close a quotation."""
    quotes: set[int] = set()
    last_opener: dict[str, int] = {}  # for each mark, the offset of the last that is still open
    for offset, place in apostrophes:
        mark = text[offset]
        if place in ("initial", "before a mark"):
            # In ‘‘o ia’, the outer mark opens the quotation, and in ‘bog‘’ the outer one closes it.
            if not _ELIDED_WORD.match(text, offset) and last_opener.get(mark) != offset - 1:
                last_opener[mark] = offset
            continue
        if place == "inner" or text[offset + 1 : offset + 2] in tuple(_APOSTROPHES):
            continue
        open_marks = [opener for opener in _OPENERS.get(mark, "") if opener in last_opener]
        if not open_marks:
            continue
        start = last_opener.pop(open_marks[0])
        if offset - start > _LONGEST_QUOTATION:
            continue
        may_start_word = is_letter or text[start + 1].islower()
        may_be_letters = may_start_word and place == "final" and text[start] == mark
        # A word of one sentence may well start with the letter that ends a word of the next.
        if may_be_letters and (only_certain or _SENTENCE_BREAK.search(text, start, offset)):
            continue
        quotes.update((start, offset))
    return quotes
