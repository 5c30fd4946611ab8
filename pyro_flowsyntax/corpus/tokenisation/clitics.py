"""The apostrophes at which two words meet, as in French l'homme and Welsh mae'r."""

import regex

_VOWEL = "[aeiouhàâäèéêëìíîïòóôöùúûüæœ]"
# For each language, the apostrophes that end an elided word, as in French l'homme. With no
# language, only common French and Italian elisions match, so names such as D'Arcy stay whole.
_ANY_ELISION = r"(?<=\p{L})'(?=\w)"
_ELISIONS: dict[str | None, str] = {
    None: rf"(?<=\b(?:[cdjlmnstCDJLMNST]|[Qq]u|[Uu]n|[JjLlPp]\p{{Ll}}{{2,3}}qu"
    rf"|[Aa]ll|(?:[DdNn]e|[Dd]a|[Ss]u|[Qq]ue)ll))'(?={_VOWEL}|y\b)"
    rf"|(?<=\b(?:[dl]|qu|\p{{Ll}}{{1,3}}ll))'(?=\p{{Lu}})(?=(?i:{_VOWEL}))",
    "fr": r"(?i)(?<=\b[cçdjlmnst]|(?<!quel|pres)qu)'(?=\w)",
    "ca": r"(?i)(?<=(?<![\w-])[dlmnst])'(?=\w)",
    "ga": r"(?i)(?<=\b[bdm])'(?=\w)",
    **dict.fromkeys(["it", "co", "el", "fur", "lij", "oc", "rm", "sc", "scn", "wa"], _ANY_ELISION),
}
# For each language, the apostrophes that start a word, as in Catalan porta'l and Welsh mae'r.
_ENCLITICS: dict[str | None, str] = {
    "ca": r"(?i)(?<=\w[aeiou])'(?=[lmnst]s?\b)",
    "cy": r"(?<=\p{L})'(?=\p{L}{1,2}\b)",
}
# A text of no stated language is often English, and these endings are rare in other languages.
_ENGLISH_CLITIC = regex.compile(r"(?i)(?<=\w\.?)(?:n't|'(?:[sdm]|ll|re|ve))(?![\w-])")


def english_clitics(text: str) -> list[int]:
    """Return the offsets at which English's clitics start, such as n't and 's."""
    if "'" not in text:
        return []
    return [match.start() for match in _ENGLISH_CLITIC.finditer(text)]


def elisions(text: str, language: str | None) -> list[int]:
    """Return the offsets of the apostrophes that end a word, in a text that writes them all '."""
    return _apostrophe_offsets(_ELISIONS.get(language), text)


def enclitics(text: str, language: str | None) -> list[int]:
    """Return the offsets of the apostrophes that start a word."""
    return _apostrophe_offsets(_ENCLITICS.get(language), text)


def _apostrophe_offsets(pattern: str | None, text: str) -> list[int]:
    """Return the offsets of the apostrophes that a language's pattern matches, if it has one."""
    if pattern is None or "'" not in text:
        return []
    return [match.start() for match in regex.finditer(pattern, text)]
