"""A sentence: its words, and whatever else its file said about it."""

import copy
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from functools import lru_cache
from numbers import Integral
from typing import Literal, NamedTuple, overload

from ..errors import InputError
from .punctuation import is_punctuation
from .rows import (
    CONLLU_COLUMNS,
    DEPREL,
    DEPS,
    FEATS,
    FORM,
    HEAD,
    ID,
    LEMMA,
    MISC,
    UPOS,
    XPOS,
    Row,
    are_single_tokens,
    join_rows,
    misc_value,
    new_row,
    with_misc_value,
    word_rows,
)
from .tokenisation.settings import Tokenisation

Changes = dict[int, tuple[str, ...]]  # for some columns, each word's new cell
_NO_CHANGES: Changes = {}

# The keys in MISC under which a model says how sure it is of a column.
_CONFIDENCE_KEYS = {XPOS: "Confidence", HEAD: "HeadConfidence"}
_CELL_SEPARATOR = re.compile(r"[\t\r\n]")
_MISC_SEPARATOR = re.compile(r"[|\t\r\n]")
# Comments that must not be repeated when a sentence is written again with another analysis.
_UNREPEATABLE_COMMENT = re.compile(r"#\s*(newdoc|newpar|parallel_id)\b")


# These two are cached so that a corpus holds one copy of each tag, and parses each number once.
@lru_cache(4096)
def _parse_label(cell: str) -> str | None:
    return None if cell == "_" else cell


@lru_cache(4096)
def _parse_head(cell: str) -> int | None:
    return None if cell == "_" else int(cell)


_CELL_PARSERS: dict[int, Callable[[str], object]] = {
    UPOS: _parse_label,
    XPOS: _parse_label,
    HEAD: _parse_head,
    DEPREL: _parse_label,
}


