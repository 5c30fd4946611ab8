"""Reading the user's dictionary: words with their possible tags, and perhaps their lemmas."""

import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError
from .formats.cells import Dialect, split_rows, trimmed
from .formats.dialects import find_dialect
from .formats.headings import columns_named, normalise_name
from .formats.source import Options, Source, take_sample
from .lines import display_name, read_lines
from .ud_tags import UD_TAGS, intended_ud_tag, ud_tags_meant_by
from .word_list import Entry, WordList, caseless_form, exact_form

FilePath = str | os.PathLike[str]
Dictionary = FilePath | Mapping[str, str | Iterable[str]] | Iterable[Sequence]

MOST_ENTRIES = 1_000_000
MOST_TAGS = 2000
_LONGEST_CELL = 200  # characters
_MOST_TITLE_ROWS = 5  # with the heading
_HEADWORDS = {"headword", "entry", "lexeme", "lexemeform", "lx"}
_PARTS_OF_SPEECH = {"ps", "class", "cat", "grammaticalinfo", "grammaticalcategory"}
_ADVICE = "name the columns in a first row, as word, tag and lemma; any others are ignored"


class _Row(NamedTuple):
    place: str  # for messages
    word: str
    tags: str = ""  # one or several
    lemma: str = ""


def read_dictionary(path: FilePath, encoding: str = "utf-8") -> WordList:
    """Read a table that has a row for each word and tag, with an optional lemma.

    Tabs, commas, semicolons or spaces separate the cells. Without a heading, the columns are the
    word, its tag and its lemma. Under a heading they may have any order, among other columns.

    Args:
        path: The file, which may be compressed.
        encoding: Its text encoding.

    Returns:
        The entries, for the option `dictionary`. Each has a `word`, a `tag` and a `lemma`.

    Raises:
        InputError: If the columns are unclear, or a UD tag is mistyped.
    """
    name = display_name(os.fspath(path))
    all_lines = read_lines(os.fspath(path), encoding, "save the dictionary in that encoding")
    lines, sample = take_sample(line for line in all_lines if not _is_comment(line[1]))
    source = Source(name, lines, sample, Options(), itertools.count())
    dialect = _dialect_of_heading(source.sample_texts) or find_dialect(source)
    cells = ((f"{name}:{n}", trimmed(row)) for n, row in split_rows(lines, dialect, name))
    table = _within_limit(((place, row) for place, row in cells if row), name)
    for number, (_, heading) in enumerate(table[:_MOST_TITLE_ROWS], 1):
        if columns := _named_columns(heading):
            rows = [_Row(place, *(_cell(row, c) for c in columns)) for place, row in table[number:]]
            return _entries(rows, name)
        if not UD_TAGS.isdisjoint(heading):
            break  # This is an entry, and no title.
    return _entries(_rows_without_heading(table, name), name)


def as_word_list(dictionary: Dictionary) -> WordList:
    """Return the entries of a file, of a mapping from words to their tags, or of rows.

    >>> [entry[:3] for entry in as_word_list({"hunt": ["NOUN", "VERB"]})]
    [('hunt', 'NOUN', None), ('hunt', 'VERB', None)]
    >>> [entry[:3] for entry in as_word_list([("mice", "noun", "mouse")])]
    [('mice', 'NOUN', 'mouse')]
    """
    if isinstance(dictionary, str | os.PathLike):
        return read_dictionary(dictionary)
    if not isinstance(dictionary, Iterable):
        raise InputError("`dictionary` takes a path, a mapping from words to tags, or rows")
    given = _pairs_of(dictionary) if isinstance(dictionary, Mapping) else dictionary
    rows = []
    for number, row in enumerate(_within_limit(given, "`dictionary`"), 1):
        cells = row[:3] if isinstance(row, Entry) else row
        is_row = isinstance(cells, tuple | list) and len(cells) in (2, 3)
        if not is_row or not all(isinstance(cell, str | None) for cell in cells):
            raise InputError(
                f"a row of `dictionary` is a word, its tag and perhaps its lemma, not {row!r:.60}"
            )
        rows.append(_Row(f"row {number} of `dictionary`", *((c or "").strip() for c in cells)))
    return _entries(rows, "`dictionary`")


def _pairs_of(tags_by_word: Mapping) -> Iterator[tuple]:
    for word, tags in tags_by_word.items():
        has_several = isinstance(tags, Iterable) and not isinstance(tags, str)
        for tag in tags if has_several else [tags]:
            yield word, tag


def _within_limit(rows: Iterable, name: str) -> list:
    listed = list(itertools.islice(rows, MOST_ENTRIES + 1))
    if len(listed) > MOST_ENTRIES:
        raise InputError(f"{name} has more rows than the limit of {MOST_ENTRIES:,}")
    return listed


def _dialect_of_heading(lines: Sequence[str]) -> Dialect | None:
    """Return the dialect of a spreadsheet whose first line names its columns, if it is one."""
    for separator in ",;":
        if lines and "\t" not in lines[0] and _named_columns(lines[0].split(separator)):
            return Dialect(separator, quoted=True)
    return None


def _is_comment(line: str) -> bool:
    return line.startswith("# ") and line[2:].strip() not in UD_TAGS


