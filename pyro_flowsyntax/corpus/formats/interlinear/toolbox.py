"""Reading the texts of Toolbox, in which each line starts with a marker, such as \\tx."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...punctuation import is_punctuation
from ..source import Reading, Source
from .roles import Role, find_field, role_of
from .sentences import as_sentences
from .utterances import (
    AFFIX_MARKS,
    MAX_FILE_CHARACTERS,
    Layer,
    Utterance,
    Word,
    group_morphemes,
    tier_error,
)

_WORD_ROLES = (Role.MORPHEMES, Role.GLOSS, Role.TAG, Role.LEMMA)


class _Field(NamedTuple):
    line: int
    marker: str
    value: str


def read_toolbox(source: Source) -> Reading:
    """Read the marker that the option `field` names, or else the one that holds the text."""
    fields = _read_fields(source)
    if not fields:
        return Reading("Toolbox", iter(()))
    text_marker = _choose_marker(fields, source)
    records = _records(fields, text_marker)
    utterances = (_read_record(record, text_marker, source.name) for record in records)
    return Reading(f"Toolbox, with the marker \\{text_marker}", as_sentences(utterances, source))


def _read_fields(source: Source) -> list[_Field]:
    from nltk.toolbox import StandardFormat

    reader = StandardFormat()
    reader.open_string(source.whole_text(MAX_FILE_CHARACTERS, "give each text as a file"))
    fields = []
    line = 1
    for marker, value in reader.raw_fields():
        if marker and not marker.startswith("_"):  # Such markers hold the program's settings.
            fields.append(_Field(line, marker, value.strip()))
        line += value.count("\n") + 1
    return fields


def _choose_marker(fields: list[_Field], source: Source) -> str:
    examples = {field.marker: field.value for field in reversed(fields) if field.value}
    markers = list(dict.fromkeys(field.marker for field in fields if field.value))
    if source.options.field is not None:
        candidates = find_field(source.options.field, markers)
    elif "tx" in markers:
        candidates = ["tx"]
    else:
        candidates = [marker for marker in markers if role_of(marker) is Role.TEXT]
    if len(candidates) != 1:
        raise tier_error(source, "marker", {marker: examples[marker] for marker in markers})
    return candidates[0]


def _records(fields: list[_Field], text_marker: str) -> Iterator[list[_Field]]:
    """Yield the fields of each sentence.

    Toolbox wraps a long sentence into several *bundles*, each a line of text with its glosses. So
    a sentence runs on until its translation, or until a marker such as \\ref starts another.
    """
    first_text = next(index for index, field in enumerate(fields) if field.marker == text_marker)
    markers_above = {field.marker for field in fields[:first_text]}
    starters = {marker for marker in markers_above if role_of(marker) is Role.REFERENCE}
    translations = {field.marker for field in fields if role_of(field.marker) is Role.TRANSLATION}
    # \id names a whole text. If nothing else parts the sentences, each line of text is one.
    can_run_on = bool(starters - {"id"} or translations - markers_above - {text_marker})

    record: list[_Field] = []
    has_text = is_complete = False
    for field in fields:
        if has_text and (field.marker in starters or (field.marker == text_marker and is_complete)):
            yield record
            record = []
            has_text = False
        elif not has_text and field.marker in starters:
            # An earlier record with no text has nothing to say of this one.
            markers = [earlier.marker for earlier in record]
            if field.marker in markers:
                del record[markers.index(field.marker) :]
        record.append(field)
        if field.marker == text_marker:
            has_text, is_complete = True, not can_run_on
        if field.marker in translations:
            is_complete = True
    if has_text:
        yield record


def _read_record(record: list[_Field], text_marker: str, file_name: str) -> Utterance:
    texts = [field for field in record if field.marker == text_marker]
    utterance = Utterance(f"{file_name}:{texts[0].line}", " ".join(text.value for text in texts))
    has_morphemes = any(role_of(field.marker) is Role.MORPHEMES and field.value for field in record)

    words: list[Word] = []
    bundle: list[Word] = []  # the words of the latest line of text
    text_line = ""
    lines: dict[str, list[str]] = {}  # the values that belong to no word, by marker
    for field in record:
        if field.marker == text_marker:
            text_line = field.value
            bundle = [Word(form, []) for form in text_line.split()]
            words += bundle
            continue
        role = role_of(field.marker)
        cells = _cells_under(text_line, field.value) if role in _WORD_ROLES and bundle else None
        if cells is None:
            lines.setdefault(field.marker, []).append(field.value)
            continue
        for word, values in zip(bundle, cells, strict=True):
            if role is not Role.MORPHEMES and len(values) > _count_morphemes(word):
                values = _with_phrases_joined(values)
            if values:
                word.layers.append(Layer(field.marker, role, values, has_morphemes))

    utterance.layers = [Layer(marker, role_of(marker), values) for marker, values in lines.items()]
    if any(word.layers for word in words):
        utterance.words = words
    return utterance


def _count_morphemes(word: Word) -> int:
    return next((len(layer.values) for layer in word.layers if layer.role is Role.MORPHEMES), 1)


def _with_phrases_joined(items: list[str]) -> list[str]:
    """Join the items that no hyphen parts, since they are one gloss of several words.

    >>> _with_phrases_joined(["3PL-", "lie", "down", "-PST"])
    ['3PL-', 'lie down', '-PST']
    """
    joined = items[:1]
    for item in items[1:]:
        if item.startswith(AFFIX_MARKS) or joined[-1].endswith(AFFIX_MARKS):
            joined.append(item)
        else:
            joined[-1] += f" {item}"
    return joined


def _cells_under(text: str, line: str) -> list[list[str]] | None:
    """Return the items of `line` that belong to each word of `text`, or None if nothing shows it.

    >>> _cells_under("kitabu   kiko", "ki- tabu is here")
    [['ki-', 'tabu'], ['is', 'here']]
    >>> _cells_under("kitabu , kiko", "ki- tabu kiko")
    [['ki-', 'tabu'], [], ['kiko']]
    """
    words, items = text.split(), line.split()
    if "  " in text or "  " in line or len(words) == 1:
        # Toolbox lines up its columns by bytes, and people by what they see.
        for width in _bytes_in, _letters_in, len:
            if cells := _cells_by_column(text, line, width):
                return cells

    groups = [[items[index] for index in group] for group in group_morphemes(items)]
    if len(groups) == len(words):
        return groups
    if len(groups) == len([word for word in words if not is_punctuation(word)]):
        return [[] if is_punctuation(word) else groups.pop(0) for word in words]
    return None


def _cells_by_column(text: str, line: str, width: Callable[[str], int]) -> list[list[str]] | None:
    """Return the items under each word, if one starts exactly under each."""
    word_at, item_at = _columns(text, width), _columns(line, width)
    if not all(column in item_at or is_punctuation(word) for column, word in word_at.items()):
        return None
    cells: list[list[str]] = []
    for column in sorted(word_at.keys() | item_at.keys()):
        if column in word_at:
            cells.append([])
        if column in item_at:
            cells[-1].append(item_at[column])
    return cells


def _columns(line: str, width: Callable[[str], int]) -> dict[int, str]:
    """Return the items of a line by the column in which they start."""
    items = {}
    column = 0
    for item in re.findall(r"\S+\s*", line):
        items[column] = item.strip()
        column += width(item)
    return items


def _bytes_in(text: str) -> int:
    return len(text.encode())


def _letters_in(text: str) -> int:
    return len([character for character in text if not unicodedata.combining(character)])