class Sentence(Sequence[str]):
    """An immutable sequence of syntactic words that remembers its CoNLL-U annotation.

    Comments, multiword tokens and empty nodes are not among the words, but are written back.

    >>> sentence = Sentence(["Owls", "hunt"]).with_tags(["7", "2"]).with_heads([2, 0])
    >>> list(sentence), sentence.xpos, sentence.heads
    (['Owls', 'hunt'], ('7', '2'), (2, 0))

    Args:
        words: The words, in order. A single string is refused: split it first.
        location: Where the sentence comes from, as "file:line", for error messages.

    Attributes:
        words: The words, as a tuple.
        location: The file and line at which the sentence starts, or "".
        cutting: The tokenisation settings, if the sentence was read from running text or has had
            learned corrections, else None.
    """

    # Millions of words are held at once, so the rows are kept as one string, and plain text has
    # no rows at all. New tags and heads are kept beside that string until the sentence is written.
    __slots__ = (
        "_changes",
        "_columns",
        "_comments",
        "_lines",
        "_table",
        "_text",
        "_uncorrected",
        "cutting",
        "location",
        "words",
    )

    def __init__(self, words: Iterable[str], *, location: str = "") -> None:
        if not is_ordered_collection(words):
            kind = "string" if isinstance(words, str) else type(words).__name__
            raise InputError(f"a sentence is a list of words, not the {kind} {repr(words)[:42]}")
        self.words: tuple[str, ...] = tuple(map(sys.intern, map(str, words)))
        self.location = location
        self.cutting: Tokenisation | None = None
        self._lines: Sequence[int] = ()  # each word's line number, if each has its own line
        self._comments: tuple[str, ...] = ()
        self._table = ""  # the rows that were read, as lines of CoNLL-U
        self._text = ""  # the running text that was tokenised
        self._uncorrected: tuple[str, ...] | None = None  # the tokens, if it is plain text
        self._changes = _NO_CHANGES  # columns that replace those of `_table`
        self._columns: dict[int, tuple] | None = None  # a cache of parsed columns

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...
    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        return self.words[index]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sentence):
            return NotImplemented
        return self._comments == other._comments and self._rows() == other._rows()

    def __hash__(self) -> int:
        return hash(self.words)

    def __repr__(self) -> str:
        return f"Sentence({list(self.words)!r})"

    @property
    def upos(self) -> tuple[str | None, ...]:
        """Each word's universal tag, or None where it has none."""
        return self._column(UPOS)

    @property
    def xpos(self) -> tuple[str | None, ...]:
        """Each word's treebank-specific tag or induced class, or None where it has none."""
        return self._column(XPOS)

    @property
    def heads(self) -> tuple[int | None, ...]:
        """Each word's head, counting from 1 with 0 for the root, or None where it has none."""
        return self._column(HEAD)

    @property
    def relations(self) -> tuple[str | None, ...]:
        """Each word's dependency relation to its head, or None where it has none."""
        return self._column(DEPREL)

    @property
    def lemmas(self) -> tuple[str | None, ...]:
        """Each word's lemma, or None where it has none."""
        return tuple(None if cell == "_" else cell for cell in self._cells(LEMMA))

    @property
    def features(self) -> tuple[str | None, ...]:
        """Each word's features, such as `Case=Nom|Number=Sing`, or None where it has none."""
        return tuple(map(_parse_label, self._cells(FEATS)))

    def location_of(self, index: int) -> str:
        """Return "file:line" for the word at `index`, counting from 0.

        If the words do not have a line each, the result is the sentence's `location`.
        """
        if not self._lines:
            return self.location
        file_name = self.location.rpartition(":")[0]
        return f"{file_name}:{self._lines[index]}"

    def with_tags(
        self,
        tags: Sequence[str | None],
        column: Literal["xpos", "upos"] = "xpos",
        confidence: Sequence[float | None] | None = None,
    ) -> "Sentence":
        """Return a copy of the sentence with new tags.

        Args:
            tags: One tag for each word. None leaves a word without a tag.
            column: The column that takes the tags.
            confidence: Each tag's probability, which is written in MISC as `Confidence`. If it is
                not given, a word whose XPOS changes loses its old `Confidence`.

        Raises:
            InputError: If there is not one tag for each word, or a tag holds white space.
        """
        if column not in ("xpos", "upos"):
            raise InputError(f"the column must be xpos or upos, not {column!r}")
        tags = list(tags)
        self._check_count(tags, "tag")
        column_index = XPOS if column == "xpos" else UPOS
        changes = {column_index: _label_cells(tags, "tag", missing="_")}
        return self._with_predictions(changes, XPOS, confidence)

    def with_heads(
        self,
        heads: Sequence[int | None],
        relations: Sequence[str | None] | None = None,
        confidence: Sequence[float | None] | None = None,
    ) -> "Sentence":
        """Return a copy of the sentence with a new tree, and without its enhanced graph.

        Args:
            heads: One head for each word, counting from 1 with 0 for the root. None leaves a word
                without a head.
            relations: One relation for each word. One that is not given is root, punct or dep.
            confidence: Each head's probability, which is written in MISC as `HeadConfidence`. If
                it is not given, a word whose head changes loses its old `HeadConfidence`.

        Raises:
            InputError: If there is not one head for each word, or one lies outside the sentence.
        """
        self._check_count(heads, "head")
        for head in heads:
            if head is not None and not 0 <= head <= len(self.words):
                raise InputError(f"the head {head} is outside a sentence of {len(self)} words")

        changes = {
            HEAD: tuple(["_" if head is None else str(int(head)) for head in heads]),
            DEPREL: self._relation_cells(heads, relations),
            DEPS: ("_",) * len(self.words),
        }
        parsed = self._with_predictions(changes, HEAD, confidence)

        has_more_rows_than_words = self._table.count("\n") >= len(self.words)
        if has_more_rows_than_words:
            # Empty nodes belong to the enhanced graph, so they go with it.
            rows = [row for row in parsed._rows() if "." not in row[ID]]
            for row in rows:
                row[DEPS] = "_"
            parsed._table = join_rows(rows)
            parsed._changes = _NO_CHANGES
        return parsed

    def with_lemmas(self, lemmas: Sequence[str | None]) -> "Sentence":
        """Return a copy of the sentence with a new lemma, or None, for each word.

        Raises:
            InputError: If there is not one for each word, or one is blank or holds a tab or break.
        """
        return self._with_cells(LEMMA, lemmas, "lemma")

    def with_features(self, features: Sequence[str | None]) -> "Sentence":
        """Return a copy of the sentence with a new cell of FEATS, or None, for each word.

        Raises:
            InputError: If there is not one for each word, or one is blank or holds a tab or break.
        """
        return self._with_cells(FEATS, features, "feature set")

    def feature_values(self, name: str) -> tuple[str | None, ...]:
        """Return each word's value for the feature `name` in FEATS, or None where it has none."""
        if FEATS not in self._changes and name not in self._table:
            return (None,) * len(self.words)
        return tuple(misc_value(cell, name) for cell in self._cells(FEATS))

    def misc_values(self, key: str) -> tuple[str | None, ...]:
        """Return each word's value for `key` in the MISC column, or None where it has none.

        >>> tagged = Sentence(["Owls", "hunt"]).with_tags(["N", "V"], confidence=[1, 0.5])
        >>> tagged.misc_values("Confidence")
        ('1.000', '0.500')
        """
        if not self._misc_may_hold(key):
            return (None,) * len(self.words)
        return tuple(misc_value(row[MISC], key) for row in word_rows(self._rows()))

    def with_misc_values(self, key: str, values: Sequence[str | None]) -> "Sentence":
        """Return a copy of the sentence with an entry `key=value` in each word's MISC column.

        Args:
            key: The entry's name. Entries with other names are left as they are.
            values: One value for each word. None removes the word's entry.

        Raises:
            InputError: If there is not one value for each word, or a value holds a bar, a tab or a
                line break.
        """
        self._check_count(values, "value")
        for value in values:
            if value is not None and _MISC_SEPARATOR.search(value):
                raise InputError(f"MISC cannot hold {value!r}: it has a bar, a tab or a line break")
        cells = [
            with_misc_value(row[MISC], key, value)
            for row, value in zip(word_rows(self._rows()), values, strict=True)
        ]
        return self._copy(self.words, self._changes | {MISC: tuple(cells)})

    def to_conllu(self) -> str:
        """Return the sentence as CoNLL-U, with its comments and its closing blank line."""
        if not self.words:
            raise InputError("CoNLL-U cannot hold a sentence with no words")
        is_as_read = self._table and not self._changes
        table = self._table if is_as_read else join_rows(self._rows())
        return "\n".join([*self._comments, table, "\n"])

    def _check_count(self, values: Sized, what: str) -> None:
        if len(values) != len(self.words):
            raise InputError(f"got {len(values)} {what}s for a sentence of {len(self)} words")

    def _relation_cells(
        self, heads: Sequence[int | None], relations: Sequence[str | None] | None
    ) -> tuple[str, ...]:
        """Return the DEPREL column, with a default wherever no relation is given."""
        if relations is None:
            return tuple(map(_default_relation, self.words, heads))
        relations = list(relations)
        self._check_count(relations, "relation")
        cells = _label_cells(relations, "relation", missing="")
        if all(cells):
            return tuple(cells)
        defaults = map(_default_relation, self.words, heads)
        return tuple([cell or default for cell, default in zip(cells, defaults, strict=True)])

    def _with_cells(self, column: int, values: Sequence[str | None], what: str) -> "Sentence":
        """Return a copy with new values in a column that may hold spaces."""
        self._check_count(values, what)
        for value in values:
            if value is not None and (not value.strip() or _CELL_SEPARATOR.search(value)):
                raise InputError(f"the {what} {value!r} is blank, or holds a tab or a line break")
        cells = tuple(value or "_" for value in values)
        return self._copy(self.words, self._changes | {column: cells})

    def _with_predictions(
        self, changes: Changes, column: int, confidence: Sequence[float | None] | None
    ) -> "Sentence":
        """Return a copy with the changes, in which MISC has the right confidence in `column`."""
        key = _CONFIDENCE_KEYS[column]
        sentence = self
        if confidence is not None:
            self._check_count(confidence, "confidence")
            sentence = self.with_misc_values(key, list(map(_format_probability, confidence)))
        elif column in changes and self._misc_may_hold(key):
            # An old confidence describes the old value, so it goes if that is replaced.
            misc_cells = [
                row[MISC] if row[column] == new_cell else with_misc_value(row[MISC], key, None)
                for row, new_cell in zip(word_rows(self._rows()), changes[column], strict=True)
            ]
            changes = changes | {MISC: tuple(misc_cells)}
        return sentence._copy(self.words, sentence._changes | changes)

    def _misc_may_hold(self, key: str) -> bool:
        """Return False if no word has `key` in MISC, as far as that shows without the rows."""
        if MISC in self._changes or key in self._table:
            return True
        return key == "SpaceAfter" and bool(self._text)

    def _copy(self, words: tuple[str, ...], changes: Changes) -> "Sentence":
        """Return a copy with these words and changes, which are not checked."""
        # `copy.copy` is slow, but only it copies what a subclass adds.
        new = object.__new__(Sentence) if type(self) is Sentence else copy.copy(self)
        new.words = words
        new.location = self.location
        new.cutting = self.cutting
        new._lines = self._lines
        new._comments = self._comments
        new._table = self._table
        new._text = self._text
        new._uncorrected = None  # New tokens would lose the annotation.
        new._changes = changes
        new._columns = None
        return new

    def _column(self, column: int) -> tuple:
        """Return each word's parsed value in one of the columns of `_CELL_PARSERS`."""
        if self._columns is None:
            new_cells = self._changes.get(column)
            if new_cells is None and not self._table:
                return (None,) * len(self.words)
            if new_cells and column != HEAD and "_" not in new_cells:
                return new_cells  # Such cells are their own values.
            if new_cells:
                return tuple(map(_CELL_PARSERS[column], new_cells))
            self._columns = self._parse_columns()
        return self._columns[column]

    def _cells(self, column: int) -> tuple[str, ...]:
        """Return each word's cell in any column, as it is written."""
        return self._changes.get(column) or tuple(row[column] for row in word_rows(self._rows()))

    def _parse_columns(self) -> dict[int, tuple]:
        """Parse all the columns at once, since splitting the table is most of the work."""
        width = len(CONLLU_COLUMNS)
        cells = self._table.replace("\n", "\t").split("\t")
        has_one_row_per_word = len(cells) == width * len(self.words)
        if not has_one_row_per_word:
            cells = [cell for row in word_rows(self._original_rows()) for cell in row]
        columns = {}
        for column, parse in _CELL_PARSERS.items():
            column_cells = self._changes.get(column) or cells[column::width]
            columns[column] = tuple(map(parse, column_cells))
        return columns

    def _rows(self) -> list[Row]:
        """Return all the rows, with the changes made. The caller may alter them."""
        rows = self._original_rows()
        rows_of_words = rows if len(rows) == len(self.words) else word_rows(rows)
        for column, cells in self._changes.items():
            for row, cell in zip(rows_of_words, cells, strict=True):
                row[column] = cell
        return rows

    def _original_rows(self) -> list[Row]:
        """Return the rows as they were read, or new ones if the sentence had no table."""
        if self._table:
            return [line.split("\t") for line in self._table.split("\n")]
        rows = [new_row(number, word) for number, word in enumerate(self.words, 1)]
        if self._text:
            _mark_missing_spaces(rows, self._text)
        return rows


