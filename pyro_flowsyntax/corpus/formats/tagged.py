"""Reading sentences whose words carry their tags: word/TAG, word_TAG or word|lemma|TAG."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..lines import MAX_ROWS, Line
from .cells import NumberedRow
from .column_kinds import FULL_STOP
from .layouts import find_layout
from .source import Reading, Source
from .table_sample import inspect_table
from .tables import read_rows
from .voting import commonest

_SEPARATORS = ("/", "_", "|", "#", "\\")


def is_tagged(lines: list[str]) -> bool:
    """Return whether the tokens of these lines are words with their tags attached."""
    content_lines = [line for line in lines if not line.startswith("# ")] or lines
    separator = tag_separator(content_lines)
    tokens = [token.rpartition(separator) for line in content_lines for token in line.split()]
    tagged = [(word, tag) for word, _, tag in tokens if word]

    capital_tags = len([tag for _, tag in tagged if tag.isupper()])
    if len(tagged) < max(2, 0.9 * len(tokens)):
        return capital_tags > max(2, 0.3 * len(tokens))  # Only capitals show partly tagged text.
    has_tagged_full_stop = any(FULL_STOP.fullmatch(word.split(separator)[0]) for word, _ in tagged)
    # Otherwise they could be a few compounds, or a list of addresses.
    has_many_in_lines = len(tagged) > 7 and not _has_one_token_per_line(lines)
    return capital_tags > len(tagged) / 2 or has_tagged_full_stop or has_many_in_lines


def tag_separator(lines: list[str]) -> str:
    """Return the separator that most tokens hold after their first character."""
    tokens = " ".join(lines).split()

    def tokens_with(separator: str) -> int:
        return len([token for token in tokens if separator in token[1:]])

    return max(_SEPARATORS, key=tokens_with)


def read_tagged(source: Source) -> Reading:
    """Read tagged text, by treating each token as one row of a table."""
    tokens = " ".join(source.sample_texts).split()
    separator = tag_separator(source.sample_texts)
    is_vertical = _has_one_token_per_line(source.sample_texts)

    columns = source.options.columns
    if columns:
        splits = len(columns) - 1
    else:
        counts = [token.count(separator) for token in tokens if separator in token]
        splits = commonest(counts, default=1)
        if splits == 1:
            columns = ("FORM", "XPOS")

    sample = list(_token_rows(enumerate(source.sample_texts, 1), separator, splits, is_vertical))
    layout = find_layout(inspect_table(sample, separator), columns, source.name)
    layout = replace(
        layout,
        heading_line=0,
        heading=[],
        is_inline=True,
        lacks_blank_lines=is_vertical and layout.lacks_blank_lines,
    )
    rows = _token_rows(source.lines, separator, splits, is_vertical)
    description = f"tagged words, as {separator.join(layout.columns)}"
    return Reading(description, read_rows(rows, layout, source))


def _token_rows(
    lines: Iterable[Line], separator: str, splits: int, is_vertical: bool
) -> Iterator[NumberedRow]:
    """Yield a row for each token and each comment, and a blank row after each sentence.

    A sentence is one line, or with `is_vertical` a block of lines.
    """
    for number, line in lines:
        is_comment = line.startswith("# ") and not is_tagged([line[:2000]])
        if is_comment:
            yield number, [line.rstrip()]
            continue
        tokens = line.split(maxsplit=MAX_ROWS + 1)  # Any more would be refused anyway.
        for token in tokens:
            yield number, _split_token(token, separator, splits)
        if not is_vertical or not tokens:
            yield number, []


def _split_token(token: str, separator: str, splits: int) -> list[str]:
    """Split a token from the right, since the word may hold the separator, or be it."""
    tag_is_underscore = separator == "_" and splits == 1 and token[1:].endswith("__")
    if tag_is_underscore:
        return [token[:-2], ""]
    cells = token.rsplit(separator, splits)
    return cells if cells[0] else [token]


def _has_one_token_per_line(lines: list[str]) -> bool:
    return {len(line.split()) for line in lines if line.strip()} == {1}
