"""Finding the brackets with which an editor marks letters as restored, added or doubtful.

Unlike ordinary brackets, they open or close inside a word, as in "ur[b]em" and "Imp(erator)".
"""

import regex

from .unspaced import SPACED_LETTER

# Unicode counts low quotation marks as brackets, and not the half brackets of editions.
_BRACKET = regex.compile(r"(?V1)(?P<opens>[[\p{Ps}<⸂⸄⸌⸜⌜⌞‹]--[‚„（]])|[[\p{Pe}>⸃⸅⸍⸝⌝⌟›]--[）]]")
_LETTER = regex.compile(f"(?V1){SPACED_LETTER}")
# Letters, or the dots and dashes that stand for lost ones. A footnote's number is neither.
_EDITED_TEXT = regex.compile(r"[\p{L}\p{M}\p{Ps}\p{Pe}<>.…·'’ -]++\??")
_LOST_LETTERS = regex.compile(r"(?:ca?\.)?\d{1,2}")  # how many there are
_LONGEST_EDIT = 100  # characters


def brackets_in_words(text: str) -> list[int]:
    """Return the offsets of an editor's brackets, and of the other marks between them.

    >>> brackets_in_words("ur[b]em (sic)")
    [2, 4]
    """
    offsets = []
    open_brackets = []
    for bracket in _BRACKET.finditer(text):
        offset = bracket.start()
        if bracket["opens"]:
            open_brackets.append(offset)
        elif open_brackets:
            start = open_brackets.pop()
            if offset - start <= _LONGEST_EDIT and _is_edit(text, start, offset):
                offsets += [start, offset, *_marks_between(text, start, offset)]
        elif _is_inside_word(text, offset):  # The gap began on an earlier line.
            offsets.append(offset)
    return offsets + [offset for offset in open_brackets if _is_inside_word(text, offset)]


def _is_edit(text: str, start: int, end: int) -> bool:
    """Return whether the brackets at these two offsets are an editor's."""
    inside = text[start + 1 : end]
    before, after = text[start - 1 : start], text[end + 1 : end + 2]
    continues_word, is_continued = bool(_LETTER.match(before)), bool(_LETTER.match(after))
    if continues_word and is_continued and _LOST_LETTERS.fullmatch(inside):
        return True
    if not (continues_word or is_continued) or not _EDITED_TEXT.fullmatch(inside):
        return False
    if text[start] != "(":
        return True
    # People often forget a space beside an ordinary parenthesis.
    if " " in inside or (before.islower() and inside[0].isupper()):
        return False
    has_case = inside[0].islower() or inside[0].isupper()  # Without it, there is no telling.
    return has_case or (continues_word and is_continued)


def _marks_between(text: str, start: int, end: int) -> list[int]:
    between = range(start + 1, end)
    return [offset for offset in between if text[offset] != " " and not text[offset].isalnum()]


def _is_inside_word(text: str, offset: int) -> bool:
    """Return whether a bracket without a partner is between two small letters."""
    is_ordinary = text[offset] in "()<>"
    before, after = text[offset - 1 : offset], text[offset + 1 : offset + 2]
    return not is_ordinary and before.islower() and after.islower()