def is_ordered_collection(value: object) -> bool:
    """Return whether `value` is an ordered collection of items, such as a list or a generator.

    Strings, bytes, mappings and sets can be iterated too, but passing one is a mistake.
    """
    if type(value) in (list, tuple, Sentence):
        return True
    mistaken_types = str | bytes | bytearray | memoryview | Mapping | set | frozenset
    return isinstance(value, Iterable) and not isinstance(value, mistaken_types)


_EMPTY_SENTENCE = Sentence([])


def as_sentence(words: Iterable[str]) -> Sentence:
    """Return a Sentence as it is, or make one from a list of strings or integers.

    Raises:
        InputError: If `words` is anything else.
    """
    if type(words) in (list, tuple):
        with suppress(TypeError):  # Only plain strings can be interned, so that checks them too.
            return _EMPTY_SENTENCE._copy(tuple(map(sys.intern, words)), _NO_CHANGES)
    if isinstance(words, Sentence):
        return words
    if is_ordered_collection(words):
        words = list(words)
        word_types = set(map(type, words))
        if all(issubclass(word_type, str | Integral) for word_type in word_types):
            return Sentence(words)
    raise InputError(
        f"a sentence is a list of words, or an array [T, D] of vectors, not {repr(words)[:40]}"
    )


def from_rows(
    rows: list[Row], comments: Sequence[str], location: str, lines: Sequence[int] = ()
) -> Sentence:
    """Make a sentence from its CoNLL-U rows.

    Args:
        rows: The rows of the words, and of any multiword tokens and empty nodes.
        comments: The comment lines above the rows, each with its #.
        location: The file and line of the first row.
        lines: Each word's line number, if each has its own line.
    """
    rows_of_words = rows if len(rows) == len(lines) else word_rows(rows)
    sentence = Sentence([row[FORM] for row in rows_of_words], location=location)
    if lines:
        span = range(lines[0], lines[-1] + 1)
        are_consecutive = len(span) == len(lines)
        sentence._lines = span if are_consecutive else tuple(lines)  # A range takes less memory.
    sentence._comments = tuple(comments)
    sentence._table = join_rows(rows)
    return sentence


