"""Lists of words with their tags and lemmas, and finding the words of a text in them."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Entry(NamedTuple):
    """One analysis of a word. A word with several possible tags has an entry for each."""

    word: str
    tag: str | None
    lemma: str | None = None
    weight: float = 1.0  # how usual the tag is for this word, from 0 to 1


WordList = tuple[Entry, ...]


def exact_form(word: str) -> str:
    """Return the word in Unicode's composed form, with a typewriter's apostrophe."""
    return unicodedata.normalize("NFC", word).replace("’", "'")


def caseless_form(word: str) -> str:
    """Return the `exact_form` without capitals. Turkish has two kinds of I, which become one."""
    return exact_form(word).replace("İ", "i").replace("ı", "i").casefold()


def with_tags_renamed(entries: Iterable[Entry], new_names: Mapping[str, str]) -> WordList:
    return tuple(e._replace(tag=e.tag and new_names.get(e.tag, e.tag)) for e in entries)


def tags_in(entries: Iterable[Entry]) -> frozenset[str]:
    return frozenset(entry.tag for entry in entries if entry.tag is not None)
