"""Knowing a format by its signature: a suffix, or something that only its files contain."""

import itertools
from pathlib import PurePath
from typing import NamedTuple

import regex

from ...errors import InputError
from ...files import without_compression
from .headings import has_known_names
from .interlinear.roles import Role, role_of
from .source import Source
from .voting import fraction, most

# Beside a file with one of these suffixes, a folder's other files are logs, recordings or copies.
_FORMAT_OF_SUFFIX = {
    ".conllu": "conllu",
    ".conllx": "conllx",
    ".conll": "columns",
    ".dp": "columns",
    ".mrg": "mrg",
    ".eaf": "elan",
    ".flextext": "flex",
}


class _Unsupported(NamedTuple):
    name: str
    advice: str
    signature: str  # a pattern, in which ^ is the start of any line and \A that of the file


_XML_START = r"\A\s*+(<[?!][^<>]*>\s*+)*"  # with any declarations and comments
_PLAIN = "save it as plain text"
_UNSUPPORTED = [
    _Unsupported("RTF", _PLAIN, r"\A\s*\{\\rtf"),
    _Unsupported("HTML", _PLAIN, _XML_START + r"(?i:<(!doctype html|html|div|body)\b)"),
    _Unsupported("LaTeX", _PLAIN, r"^\\documentclass\b"),
    _Unsupported("subtitles", "save their text alone", r"\A\s*WEBVTT|^\d+\n[\d:,]{12} --> "),
    _Unsupported("in the NEGRA export format", "convert it to CoNLL-U", r"^#BOS \d"),
    _Unsupported("MeCab's output", "run it with -O wakati", r"\S[\t ].*,.*,.*\nEOS\s*$"),
    _Unsupported("the Penn Treebank's chunked text", "give its .mrg files", r"^={20,}\s+\[ \S+/\S"),
    _Unsupported("Apertium's analyses", "give the plain text", r"\A\^[^/\s]+/\S+>\$"),
    _Unsupported("VISL's analyses", "give the plain text", r'^"<\S+>"\n\t'),
    _Unsupported("printed Python", "save it as JSON, or as word/TAG", r"\A\[+\('"),
    _Unsupported("WebAnno TSV", "export it as CoNLL-U", r'^"?#FORMAT=WebAnno|^1-1\t\d+-\d+\t'),
    _Unsupported("Praat's TextGrid", "import it into ELAN", r'^File type = "ooTextFile'),
    _Unsupported(
        "a CHAT transcript",
        "convert it with chat2elan",
        r"^@(UTF8|Begin)\s*$|^\*\w+:\t.*\n[%*]\w+:\t",
    ),
    _Unsupported("ELAN's transcript", "give the .eaf file", r"^\s*TC\s+\d[\d:.]+ - \d[\d:.]+\s*$"),
]

_ELAN_START = regex.compile(_XML_START + r"<ANNOTATION_DOCUMENT\b")
_FLEX_START = regex.compile(_XML_START + r"<document\b[^<>]*>\s*<interlinear-text\b")
_TOOLBOX_FIELD = regex.compile(r"\\\w+(\s|$)")
_TIER_NAME = regex.compile(r"\p{L}[\w@ .()-]*")
_TIME = regex.compile(r"\d[\d:]*[.:]\d+|\d{3,}")
_TAG_LINE = regex.compile(r"\s*<[^<>]*>\s*")
# A </s> after a space is not counted, since tokenisers write one at the end of each sentence.
_CLOSING_TAG = regex.compile(r"</(?!s>)\w[\w:]*>|\S</s>")


def format_from_name(name: str) -> str | None:
    """Return the format that a file name's suffix implies, or None."""
    suffix = PurePath(without_compression(name.lower())).suffix
    return _FORMAT_OF_SUFFIX.get(suffix)


def format_from_signature(source: Source) -> str | None:
    """Return the format that the file's first lines prove, or None.

    Raises:
        InputError: If it is one that we cannot read, whose markup would be learned as words.
    """
    text = "\n".join(line[:2000] for line in source.sample_texts)
    for name, advice, signature in _UNSUPPORTED:
        if regex.search(signature, text, regex.MULTILINE):
            raise _refusal(source, name, advice)
    lines = [line for line in text.split("\n") if line.strip()]
    if _ELAN_START.match(text):
        return "elan"
    if _FLEX_START.match(text):
        return "flex"
    if len(list(filter(_TOOLBOX_FIELD.match, lines[:6]))) >= 2:
        return "toolbox"

    if _has_inline_xml(lines):
        raise _refusal(source, "HTML or XML", "save its text without the markup")
    if _is_elan_export(lines) and not (source.options.field or source.options.columns):
        raise _refusal(source, "ELAN's export, which mixes the tiers", "give the .eaf file")
    return None


def _refusal(source: Source, name: str, advice: str) -> InputError:
    return InputError(
        f"{source.name} is {name}; {advice}, or name its `format` to read it as it is"
    )


def _is_elan_export(lines: list[str]) -> bool:
    """Return whether each row has a tier's name, perhaps a speaker and times, and then a text."""
    rows = [regex.split(r'"?[\t,]"?', line.lstrip('"')) for line in lines]
    if not rows or has_known_names(rows[0]):
        return False
    if not all(len(row) > 1 and _TIER_NAME.fullmatch(row[0]) for row in rows):
        return False
    has_times = all(any(map(_TIME.fullmatch, row[1:4])) for row in rows)
    has_text_tier = any(role_of(row[0]) is Role.TEXT for row in rows)
    # The rows come tier by tier, or else with the tiers of one utterance after another.
    tiers_recur = most(above[0] == row[0] for above, row in itertools.pairwise(rows))
    all_name_tiers = all(role_of(row[0]) is not Role.UNKNOWN for row in rows)
    has_several_tiers = len({row[0] for row in rows}) > 1
    starts_with_tiers = tiers_recur or all_name_tiers
    return starts_with_tiers and (has_times or (has_text_tier and has_several_tiers))


def _has_inline_xml(lines: list[str]) -> bool:
    """Return whether the words are mixed with XML tags. Tags on their own lines can be skipped."""
    content_lines = [line for line in lines if not _TAG_LINE.fullmatch(line)]
    if not content_lines:
        return any("/>" in line for line in lines)  # The words can only be in attributes.
    starts_with_tag = lines[0].lstrip().startswith("<")
    return starts_with_tag and fraction(map(_CLOSING_TAG.search, content_lines)) > 0.1