def _cell(row: Sequence[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _named_columns(heading: Sequence[str]) -> list[int | None] | None:
    """Return the places of the word, the tag and the lemma, or None if this is no heading."""
    names = columns_named(heading)
    for index, cell in enumerate(map(normalise_name, heading)):
        if cell in _HEADWORDS:
            names[index] = "LEMMA"
        elif cell in _PARTS_OF_SPEECH:
            names[index] = "XPOS"

    def first_of(*wanted: str) -> int | None:
        return next((names.index(name) for name in wanted if name in names), None)

    # A list of headwords alone gives each as its own lemma.
    word, tag, lemma = first_of("FORM", "LEMMA"), first_of("UPOS", "XPOS"), first_of("LEMMA")
    if word is None or (tag is None and lemma in (None, word)):
        return None
    return [word, tag, lemma]


def _rows_without_heading(table: Sequence[tuple[str, list[str]]], name: str) -> list[_Row]:
    """Return the rows, unless a column seems to hold something else than its place says."""
    if 2 * sum(cells[0].startswith("\\") for _, cells in table) > len(table):
        raise InputError(f"{name} has Toolbox's markers; export it as a table of words and tags")
    for place, cells in table:
        if len(cells) > 3:
            raise InputError(f"{place}: this row has {len(cells)} cells; {_ADVICE}")
    rows = [_Row(place, *cells) for place, cells in table]
    if 2 * sum(row.word in UD_TAGS for row in rows) > len(rows):
        raise InputError(f"the first column of {name} holds tags, not words; {_ADVICE}")
    if 2 * sum(row.lemma in UD_TAGS for row in rows) > len(rows):
        raise InputError(f"the third column of {name} holds tags, not lemmas; {_ADVICE}")
    tags = [row.tags for row in rows if row.tags]
    if len(tags) >= 20 and (len(set(tags)) > 0.7 * len(tags) or all(map(str.isdecimal, tags))):
        raise InputError(f"the second column of {name} does not look like tags; {_ADVICE}")
    with_lemma = [row for row in rows if row.lemma not in ("", "_")]
    related = [row for row in with_lemma if _have_letters_in_common(row.word, row.lemma)]
    if len(with_lemma) >= 10 and len(related) < 0.4 * len(with_lemma):
        raise InputError(f"the third column of {name} looks like glosses, not lemmas; {_ADVICE}")
    return rows


def _have_letters_in_common(word: str, lemma: str) -> bool:
    """Whether they begin alike, or have two letters in a row in common."""
    word, lemma = caseless_form(word), caseless_form(lemma)
    return word[:1] == lemma[:1] or any(a + b in word for a, b in itertools.pairwise(lemma))


def _entries(rows: Sequence[_Row], name: str) -> WordList:
    """Return an entry for each distinct word, tag and lemma, in the order of the rows."""
    place_of: dict[Entry, str] = {}
    for row in rows:
        if max(map(len, row[1:])) > _LONGEST_CELL:
            raise InputError(f"{row.place}: a cell has over {_LONGEST_CELL} characters")
        if not row.word and (row.tags or row.lemma):
            raise InputError(f"{row.place}: this row has no word")
        lemma = None if row.lemma in ("", "_") else " ".join(row.lemma.split())
        lemma = lemma and unicodedata.normalize("NFC", lemma)  # as CoNLL-U requires
        for tag in _split_tags(row.tags) or [None]:
            if tag or lemma:
                place_of.setdefault(Entry(exact_form(row.word), tag, lemma), row.place)
    if not place_of:
        raise InputError(f"{name} gives no word a tag or a lemma; each row needs a word and a tag")

    counts = Counter(entry.tag for entry in place_of if entry.tag)
    if len(counts) > MOST_TAGS:
        raise InputError(f"{name} has {len(counts):,} tags, and the limit is {MOST_TAGS:,}")
    if all(tag.upper() in UD_TAGS for tag in counts):
        return tuple(dict.fromkeys(e._replace(tag=e.tag and e.tag.upper()) for e in place_of))
    _refuse_mistyped_ud_tags(counts, place_of)
    return tuple(place_of)


def _split_tags(cell: str) -> list[str | None]:
    """Return the tags in a cell. A tag of the user's own may hold a slash, a bar or a space.

    >>> _split_tags("NOUN/VERB"), _split_tags("n, v"), _split_tags("v tr"), _split_tags(",")
    (['NOUN', 'VERB'], ['n', 'v'], ['v_tr'], [','])
    >>> _split_tags("adj/n"), _split_tags("n v"), _split_tags("Verb particle")
    (['adj', 'n'], ['n', 'v'], ['Verb_particle'])
    """
    if cell in ("", "_"):
        return []
    parts = [part for part in re.split(r"[\s,;/|]+", unicodedata.normalize("NFKC", cell)) if part]
    is_phrase = bool(re.search(r"\w{5} | \w{5}", cell))  # such as "verb particle"
    are_abbreviations = not is_phrase and all(map(ud_tags_meant_by, parts))
    if not parts or not (are_abbreviations or all(part.upper() in UD_TAGS for part in parts)):
        parts = [part for part in re.split(r"(?<=\w|\.)[,;]\s*(?=\w)", cell) if part]
    return ["_".join(part.split()) for part in parts]


def _refuse_mistyped_ud_tags(counts: Counter[str], place_of: Mapping[Entry, str]) -> None:
    """Among UD's tags, a slip would otherwise be taken for a tag set of the user's own."""
    others = counts.keys() - UD_TAGS
    if 2 * sum(counts[tag] for tag in others) >= counts.total():
        return
    intended = {tag: intended_ud_tag(tag) for tag in others}
    for entry, place in place_of.items():
        if entry.tag and (ud_tag := intended.get(entry.tag)) and counts[entry.tag] < counts[ud_tag]:
            raise InputError(
                f"{place}: the tag {entry.tag} is not one of UD's, as most tags here are; "
                f"did you mean {ud_tag}?"
            )
