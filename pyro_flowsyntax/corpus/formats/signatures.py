"""Knowing a format by its signature: a suffix, or something that only its files contain."""

from pathlib import PurePath

import regex

from ...errors import InputError
from ...files import without_compression
from .source import Source
from .voting import fraction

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

_XML_PROLOGUE = r"\A\s*+(<[?!][^<>]*>\s*+)*"
_FORMAT_OF_SIGNATURE = {
    _XML_PROLOGUE + r"<ANNOTATION_DOCUMENT\b": "elan",
    _XML_PROLOGUE + r"<document\b[^<>]*>\s*<interlinear-text\b": "flex",
    r"^\\_sh v|\A(.*\n){0,3}?\s*+(\\\w+([ \t].*)?(\n[^\\\n].*)*+\n++){2}\\\w": "toolbox",
}

# The formats that we cannot read, each with its name and what to do instead.
_UNSUPPORTED = {
    r"\A\s*\{\\rtf": "RTF; save it as plain text",
    _XML_PROLOGUE + r"(?i:<(!doctype html|html|div|body)\b)": "HTML; save it as plain text",
    r"^\\documentclass\b": "LaTeX; save it as plain text",
    r"\A\s*WEBVTT|^\d+\n[\d:,]{12} --> ": "subtitles; save their text without the times",
    r"^#BOS \d": "in the NEGRA export format; convert it to CoNLL-U or to bracketed trees",
    r"\S[\t ].*,.*,.*\nEOS\s*$": "MeCab's output; have it write tokenised text, with -O wakati",
    r"^={20,}\s+\[ \S+/\S": "the Penn Treebank's chunked text; give its .mrg files",
    r"\A\^[^/\s]+/\S+>\$|^\"<\S+>\"\n\t": "Apertium's or VISL's analyses; give the plain text",
    r"\A\[+\('": "printed Python; save it as JSON, or as word/TAG",
    r"^\"?#FORMAT=WebAnno|^1-1\t\d+-\d+\t": "WebAnno TSV; export the document as CoNLL-U",
    r"^File type = \"ooTextFile": "Praat's TextGrid; import it into ELAN, and give the .eaf file",
    r"^@(UTF8|Begin)\s*$|^\*\w+:\t.*\n[%*]\w+:\t": "a CHAT transcript; convert it with chat2elan",
}
_XML_ADVICE = "HTML or XML; save its text without the markup"

# ELAN exports a row for each annotation: its tier, its speaker, two or more times, and its text.
_ELAN_EXPORT_ROW = regex.compile(r"[^\t]*\p{L}[^\t]*\t[^\t]*(\t(\d[\d:]*[.:]\d+|\d{3,})){2}")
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
    lines = [line[:2000] for line in source.sample_texts]
    text = "\n".join(lines)
    for signature, advice in _UNSUPPORTED.items():
        if regex.search(signature, text, regex.MULTILINE):
            raise _refusal(source, advice)
    for signature, file_format in _FORMAT_OF_SIGNATURE.items():
        if regex.search(signature, text, regex.MULTILINE):
            return file_format

    filled_lines = [line for line in lines if line.strip()]
    if _has_inline_xml(filled_lines):
        raise _refusal(source, _XML_ADVICE)
    is_elan_export = fraction(map(_ELAN_EXPORT_ROW.match, filled_lines)) > 0.5
    if is_elan_export and not (source.options.field or source.options.columns):
        raise _refusal(source, "ELAN's tab-delimited export, which mixes tiers; give the .eaf file")
    return None


def _refusal(source: Source, advice: str) -> InputError:
    return InputError(f"{source.name} is {advice}, or name its `format` to read it as it is")


def _has_inline_xml(lines: list[str]) -> bool:
    """Return whether the words are mixed with XML tags. Tags on their own lines can be skipped."""
    content_lines = [line for line in lines if not _TAG_LINE.fullmatch(line)]
    if not content_lines:
        return any("/>" in line for line in lines)  # The words can only be in attributes.
    starts_with_tag = lines[0].lstrip().startswith("<")
    return starts_with_tag and fraction(map(_CLOSING_TAG.search, content_lines)) > 0.1
