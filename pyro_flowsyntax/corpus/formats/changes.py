"""Stopping where a text changes its format, as it may in files that were joined.

A format is detected from a file's start. A table's reader refuses any later row that does not fit,
but to a reader of text every line is words, so its lines are watched here.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from ...errors import InputError
from ..lines import Line
from .plain import is_prose
from .source import Source, take_sample
from .tagged import tag_separator

# How a line of each kind of annotated file starts.
_LINE_STARTS = [
    r"(?P<conll>[\d.-]+(?:\t[^\t]*){7})",  # an ID and seven more cells
    # A word and then a tag in capitals, or a row that starts with punctuation.
    r"(?P<table>(?:[^\t ]+\t){1,3}[A-Z]{2}[^\sa-z]*(?:\t|$)|[^\w\s]+\t\S+(?:\t|$))",
    r"""(?P<JSON>\{"[^"]*":)""",  # {"text":
    r"(?P<trees>\(\s*\(?[A-Z][A-Z-]* \()",  # (S (
    # The/DT owl/NN, but not AC/DC A/B
    r"(?P<tagged>\S+(?P<separator>[/_|#\\])[A-Z]\S* \S*[^A-Z\s](?P=separator)[A-Z])",
]
_ANNOTATED_LINE = re.compile("|".join(_LINE_STARTS))
# Each kind's name, and how many of its lines in a row prove it, since a text may quote anything.
_KINDS = {
    "conll": ("a table", 3),
    "table": ("a table", 9),
    "JSON": ("JSON", 3),
    "trees": ("bracketed trees", 3),
    "tagged": ("tagged words", 3),
}
_PROBED_LINES = 10
_LEAST_PROSE = 5000  # characters; less may be a notice at the end of a file


def with_one_format(source: Source, file_format: str) -> Source:
    """Return the source with lines that raise an InputError where they change their format.

    Args:
        source: The file.
        file_format: Its detected format, which is "text", "prose" or "tagged".
    """
    own_separator = tag_separator(source.sample_texts) if file_format == "tagged" else ""
    lines = _until_annotation(source.lines, source.name, own_separator)
    if file_format == "text":
        lines = itertools.chain.from_iterable(_blocks_until_prose(lines, source.name))
    return replace(source, lines=lines)


def _until_annotation(lines: Iterator[Line], name: str, own_separator: str) -> Iterator[Line]:
    suspects: list[int] = []
    for number, line in lines:
        match = _ANNOTATED_LINE.match(line, endpos=200)
        if match and match["separator"] != own_separator:
            suspects.append(number)
            kind, enough_lines = _KINDS[match.lastgroup or ""]
            if len(suspects) >= enough_lines:
                raise _change_error(f"{name}:{suspects[0]}: the file changes here to {kind}")
        elif suspects and line.strip():
            suspects = []
        yield number, line


def _blocks_until_prose(lines: Iterator[Line], name: str) -> Iterator[list[Line]]:
    while block := take_sample(lines)[1]:
        texts = [line for _, line in block]
        # Judging every line would take longer than reading it, so a block's end is judged first.
        is_long = sum(map(len, texts)) > _LEAST_PROSE
        if is_long and is_prose(texts[-_PROBED_LINES:]) and is_prose(texts):
            raise _change_error(f"{name}:{block[0][0]}: near here the text is no longer tokenised")
        yield block


def _change_error(what_happened: str) -> InputError:
    return InputError(
        f"{what_happened}; give each part as a file of its own, or name one `format` for all of it"
    )
