"""Reading records, from JSON or a table, in which one field holds a text or a list of tokens."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...errors import InputError
from ..lines import Line
from .cells import SEPARATOR_NAMES, Dialect, column_of
from .changes import with_one_format
from .column_kinds import FULL_STOP, Kind, has_several_words, is_running_text
from .csv_records import csv_records
from .dialects import find_dialect
from .headings import TEXT_FIELDS, columns_named, names_word_annotation, normalise_name
from .interlinear.roles import Role, role_of
from .json_records import Fields, Record, check_is_text, is_json, json_records
from .plain import is_prose, read_running_text, read_tokenised_text
from .source import SAMPLE_CHARACTERS, Reading, Source, take_sample
from .table_sample import TableSample
from .token_lists import read_token_lists
from .voting import most

_WORD_ANNOTATION_NAMES = {"pos", "upos", "xpos", "tag", "lemma"}
_LINE_BREAK = re.compile(r"\r\n?|\n")


def holds_texts(table: TableSample) -> bool:
    """Return whether a table has a text in each row, and not one word."""
    if not table.heading:
        # CoNLL's last column may hold a gloss of several words.
        is_conll = len(table.kinds) > 7 and table.kinds[0] is Kind.IDS
        return not is_conll and most(any(map(is_running_text, row)) for row in table.data)

    columns = columns_named(table.heading)
    cells = column_of(table.data, columns.index("FORM")) if "FORM" in columns else []
    counts_words = most(map(str.isdecimal, cells))  # as a column named "words" may
    if "FORM" not in columns or counts_words:
        return any(_are_texts(column_of(table.data, index)) for index in range(len(columns)))
    # Beside nothing but ids and labels, "text" means texts, however short they are.
    names = [normalise_name(name) for name in table.heading]
    name = names[columns.index("FORM")]
    is_named_text = name == "text" and _WORD_ANNOTATION_NAMES.isdisjoint(names)
    return _are_texts(cells) or (is_named_text and not any(map(FULL_STOP.fullmatch, cells)))


def read_records(source: Source) -> Reading:
    """Read the texts or lists of tokens that one field of a file's records holds."""
    container, records = _open_records(source)
    sample = _take_first_records(records)
    if not sample:
        return Reading(container, iter(()))
    records = itertools.chain(sample, records)
    sample_fields = [fields for _, fields in sample]

    field = _choose_field(sample_fields, source)
    records = _non_empty_records(records, field, source.name)
    holder = f"{container}, whose field {field!r}" if field else f"{container} that"
    if _holds_token_lists(sample_fields, field):
        return Reading(f"{holder} holds tokens", read_token_lists(records, sample, field, source))

    _warn_of_annotation(sample_fields, field, source)
    lines, sample_lines = take_sample(_text_lines(records, field, source.name))
    texts = _read_texts(replace(source, lines=lines, sample=sample_lines))
    return Reading(f"{holder} holds {texts.description}", texts.sentences)


def _are_texts(values: list) -> bool:
    """Return whether most values are strings of more than one word."""
    return most(isinstance(value, str) and has_several_words(value) for value in values)


def _open_records(source: Source) -> tuple[str, Iterator[Record]]:
    """Return the kind of file, in words for the user, and its records."""
    if is_json(source):
        return "JSON", json_records(source)
    dialect = find_dialect(source)
    if dialect.separator == " ":  # Texts hold spaces, so this is CSV with a single column.
        dialect = Dialect(",", quoted=True)
    return f"rows with {SEPARATOR_NAMES[dialect.separator]}", csv_records(source, dialect)


def _take_first_records(records: Iterator[Record]) -> list[Record]:
    """Remove a sample from the start of `records`, and return it."""
    sample = []
    characters = 0
    for number, fields in records:
        sample.append((number, fields))
        characters += len(str(fields))
        if characters > SAMPLE_CHARACTERS:
            break
    return sample


def _choose_field(records: list[Fields], source: Source) -> str:
    """Return the name of the field to read: the one that the user names, or else the likeliest."""
    names = list(dict.fromkeys(name for record in records for name in record))
    listing = ", ".join(map(repr, names[:20]))

    requested = source.options.field
    if requested is None:
        candidates = _likeliest_fields(records, names)
        if len(candidates) != 1:
            raise InputError(
                f"{source.name}: cannot tell which field holds the text; "
                f"give `field` one of {listing}"
            )
        return candidates[0]

    if requested in names:
        return requested
    for name in names:
        if normalise_name(name) == normalise_name(requested):
            return name
    raise InputError(f"{source.name} has no field {requested!r}; `field` may be one of {listing}")


def _likeliest_fields(records: list[Fields], names: list[str]) -> list[str]:
    """Return the first field with a usual name, or else all those that hold texts or tokens."""
    with_text = []
    for name in names:
        values = [record[name] for record in records if record.get(name)]
        if _are_texts(values) or any(map(_is_list_of_items, values)):
            with_text.append(name)
    candidates = with_text or names
    usual = [name for known in TEXT_FIELDS for name in candidates if normalise_name(name) == known]
    return usual[:1] or candidates


def _is_list_of_items(value: object) -> bool:
    return isinstance(value, list) and isinstance(value[0], str | list | dict)


def _warn_of_annotation(records: list[Fields], field: str, source: Source) -> None:
    """Warn of annotation beside a text, which has no tokens to match it with."""
    names = {name for record in records for name in record if record[name] and name != field}
    unread = [
        n for n in sorted(names) if names_word_annotation(n) or role_of(n) is Role.TRANSLATION
    ]
    if unread:
        source.warn(f"not reading {', '.join(map(repr, unread))}, but only the text in {field!r}")


def _holds_token_lists(records: list[Fields], field: str) -> bool:
    """Return whether the field holds lists whose items are tokens, and not whole texts."""
    lists = [record[field] for record in records if isinstance(record.get(field), list)]
    items = list(itertools.chain.from_iterable(lists))
    return bool(lists) and not _are_texts(items)


def _read_texts(texts: Source) -> Reading:
    """Read the records' texts as running or tokenised text, as the user says or as detected."""
    stated_format = texts.options.format
    is_stated = stated_format in ("text", "prose")
    if stated_format == "prose" or (not is_stated and is_prose(texts.sample_texts)):
        return read_running_text(texts)
    return read_tokenised_text(texts if is_stated else with_one_format(texts, "text"))


def _non_empty_records(records: Iterable[Record], field: str, file_name: str) -> Iterator[Record]:
    """Yield the records whose field is not empty. One that lacks the field is an error."""
    for number, fields in records:
        if field not in fields:
            raise InputError(f"{file_name}:{number}: a record has no field {field!r}")
        if fields[field] not in (None, "", []):
            yield number, fields


def _text_lines(records: Iterable[Record], field: str, file_name: str) -> Iterator[Line]:
    """Yield the lines of every text, each with the line number of its record."""
    for number, fields in records:
        location = f"{file_name}:{number}"
        value = fields[field]
        texts = value if isinstance(value, list) else [value]
        for text in texts:
            if not isinstance(text, str):
                raise InputError(f"{location}: {field!r} should be text, not {text!r:.40}")
            check_is_text(text, location)
            for line in _LINE_BREAK.split(text):
                yield number, line
            yield number, ""  # No sentence runs on into the next text.
