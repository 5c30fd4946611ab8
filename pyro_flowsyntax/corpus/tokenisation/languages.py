"""What libraries know about a language: its standard code, and the marks in its alphabet."""

import re
from functools import cache

import regex

from ...errors import InputError

_LANGUAGE_TAG = re.compile(r"(?P<language>[a-z]{2,3})(?:[-_][a-z0-9]{1,8})*")

# Other scripts have marks of their own for their sounds, which Unicode's word boundaries know.
_SCRIPTS_THAT_BORROW_MARKS = ("Latn", "Cyrl")
# The braces of an alphabet enclose letters such as {ch}, and hyphens have rules of their own.
_MARK = regex.compile(r"(?V1)[\p{P}--[{}\-]]")
# What people type for the letters that their keyboards lack. "'" stands for every apostrophe.
_TYPED_AS = {
    **dict.fromkeys("’‘ʼʻʹʾʿꞌ`", "'"),
    "ǃ": "!",
    "ǀ": "/|",
    "ǁ": "/|",
    "ǂ": "#=≠‡",
}


def shortest_code(language: object) -> str | None:
    """Return the shortest ISO 639 code for a language tag, or None for "und" (undetermined)."""
    from icu4py.locale import Locale

    match = _LANGUAGE_TAG.fullmatch(language.strip().lower()) if isinstance(language, str) else None
    if match is None:
        raise InputError(
            f"`language` must be an ISO 639 code such as fr, ja or pt-BR, not {language!r}"
        )
    return Locale(match["language"]).language or None


def standard_code(language: object) -> str | None:
    """Return the shortest code, also for the librarians' codes (ISO 639-2/B) that ICU lacks.

    >>> standard_code("fre"), standard_code("fra"), standard_code("naq")
    ('fr', 'fr', 'naq')
    """
    code = shortest_code(language)
    if code is None or len(code) == 2:
        return code
    from langcodes import Language

    return Language.get(code).language


def marks_in_alphabet(language: str) -> str:
    """Return the marks that are letters of the language's alphabet, or are typed for its letters.

    >>> marks_in_alphabet("ha"), marks_in_alphabet("naq"), marks_in_alphabet("fr")
    ("'", '!#/=|‡≠', '')
    """
    from langcodes import Language

    alphabets = _alphabets()
    wider_language = Language.get(language).prefer_macrolanguage().language  # uz, for uzn
    marks: set[str] = set()
    for character in alphabets.get(language) or alphabets.get(wider_language or language, ""):
        if character in _TYPED_AS:
            marks.update(_TYPED_AS[character])
        elif _MARK.match(character):
            marks.add(character)
    return "".join(sorted(marks))


@cache
def _alphabets() -> dict[str, str]:
    """Return each language's letters. They are CLDR's exemplar characters, with more languages."""
    from gflanguages import LoadLanguages

    alphabets: dict[str, str] = {}
    for entry in LoadLanguages().values():
        if entry.script in _SCRIPTS_THAT_BORROW_MARKS:
            letters = entry.exemplar_chars.base
            alphabets[entry.language] = alphabets.get(entry.language, "") + letters
    return alphabets
