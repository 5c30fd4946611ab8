"""A sentence: its words, and whatever else its file said about it."""

import copy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Literal, overload

from ...errors import InputError
from .cutting import Cutting
from .punctuation import is_punctuation

UD_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"}
    | {"PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"}
)

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
Row = list[str]
_READERS: dict[int, Callable] = dict.fromkeys([UPOS, XPOS, DEPREL], sys.intern) | {HEAD: int}


class Sentence(Sequence[str]):
    """An immutable sequence of syntactic words that remembers its CoNLL-U annotation.

    Comments, multiword ranges and empty nodes are not among the words, but are written back.

    >>> sentence = Sentence(["Owls", "hunt"]).with_tags(["7", "2"]).with_heads([2, 0])
    >>> list(sentence), sentence.xpos, sentence.heads
    (['Owls', 'hunt'], ('7', '2'), (2, 0))
    """

    # Millions of words are held at once, so a table is one string and plain text has no table.
    __slots__ = (
        "_columns",
        "_comments",
        "_lines",
        "_table",
        "_text",
        "cutting",
        "location",
        "words",
    )

    def __init__(self, words: Iterable[str], *, location: str = "") -> None:
        if not is_listing(words):
            kind = "string" if isinstance(words, str) else type(words).__name__
            raise InputError(f"a sentence is a list of words, not the {kind} {repr(words)[:42]}")
        self.words: tuple[str, ...] = tuple(map(sys.intern, map(str, words)))
        self.location = location
        self.cutting: Cutting | None = None  # if it was cut from running text
        self._lines: Sequence[int] = ()  # of its words, if they have one each
        self._comments: tuple[str, ...] = ()
        self._table = ""
        self._text = ""
        self._columns: dict[int, tuple] | None = None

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
        return (self._comments, self._rows()) == (other._comments, other._rows())

    def __hash__(self) -> int:
        return hash(self.words)

    def __repr__(self) -> str:
        return f"Sentence({list(self.words)!r})"

    @property
    def upos(self) -> tuple[str | None, ...]:
        """Each word's universal tag, or None."""
        return self._column(UPOS)

    @property
    def xpos(self) -> tuple[str | None, ...]:
        """Each word's treebank-specific tag or induced class, or None."""
        return self._column(XPOS)

    @property
    def heads(self) -> tuple[int | None, ...]:
        """Each word's head, counting from 1 with 0 for the root, or None."""
        return self._column(HEAD)

    @property
    def relations(self) -> tuple[str | None, ...]:
        """Each word's relation to its head, or None."""
        return self._column(DEPREL)

    def location_of(self, index: int) -> str:
        """The file and line of a word, or else the sentence's `location`."""
        if not self._lines:
            return self.location
        return f"{self.location.rpartition(':')[0]}:{self._lines[index]}"

    def with_tags(
        self,
        tags: Sequence[str | None],
        column: Literal["xpos", "upos"] = "xpos",
        confidence: Sequence[float] | None = None,
    ) -> "Sentence":
        """A copy with `tags` in `column`, and each `confidence` in MISC. None leaves no tag."""
        if column not in ("xpos", "upos"):
            raise InputError(f"the column must be xpos or upos, not {column!r}")
        rows = self._rows()
        for row, given in self._pair(rows, list(tags), "tags"):
            tag = "_" if given is None else str(given)
            if tag.split() != [tag]:
                raise InputError(f"the tag {tag!r} is empty or holds a space")
            if column == "xpos" and row[XPOS] != tag:
                _note(row, "Confidence", None)  # It was the old tag's.
            row[XPOS if column == "xpos" else UPOS] = tag
        if confidence is not None:
            for row, probability in self._pair(rows, confidence, "confidences"):
                _note(row, "Confidence", probability)
        return self._with_rows(rows)

    def with_heads(
        self,
        heads: Sequence[int | None],
        relations: Sequence[str | None] | None = None,
        confidence: Sequence[float | None] | None = None,
    ) -> "Sentence":
        """A copy with these heads, each `confidence` in MISC, and no enhanced graph.

        None leaves a word without a head. A relation that is not given is root, punct or dep.
        """
        rows = [row for row in self._rows() if "." not in row[ID]]  # Empty nodes are the graph's.
        for row, head in self._pair(rows, heads, "heads"):
            if row[HEAD] != str(head):
                _note(row, "HeadConfidence", None)
            if head is None:
                row[HEAD] = row[DEPREL] = "_"
                continue
            if not 0 <= head <= len(self):
                raise InputError(f"the head {head} is outside a sentence of {len(self)} words")
            row[HEAD] = str(int(head))
            row[DEPREL] = "root" if head == 0 else "punct" if is_punctuation(row[FORM]) else "dep"
        if relations is not None:
            for row, relation in self._pair(rows, relations, "relations"):
                if relation is not None and str(relation).split() != [relation]:
                    raise InputError(f"the relation {relation!r} is empty or holds a space")
                row[DEPREL] = relation or row[DEPREL]
        if confidence is not None:
            for row, probability in self._pair(rows, confidence, "confidences"):
                _note(row, "HeadConfidence", probability)
        for row in rows:
            row[DEPS] = "_"
        return self._with_rows(rows)

    def to_conllu(self) -> str:
        """The sentence as CoNLL-U, with its closing blank line."""
        if not self.words:
            raise InputError("CoNLL-U cannot hold a sentence with no words")
        return "\n".join([*self._comments, self._table or _join(self._rows()), "\n"])

    def _with_rows(self, rows: list[Row]) -> "Sentence":
        changed = copy.copy(self)
        changed._table, changed._columns = _join(rows), None
        return changed

    def _column(self, index: int) -> tuple:
        if not self._table:
            return (None,) * len(self)
        if self._columns is None:
            rows = word_rows(self._rows())
            self._columns = {
                column: tuple(None if row[column] == "_" else read(row[column]) for row in rows)
                for column, read in _READERS.items()
            }
        return self._columns[index]

    def _rows(self) -> list[Row]:
        if self._table:
            return [line.split("\t") for line in self._table.split("\n")]
        rows = [new_row(number, word) for number, word in enumerate(self.words, 1)]
        if self._text:
            end = 0
            for row in rows[:-1]:
                end = self._text.index(row[FORM], end) + len(row[FORM])
                if self._text[end] != " ":
                    row[MISC] = "SpaceAfter=No"
            if not self._text.endswith(" "):
                rows[-1][MISC] = "SpaceAfter=No"
        return rows

    def _pair(self, rows: list[Row], values: Sequence, what: str) -> Iterator[tuple]:
        if len(values) != len(self):
            raise InputError(f"got {len(values)} {what} for a sentence of {len(self)} words")
        return zip(word_rows(rows), values, strict=True)


