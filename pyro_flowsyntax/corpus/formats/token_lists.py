"""Making sentences from records that hold a list of tokens, with their tags, lemmas and heads."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...errors import InputError
from ..rows import (
    CONLLU_COLUMNS,
    HEAD,
    ID,
    LEMMA,
    MISC,
    Row,
    as_label,
    as_misc_text,
    new_row,
    with_misc_value,
)
from ..sentence import Sentence, from_rows
from .cells import whole_number
from .headings import columns_named, names_word_annotation, normalise_name
from .json_records import Fields, Record, check_is_text
from .source import Source
from .voting import most

Heads = list[int | None]

_LABEL_COLUMNS = ("UPOS", "XPOS", "FEATS", "DEPREL")
# These say where a token is, which the sentence itself shows.
_POSITIONS = {"id", "ids", "i", "idx", "index", "start", "end", "startchar", "endchar", "offsets"}
_TAB_OR_LINE_BREAK = re.compile("[\t\n\r]")


def read_token_lists(
    records: Iterable[Record], sample: list[Record], field: str, source: Source
) -> Iterator[Sentence]:
    """Yield one sentence for each record.

    Args:
        records: The records, none of whose `field` is empty.
        sample: The first records, which show how the file numbers its heads.
        field: The field that holds the tokens.
        source: The file.
    """
    numbering = _find_numbering(sample, field)
    for number, fields in records:
        location = f"{source.name}:{number}"
        if not isinstance(fields[field], list):
            raise InputError(
                f"{location}: {field!r} should be a list of tokens, not {fields[field]!r:.40}"
            )
        columns, unread = _find_columns(fields, field)
        if numbering is None and "HEAD" in columns:
            del columns["HEAD"]
            source.warn("not reading the heads, since their numbers make no trees")
        if unread:
            source.warn(
                f"not reading {', '.join(map(repr, unread))}; the fields that are read have names "
                "such as lemma, upos, xpos, feats, head, deprel and gloss"
            )

        tokens = columns["FORM"]
        rows = [_read_token(columns, index, field, location) for index in range(len(tokens))]
        if numbering is not None and "HEAD" in columns:
            _write_heads(rows, columns["HEAD"], numbering, location)
        rows = [row for row in rows if row]
        for word_number, row in enumerate(rows, 1):
            row[ID] = str(word_number)
        if rows:
            yield from_rows(rows, (), location)


def _find_columns(fields: Fields, field: str) -> tuple[dict[str, list], list[str]]:
    """Return a record's lists under our names for the columns, and the names of any other lists.

    The annotation is either inside the tokens, if they are objects, or in lists beside them.
    """
    tokens = fields[field]
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    del lists[field]
    for name, value in fields.items():  # A list may be written as one string, with spaces.
        if isinstance(value, str) and names_word_annotation(name):
            lists[name] = value.split()
    if all(isinstance(token, dict) for token in tokens):
        # A multiword token has the ids of its words, which follow it.
        tokens = [token for token in tokens if not isinstance(token.get("id"), list)]
        keys = dict.fromkeys(key for token in tokens for key in token)
        lists |= {key: [token.get(key) for token in tokens] for key in keys}

    columns = {"FORM": tokens}
    unread = []
    for column, (name, values) in zip(columns_named(list(lists)), lists.items(), strict=True):
        is_known = column in ("LEMMA", "HEAD", "GLOSS", *_LABEL_COLUMNS)
        names_words = column == "FORM" and all(isinstance(token, dict) for token in tokens)
        if len(values) == len(tokens) and (is_known or names_words):
            columns[column] = values
        elif any(values) and normalise_name(name) not in _POSITIONS:
            unread.append(name)
    return columns, unread


def _read_token(columns: dict[str, list], index: int, field: str, location: str) -> Row:
    """Return a token's row without its ID and head, or no cells if it is only white space."""
    token = columns["FORM"][index]
    word = str(token).strip()
    if type(token) not in (str, int) or _TAB_OR_LINE_BREAK.search(word):
        raise InputError(f"{location}: expected a token in {field!r}, but found {token!r:.40}")
    if not word:
        return []

    cells = {column: _as_text(values[index]) for column, values in columns.items()}
    check_is_text("".join(cells.values()), location)
    row = new_row(0, word)
    row[LEMMA] = " ".join(cells.get("LEMMA", "").split()) or "_"
    for column in _LABEL_COLUMNS:
        row[CONLLU_COLUMNS.index(column)] = as_label(cells.get(column, ""))
    row[MISC] = with_misc_value("_", "Gloss", as_misc_text(cells.get("GLOSS", "")) or None)
    return row


def _as_text(value: Any) -> str:
    if isinstance(value, dict):  # as features are often held
        return "|".join(f"{name}={inner}" for name, inner in value.items())
    return "" if value is None else str(value)


def _counted_from_one(heads: Heads) -> Heads:
    """Return heads that are numbered as in CoNLL-U, with 0 for the root."""
    return heads


def _counted_from_zero(heads: Heads) -> Heads:
    """Renumber heads that count from 0, where the root has -1 or itself, as in spaCy."""
    renumbered: Heads = []
    for index, head in enumerate(heads):
        if head is None:
            renumbered.append(None)
        else:
            renumbered.append(0 if head in (-1, index) else head + 1)
    return renumbered


def _find_numbering(sample: list[Record], field: str) -> Callable[[Heads], Heads] | None:
    """Return the numbering under which most of the sample's heads make trees, or None."""
    lists = [fields for _, fields in sample if isinstance(fields.get(field), list)]
    given = [_find_columns(fields, field)[0].get("HEAD") for fields in lists]
    all_heads = [_as_numbers(heads) for heads in given if heads]
    if not all_heads:
        return _counted_from_one
    for numbering in _counted_from_one, _counted_from_zero:
        if most(heads is not None and _could_be_tree(numbering(heads)) for heads in all_heads):
            return numbering
    return None


def _as_numbers(values: list) -> Heads | None:
    """Return the heads as numbers, with None for a missing one, or None if they are not numbers."""
    heads: Heads = []
    for text in map(_as_text, values):
        digits = whole_number(text.removeprefix("-")[:12])
        if text in ("", "_", "nan"):
            heads.append(None)
        elif digits is None:
            return None
        else:
            heads.append(-int(digits) if text.startswith("-") else int(digits))
    return heads


def _are_other_words(heads: Heads) -> bool:
    """Return whether each head that is given is another word or the root."""
    given = [(word, head) for word, head in enumerate(heads, 1) if head is not None]
    return all(head != word and 0 <= head <= len(heads) for word, head in given)


def _could_be_tree(heads: Heads) -> bool:
    may_have_one_root = heads.count(0) == 1 or (0 not in heads and None in heads)
    return may_have_one_root and _are_other_words(heads)


def _write_heads(
    rows: list[Row], values: list, numbering: Callable[[Heads], Heads], location: str
) -> None:
    """Write the heads in the rows, counting only the rows that have cells."""
    given = _as_numbers(values)
    heads = None if given is None else numbering(given)
    if heads is None or not _are_other_words(heads):
        raise InputError(
            f"{location}: a head is not the number of another token, in {values!r:.60}"
        )
    kept = [0, *(word for word, row in enumerate(rows, 1) if row)]
    new_number = {word: str(number) for number, word in enumerate(kept)}
    for row, head in zip(rows, heads, strict=True):
        if row and head in new_number:
            row[HEAD] = new_number[head]