def from_columns(
    columns: Sequence[Sequence[str]], comments: Sequence[str], file_name: str, first_line: int
) -> Sentence:
    """Make a sentence from its ten CoNLL-U columns, which is faster than `from_rows`.

    Every row must be a word, the rows must be on consecutive lines from `first_line`, and no cell
    may hold white space.
    """
    words = tuple(map(sys.intern, columns[FORM]))
    sentence = _EMPTY_SENTENCE._copy(words, _NO_CHANGES)
    sentence.location = f"{file_name}:{first_line}"
    sentence._lines = range(first_line, first_line + len(words))
    sentence._comments = tuple(comments)
    sentence._table = "\n".join(map("\t".join, zip(*columns, strict=True)))
    return sentence


def from_line(words: list[str], location: str) -> Sentence:
    """Make a sentence from a line of plain text that has spaces between its words."""
    sentence = Sentence(words, location=location)
    sentence._uncorrected = sentence.words
    return sentence


def from_prose(
    words: list[str], text: str, sentence_id: int, location: str, tokenisation: Tokenisation
) -> Sentence:
    """Make a sentence from the words that were found in running text.

    Args:
        words: The words, each spelled as it is in `text`.
        text: The sentence's text, with a space at its end if one followed it.
        sentence_id: The number for its `sent_id` comment.
        location: The file and line at which the text starts.
        tokenisation: The settings with which the text was tokenised.
    """
    sentence = Sentence(words, location=location)
    sentence.cutting = tokenisation
    sentence._uncorrected = sentence.words
    sentence._comments = (f"# sent_id = {sentence_id}", f"# text = {text.strip()}")
    sentence._text = text
    return sentence


