"""Telling a file's format from its name and its first lines."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

import regex

from ...errors import InputError
from .tables import is_numbered, split_row

FORMATS = ("conllu", "conllx", "columns", "mrg", "text", "prose")

_SUFFIXES = {
    ".conllu": "conllu",
    ".conllx": "conllx",
    ".conll": "columns",
    ".dp": "columns",
    ".mrg": "mrg",
}

_STOP = r"[\p{Sentence_Terminal}]"
_PAUSE = r"[,،、，]"
_CLOSERS = r"""[\p{Pe}\p{Pf}"']*"""
_LOOSE_MARK = regex.compile(rf"(?<!\S)(?:{_STOP}|{_PAUSE})+(?!\S)")
_STUCK_PAUSE = regex.compile(rf"[\p{{L}}\p{{M}}](?:{_PAUSE}{_CLOSERS}(?!\S)|[、，。])")
# Tokenised text has stuck full stops too, in Mr. and U.S., so those count only at the end of a
# line or of a long lower-case word.
_STUCK_STOP = regex.compile(
    rf"[\w%)]{_CLOSERS}(?!\.){_STOP}+{_CLOSERS}(?!\S)"
    rf"""|(?<!\.\p{{L}}*)[\w%)"'”’]\.+{_CLOSERS}$"""
    r"|(?<!\S)\p{Ll}{4,}\. "
)


def format_from_name(name: str) -> str | None:
    """The format that a treebank's suffix promises."""
    return _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)


def detect_format(sample: list[str], name: str) -> str:
    """One of FORMATS. What looks like a table is one, so that its faults are reported."""
    lines = [unicodedata.normalize("NFC", line).strip() for line in sample]
    rows = [line for line in lines if line and not line.startswith("#")]
    if _is_bracketed([line for line in rows if not line.startswith("*x*")]):
        return "mrg"
    if _is_tabbed(rows, name) or _is_spaced(rows):
        if _has_tags_first(rows):
            raise InputError(
                f"{name} seems to have tags before words; swap the columns, "
                'or give `format="columns"` if the words do come first'
            )
        return "columns"
    if _is_delimited(rows):
        raise InputError(
            f"{name} looks like a table with commas, semicolons or bars between its columns; "
            'save it with tabs, or give `format="text"` or `format="prose"`'
        )
    if _is_prose(lines):
        return "prose"
    # Runs of equally short lines between blank ones: sentences written downwards.
    widths = [len(row.split()) for row in rows]
    blocks = sum(1 for above, line in zip(["", *lines], lines, strict=False) if line and not above)
    if 1 < blocks <= len(rows) / 2:
        if max(widths) == 1:
            return "columns"
        if _share(width == 2 for width in widths) > 0.9:
            raise InputError(
                f"{name} could be words with tags or two-word sentences; "
                'give `format="columns"` or `format="text"`'
            )
    return "text"


def _share(tests: Iterable[bool]) -> float:
    results = list(tests)
    return sum(results) / max(len(results), 1)


def _is_bracketed(rows: list[str]) -> bool:
    # In a tree, a label precedes every word; in text, brackets are rare.
    text = " ".join(rows)
    labels = len(regex.findall(r"\([^\s()]+(?=[\s(])", text))
    atoms = len(regex.findall(r"[^\s()]+", text))
    return labels > 0.4 * atoms and bool(regex.search(r"\([^\s()]*\s*\([^\s()]", text))


def _is_tabbed(rows: list[str], name: str) -> bool:
    if any(regex.match(r"\d+\t(?:[^\t]*\t){6}|\d+\t[^\t]+\t\S+\t\d+$", row) for row in rows):
        return True
    tabbed = [row for row in rows if "\t" in row]
    if _share(any(len(cell.split()) > 3 for cell in row.split("\t")) for row in tabbed) > 0.5:
        if len(tabbed) > 0.9 * len(rows):
            raise InputError(
                f"{name} looks like sentences beside other tab-separated columns; "
                'cut out the sentences, or give `format="text"` or `format="prose"`'
            )
        return False
    return bool(tabbed) and 2 * len(tabbed) >= sum(len(row.split()) > 1 for row in rows)


def _is_spaced(rows: list[str]) -> bool:
    table = [split_row(row) for row in rows]
    if not table:
        return False
    width, count = Counter(map(len, table)).most_common(1)[0]
    if is_numbered(table):
        if width >= 8 and _share("_" in row for row in table) > 0.5:
            return True
        # Numbered sentences differ in length, and their numbers never start again.
        restarts = sum(row[0] == "1" for row in table) > 1
        regular = count > 0.6 * len(table) and 2 <= width <= 4
        if restarts and width <= 10 or regular and (count > 1 or table[0][-1] == "0"):
            return True
    if not 2 <= width <= 4 or count < max(2, 0.6 * len(table)):
        return False
    table = [row for row in table if len(row) == width]
    if width > 2 and _share(row[2].isdecimal() for row in table) > 0.9:
        return any(row[2] == "0" for row in table)
    capitals = [_share(row[column].isupper() for row in table) for column in (0, 1)]
    unlike_tags = _share(row[1].islower() for row in table)
    return capitals[1] > 0.5 >= capitals[0] and unlike_tags < 0.2


def _has_tags_first(rows: list[str]) -> bool:
    pairs = [row for row in map(split_row, rows) if len(row) > 1]
    return _share(row[0].isupper() and not row[1].isupper() for row in pairs) > 0.5


def _is_delimited(rows: list[str]) -> bool:
    for mark in ",;|":
        table = [[cell.strip('" ') for cell in row.split(mark)] for row in rows]
        narrow = _share(len(row) > 1 and all(" " not in cell for cell in row) for row in table)
        tagged = _share(any(cell.isupper() for cell in row[1:]) for row in table)
        if len(rows) > 1 and narrow > 0.7 and (tagged > 0.5 or is_numbered(table)):
            return True
    return False


def _is_prose(lines: list[str]) -> bool:
    loose = sum(len(_LOOSE_MARK.findall(line)) for line in lines)
    # No tokeniser leaves a comma on its word, so that counts for more.
    pauses = sum(len(_STUCK_PAUSE.findall(line)) for line in lines)
    stops = sum(len(_STUCK_STOP.findall(line)) for line in lines)
    return 3 * pauses + stops > loose
