"""Reading records from JSON and JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import regex

from ...errors import InputError
from ...files import without_compression
from ..lines import MAX_CHARACTERS, NOT_TEXT, Line
from .column_kinds import is_running_text
from .headings import TEXT_FIELDS, normalise_name
from .source import Source

Fields = dict[str, Any]
Record = tuple[int, Fields]  # a record's line number, and its fields by name

_OBJECT_START = r"""\{\s*["'][^"'\n]*["']\s*:"""
_FIRST_STRING_OF_LIST = r"""(?<=\[\s*)"\S(?:[^"\\\n]|\\.)*+"\s*[,\]]"""
_JSON_START = regex.compile(rf"[\s\[]*+(?:{_OBJECT_START}|{_FIRST_STRING_OF_LIST})")
_NOT_SPACE = re.compile(r"\S")


def is_json(source: Source) -> bool:
    """Return whether a file's name or its start shows that it is JSON or JSON Lines."""
    if without_compression(source.name.lower()).endswith((".json", ".jsonl", ".ndjson")):
        return True
    return bool(_JSON_START.match("\n".join(source.sample_texts)))


def json_records(source: Source) -> Iterator[Record]:
    """Yield the records of a file of JSON or JSON Lines.

    A record that is a string or a list, and not an object, has one field whose name is "".
    """
    lines: Iterator[Line] = ((number, line) for number, line in source.lines if line.strip())
    first_lines = list(itertools.islice(lines, 2))
    lines = itertools.chain(first_lines, lines)

    if _is_json_lines(first_lines):
        for number, line in lines:
            for value in _decode([(number, line)], source.name):
                yield number, _fields_of(value)
    else:
        document = _read_whole(lines, source.name)
        for value in _decode(document, source.name):
            first_line, _ = document[0]
            for record in _records_in(value, source.options.field):
                yield first_line, _fields_of(record)


def check_is_text(text: str, location: str) -> None:
    """Refuse a NUL or half of a surrogate pair, which JSON can write as an escape."""
    match = NOT_TEXT.search(text)
    if match:
        raise InputError(f"{location}: the escape {match[0]!a} is not a character of text")


def _is_json_lines(first_lines: list[Line]) -> bool:
    """Return whether a value ends on the first line, and another starts on the second."""
    if len(first_lines) < 2:
        return False
    first, second = (line.strip() for _, line in first_lines)
    return first.endswith(("}", "]", '"')) and second.startswith(("{", "[", '"'))


def _read_whole(lines: Iterable[Line], file_name: str) -> list[Line]:
    """Return all the lines, unless they are too long to hold in memory."""
    document = []
    characters = 0
    for number, line in lines:
        document.append((number, line))
        characters += len(line) + 1
        if characters > MAX_CHARACTERS + 1:
            raise InputError(
                f"{file_name} is one JSON value of more than {MAX_CHARACTERS:,} characters; "
                "save it as JSON Lines, with a record on each line"
            )
    return document


def _decode(lines: list[Line], file_name: str) -> Iterator[Any]:
    """Yield the JSON values that follow one another in these lines."""
    text = "\n".join(line for _, line in lines)
    decoder = json.JSONDecoder()
    end = 0
    while next_value := _NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, next_value.start())
        except json.JSONDecodeError as error:
            number, _ = lines[error.lineno - 1]
            raise InputError(f"{file_name}:{number}: this is not JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            number, _ = lines[0]
            raise InputError(f"{file_name}:{number}: this JSON is too deep or large") from None
        yield value


def _records_in(value: Any, field: str | None) -> list:
    """Return the records of a whole JSON document.

    The document may be a list of records, an object with such a list under a key like "data", or
    a single record. `field` is the user's name for the field of text, if any.
    """
    if isinstance(value, list):
        is_list_of_tokens = all(
            isinstance(item, str) and not is_running_text(item) for item in value
        )
        return [value] if is_list_of_tokens else value
    if isinstance(value, dict):
        names_text = any(normalise_name(name) in TEXT_FIELDS for name in value)
        is_record = names_text or field in _fields_of(value)
        inner_lists = [inner for inner in value.values() if _is_list_of_objects(inner)]
        if not is_record and len(inner_lists) == 1:
            return inner_lists[0]
    return [value]


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _fields_of(record: Any) -> Fields:
    """Return a record's fields. Those of an inner object are named as outer.inner."""
    if not isinstance(record, dict):
        return {"": record}
    fields = {}
    for name, value in record.items():
        if isinstance(value, dict) and value:
            for inner_name, inner_value in value.items():
                fields[f"{name}.{inner_name}"] = inner_value
        else:
            fields[name] = value
    return fields