def is_listing(value: object) -> bool:
    """Whether iterating gives the items that its owner meant, and in their order."""
    unmeant = str | bytes | bytearray | memoryview | Mapping | set | frozenset
    return isinstance(value, Iterable) and not isinstance(value, unmeant)


def as_sentence(words: Iterable[str]) -> Sentence:
    if isinstance(words, Sentence):
        return words
    if is_listing(words):
        words = list(words)
        if all(isinstance(word, str | Integral) for word in words):
            return Sentence(words)
    raise InputError(
        f"a sentence is a list of words, or an array [T, D] of vectors, not {repr(words)[:40]}"
    )


def new_row(number: int, word: str, tag: str = "_", head: str = "_") -> Row:
    return [str(number), word, "_", "_", tag, "_", head, "_", "_", "_"]


def word_rows(rows: list[Row]) -> list[Row]:
    """The rows that are neither multiword ranges (1-2) nor empty nodes (1.1)."""
    return [row for row in rows if row[ID].isdecimal()]


def from_rows(
    rows: list[Row], comments: Sequence[str], location: str, lines: Sequence[int] = ()
) -> Sentence:
    """The sentence that these ten-column rows describe; `lines` has one number for each word."""
    sentence = Sentence([row[FORM] for row in word_rows(rows)], location=location)
    if lines:
        span = range(lines[0], lines[-1] + 1)
        sentence._lines = span if len(span) == len(lines) else tuple(lines)
    sentence._comments = tuple(comments)
    sentence._table = _join(rows)
    return sentence


def from_prose(
    words: list[str], text: str, number: int, location: str, cutting: Cutting
) -> Sentence:
    """The sentence cut from `text`, which ends in a space if one followed it."""
    sentence = Sentence(words, location=location)
    sentence._comments = (f"# sent_id = {number}", f"# text = {text.strip()}")
    sentence._text, sentence.cutting = text, cutting
    return sentence


def ranked(sentence: Sentence, rank: int, log_probability: float) -> Sentence:
    """The sentence as one of several analyses, each of which needs an id of its own."""
    own = "# rank =", "# log_probability ="
    comments = [
        f"{line}-rank{rank}" if rank > 1 and line.startswith("# sent_id") else line
        for line in sentence._comments
        if not line.startswith(own)
    ]
    comments += [f"{own[0]} {rank}", f"{own[1]} {log_probability:.4f}"]
    return from_rows(sentence._rows(), comments, sentence.location)


def _note(row: Row, name: str, probability: float | None) -> None:
    """Replaces a probability in MISC, or removes it."""
    if probability is not None or name in row[MISC]:
        notes = [n for n in row[MISC].split("|") if n != "_" and not n.startswith(f"{name}=")]
        own = [] if probability is None else [f"{name}={probability:.3f}"]
        row[MISC] = "|".join(notes + own) or "_"


def _join(rows: list[Row]) -> str:
    for row in rows:
        word = row[FORM]
        if not word.strip() or "\t" in word or "\n" in word or "\r" in word:
            raise InputError(
                f"CoNLL-U cannot hold the word {word!r}: blank, or with a tab or break"
            )
    return "\n".join(map("\t".join, rows))