class PlainText(NamedTuple):
    """A sentence as it was read from running text, or from a line of words with spaces."""

    tokens: tuple[str, ...]  # before any learned correction
    text: str  # with a space at its end, if one followed it
    is_running_text: bool


def plain_text(sentence: Sentence) -> PlainText | None:
    """Return the sentence as it was read, if that was from plain text and it has no annotation."""
    tokens = sentence._uncorrected
    if tokens is None:
        return None
    return PlainText(tokens, sentence._text or " ".join(tokens) + " ", bool(sentence._text))


def with_tokens(sentence: Sentence, rows: list[Row] | None, tokenisation: Tokenisation) -> Sentence:
    """Return plain text with the tokens of these rows, or with its uncorrected ones for None."""
    if rows is None:
        new = Sentence(sentence._uncorrected or (), location=sentence.location)
        new._comments = sentence._comments
    else:
        new = from_rows(rows, sentence._comments, sentence.location)
    new.cutting = tokenisation
    new._uncorrected = sentence._uncorrected
    new._text = sentence._text
    return new


def with_more_comments(sentence: Sentence, comments: Sequence[str]) -> Sentence:
    """Return the sentence with these comment lines, each with its #, below its own."""
    new = sentence._copy(sentence.words, sentence._changes)
    new._comments += tuple(comments)
    new._uncorrected = sentence._uncorrected  # Comments hold for any tokenisation.
    return new


