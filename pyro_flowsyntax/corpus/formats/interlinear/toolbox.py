"""Reading the texts of Toolbox, in which each line starts with a marker, such as \\tx."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..column_kinds import FULL_STOP
from ..source import Reading, Source
from .alignment import cells_under
from .roles import Role, find_field, role_of
from .sentences import as_sentences
from .utterances import MAX_FILE_CHARACTERS, Layer, Utterance, Word, are_hyphenated, tier_error

_WORD_ROLES = (Role.MORPHEMES, Role.GLOSS, Role.TAG, Role.LEMMA)


class _Field(NamedTuple):
    line: int
    marker: str
    value: str
    indent: int


def read_toolbox(source: Source) -> Reading:
    """Read the marker that the option `field` names, or else the one that holds the text."""
    fields = _read_fields(source)
    if not fields:
        return Reading("Toolbox", iter(()))
    text_marker = _choose_marker(fields, source)
    records = _sentences(fields, text_marker, source)
    utterances = (_read_record(record, text_marker, source.name) for record in records)
    return Reading(f"Toolbox, with the marker \\{text_marker}", as_sentences(utterances, source))


def _read_fields(source: Source) -> list[_Field]:
    from nltk.toolbox import StandardFormat

    text = source.whole_text(MAX_FILE_CHARACTERS, "give each text as a file")
    lines = text.split("\n")
    reader = StandardFormat()
    reader.open_string(text)
    fields = []
    number = 1
    for marker, value in reader.raw_fields():
        if marker and not marker.startswith("_"):  # Such markers hold the program's settings.
            # NLTK drops the spaces before a value, which show that the first word has no gloss.
            rest = lines[number - 1][len(marker) + 2 :]
            fields.append(_Field(number, marker, value.strip(), len(rest) - len(rest.lstrip())))
        number += value.count("\n") + 1
    return fields


def _choose_marker(fields: list[_Field], source: Source) -> str:
    examples: dict[str, str] = {}  # each marker's first value
    for field in fields:
        if field.value:
            examples.setdefault(field.marker, field.value)
    markers = list(examples)
    if source.options.field is not None:
        candidates = find_field(source.options.field, markers)
    elif "tx" in markers:
        candidates = ["tx"]
    else:
        candidates = [marker for marker in markers if role_of(marker) is Role.TEXT]
    if len(candidates) != 1:
        raise tier_error(source, "marker", examples)
    return candidates[0]


def _sentences(fields: list[_Field], text_marker: str, source: Source) -> Iterator[list[_Field]]:
    """Yield the fields of each sentence."""
    record_markers = _find_record_markers(fields, text_marker)
    has_own_records = bool(record_markers - {"id"})  # \id names a whole text, and no sentence.

    def starts_record(field: _Field, above: list[_Field]) -> bool:
        return field.marker in record_markers

    def starts_sentence(field: _Field, above: list[_Field]) -> bool:
        is_text = field.marker == text_marker
        return is_text and _ends_sentence(above, text_marker, has_own_records)

    heading: list[_Field] = []  # of a text, which is kept with its first sentence
    for record in _split_before(fields, starts_record):
        filled_markers = {field.marker for field in record if field.value}
        if text_marker in filled_markers:
            yield from _split_before(heading + record, starts_sentence)
            heading = []
        elif record[0].marker == "id":
            heading = record
        elif any(role_of(marker) is not Role.REFERENCE for marker in filled_markers):
            source.warn(f"not reading the records that have no \\{text_marker}")


def _find_record_markers(fields: list[_Field], text_marker: str) -> set[str]:
    """Return the markers that start a record: such as \\ref, or else the first that recurs."""
    above = itertools.takewhile(lambda field: field.marker != text_marker, fields)
    markers = [field.marker for field in above]
    labels = {marker for marker in markers if role_of(marker) is Role.REFERENCE}
    if labels - {"id"}:
        return labels
    counts = Counter(field.marker for field in fields)
    recurring = [marker for marker in markers if counts[marker] > max(counts["id"], 1)]
    return labels.union(recurring[:1])


def _split_before(
    fields: list[_Field], starts_part: Callable[[_Field, list[_Field]], bool]
) -> Iterator[list[_Field]]:
    """Split the fields before each one that `starts_part`, given the part so far."""
    part: list[_Field] = []
    for field in fields:
        if part and starts_part(field, part):
            yield part
            part = []
        part.append(field)
    yield part


def _ends_sentence(fields: list[_Field], text_marker: str, has_own_records: bool) -> bool:
    """Return whether these fields are a whole sentence, so that more text would start another.

    Toolbox wraps a long sentence into several *bundles*, each a line of text with its glosses. The
    translation follows the last bundle.
    """
    below = list(itertools.takewhile(lambda field: field.marker != text_marker, reversed(fields)))
    if len(below) == len(fields):
        return False  # There is no text yet.
    roles = {role_of(field.marker) for field in below}
    if Role.TRANSLATION in roles:
        return True
    if has_own_records:
        return False  # The sentence runs on to the end of its record.
    is_glossed = not roles.isdisjoint(_WORD_ROLES)
    last_line = fields[-1 - len(below)].value
    return not is_glossed or bool(FULL_STOP.match(last_line[-1:]))


def _read_record(record: list[_Field], text_marker: str, file_name: str) -> Utterance:
    texts = [field for field in record if field.marker == text_marker]
    utterance = Utterance(f"{file_name}:{texts[0].line}", " ".join(text.value for text in texts))
    has_morphemes = any(role_of(field.marker) is Role.MORPHEMES and field.value for field in record)

    words: list[Word] = []
    bundle: list[Word] = []  # the words of the latest line of text
    text_line = ""
    margin = 0  # the indent of that line
    lines: dict[str, list[str]] = {}  # the values that belong to no word, by marker
    for field in record:
        if field.marker == text_marker:
            text_line, margin = field.value, field.indent
            bundle = [Word(form, []) for form in text_line.split()]
            words += bundle
            continue
        role = role_of(field.marker)
        line = " " * (field.indent - margin) + field.value
        cells = cells_under(text_line, line) if role in _WORD_ROLES and bundle else None
        if cells is None:
            lines.setdefault(field.marker, []).append(field.value)
            continue
        for word, values in zip(bundle, cells, strict=True):
            if role is not Role.MORPHEMES and len(values) > _count_morphemes(word):
                values = _with_phrases_joined(values)
            is_by_morpheme = role is Role.MORPHEMES or len(values) == _count_morphemes(word)
            if values:
                word.layers.append(
                    Layer(field.marker, role, values, has_morphemes and is_by_morpheme)
                )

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
        if are_hyphenated(joined[-1], item):
            joined.append(item)
        else:
            joined[-1] += f" {item}"
    return joined
