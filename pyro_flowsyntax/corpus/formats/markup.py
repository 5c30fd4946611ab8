"""Reading past XML tags that stand on their own lines, as in the vertical files of corpus tools."""

import html
import re
from collections.abc import Iterable, Iterator

from ..lines import Line

_TAG_LINE = re.compile(
    r"""\s*<(?P<closing>/?)(?P<name>[?!]?[\w:.-]+)"""
    r"""(?P<attributes>(?:\s(?:"[^"]*"|[^<>"])*)?/?)>\s*"""
)
_LONGEST_TAG = 2000  # characters
_XML_ESCAPE = re.compile("&(?:amp|lt|gt|quot|apos);")
# Elements that hold a sentence or more.
_BLOCK_ELEMENTS = {"s", "sent", "sentence", "seg", "u", "p", "head", "div", "doc", "text", "corpus"}


def has_markup(sample: list[Line]) -> bool:
    """Return whether some line is just an XML tag that closes an element or has attributes."""
    return any(_is_surely_xml(_TAG_LINE.fullmatch(line[:_LONGEST_TAG])) for _, line in sample)


def without_markup(lines: Iterable[Line], from_start: bool) -> Iterator[Line]:
    """Yield the lines that are not XML tags, with XML's escapes undone.

    A tag that starts or ends a sentence becomes a blank line. Others, such as <g/>, are dropped.
    Without `from_start`, the lines stay as they are until one shows that the file has markup.
    """
    has_started = from_start
    for number, line in lines:
        tag = _TAG_LINE.fullmatch(line[:_LONGEST_TAG]) if "<" in line else None
        if tag and _is_surely_xml(tag):
            has_started = True
        if not has_started:
            yield number, line
        elif tag is None:
            yield number, _XML_ESCAPE.sub(lambda escape: html.unescape(escape[0]), line)
        elif tag["name"].lower() in _BLOCK_ELEMENTS:
            yield number, ""


def _is_surely_xml(tag: re.Match[str] | None) -> bool:
    """Return whether the tag closes an element or has attributes. A bare <unk> may be a word."""
    return bool(tag and (tag["closing"] or "=" in tag["attributes"]))