def all_rows(sentence: Sentence) -> list[Row]:
    """Return the rows of the words, and of any multiword tokens and empty nodes."""
    return sentence._rows()


def comments_of(sentence: Sentence) -> tuple[str, ...]:
    return sentence._comments


def all_tagged(
    sentences: Iterable[Sentence], names: Sequence[str], numbers: Sequence[int], upos: bool
) -> Iterator[Sentence]:
    """Yield each sentence with tags in XPOS. This is faster than calling `with_tags` on each.

    Args:
        sentences: The corpus.
        names: The tagset.
        numbers: For each word of the corpus in turn, the index of its tag in `names`.
        upos: Whether to write the tags in UPOS too.
    """
    tagset = _label_cells(list(names), "tag", missing="_")
    corpus_tags = tuple(map(tagset.__getitem__, numbers))
    start = 0
    for sentence in sentences:
        end = start + len(sentence.words)
        tags = corpus_tags[start:end]
        changes = {XPOS: tags}
        if upos:
            changes[UPOS] = tags
        yield sentence._with_predictions(changes, XPOS, confidence=None)
        start = end


def ranked(sentence: Sentence, rank: int, log_probability: float) -> Sentence:
    """Return the sentence with comments that mark it as one of its k best analyses.

    Args:
        sentence: The analysed sentence.
        rank: The analysis's rank, from 1. Ranks after the first are added to `sent_id`, which
            must be unique in a file. They start no document or paragraph, and have no
            `parallel_id`.
        log_probability: The analysis's log probability.
    """
    comments = []
    for comment in sentence._comments:
        if comment.startswith(("# rank =", "# log_probability =")):
            continue
        if rank > 1 and _UNREPEATABLE_COMMENT.match(comment):
            continue
        if rank > 1 and comment.startswith("# sent_id"):
            comment += f"-rank{rank}"
        comments.append(comment)
    comments.append(f"# rank = {rank}")
    comments.append(f"# log_probability = {log_probability:.4f}")
    return from_rows(sentence._rows(), comments, sentence.location)


def _label_cells(labels: list, what: str, missing: str) -> tuple[str, ...]:
    """Return tags or relations as cells, with `missing` for None. `what` names them in errors."""
    with suppress(TypeError):  # Nearly always they are all strings, which are checked at once.
        if are_single_tokens(labels):
            return tuple(map(str, labels))
    for label in labels:
        if label is not None and not are_single_tokens([str(label)]):
            raise InputError(f"the {what} {str(label)!r} is empty or holds a space")
    return tuple(missing if label is None else str(label) for label in labels)


def _default_relation(word: str, head: int | None) -> str:
    if head is None:
        return "_"
    if head == 0:
        return "root"
    return "punct" if is_punctuation(word) else "dep"


def _format_probability(probability: float | None) -> str | None:
    return None if probability is None else f"{probability:.3f}"


def _mark_missing_spaces(rows: list[Row], text: str) -> None:
    """Write SpaceAfter=No in the row of each word that no space follows in `text`."""
    word_end = 0
    for row in rows[:-1]:
        word_end = text.index(row[FORM], word_end) + len(row[FORM])
        if text[word_end] != " ":
            row[MISC] = "SpaceAfter=No"
    if not text.endswith(" "):
        rows[-1][MISC] = "SpaceAfter=No"
