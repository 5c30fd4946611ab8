"""The names that people give to columns and fields, and finding the row that holds them."""

import re
from collections.abc import Sequence

import regex

from .cells import column_of, filled_cells
from .column_kinds import Kind, is_running_text, kind_of
from .voting import commonest

# For each of our columns, the names that other files give it, the least ambiguous first.
_SYNONYMS = {
    "SENTENCE": "sentid sentenceid sentenceno sentencenumber sentenceidx sid sentence sent",
    "ID": "tokenid wordid id index",
    "FORM": "form word token wordform tokens words forms orth surface wort mot palabra parola "
    "palavra ord woord слово 単語 表層形 词 词语 단어 शब्द text",
    "LEMMA": "lemma lemmas lemmata",
    "UPOS": "upos upostag upostags cpostag",
    "XPOS": "xpos xpostag xpostags postag postags pos partofspeech tag tags wordclass "
    "wortart étiquette catégorie etiqueta categoria categoría тег частьречи 品詞 词性 품사 "
    "category label",
    "FEATS": "feats features morph",
    "HEAD": "head heads headid headids headindex headidx parent parents parentid "
    "governor governors gov",
    "DEPREL": "deprel deprels relation relations rel rels dep deplabel deplabels dependency",
    "DEPS": "deps",
    "MISC": "misc",
    "GLOSS": "gloss glosses meaning",
}
COLUMNS = tuple(_SYNONYMS)
# Likewise, the names of the field of a record that holds its text.
TEXT_FIELDS = ("tokens", "words", "text", "sentence", "content", "body")
_KNOWN_NAMES = {*" ".join(_SYNONYMS.values()).split(), *TEXT_FIELDS}
# In a record, these may as well give the class or the thread of the whole text.
_NAMES_ALSO_OF_TEXTS = {"label", "category", "tag", "tags", "parent", "parentid"}

# pandas calls its index "Unnamed: 0". Any other name with a digit is more likely an id.
_PLAUSIBLE_NAME = regex.compile(r"\p{L}[\p{L}\p{M} _#:/()-]*(: 0)?")
_ROWS_SEARCHED = 10


def normalise_name(name: str) -> str:
    """Return the name of a column or field in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_known_name(name: str) -> bool:
    """Return whether this is a common name for a column or for a field of text."""
    return normalise_name(name) in _KNOWN_NAMES


def names_word_annotation(name: str) -> bool:
    """Return whether a field of this name describes words, and not a whole text as a label does."""
    if normalise_name(name) in _NAMES_ALSO_OF_TEXTS:
        return False
    (column,) = columns_named([name])
    return column not in ("_", "SENTENCE", "ID", "FORM")


def columns_named(heading: Sequence[str]) -> list[str]:
    """Translate a table's column names into ours, with _ for a column that is not read.

    >>> columns_named(["Token", "Notes", "POS tag"])
    ['FORM', '_', 'XPOS']
    """
    names = [normalise_name(name) for name in heading]
    columns = ["_"] * len(names)
    for column, synonyms in _SYNONYMS.items():
        for synonym in synonyms.split():
            if synonym in names:
                columns[names.index(synonym)] = column
                break
    if "HEAD" in columns and "DEPREL" not in columns:  # Beside heads, a label is that of the arc.
        columns = [
            "DEPREL" if name in ("label", "labels") else column
            for name, column in zip(names, columns, strict=True)
        ]
    if "DEPS" in columns and "DEPREL" not in columns:  # Outside CoNLL-U, it means the relations.
        columns[columns.index("DEPS")] = "DEPREL"
    return columns


def find_heading(rows: Sequence[list[str]]) -> int | None:
    """Return the index of the row that names the columns, or None if there is no such row.

    Only a title or notes may stand above the heading.
    """
    cell_counts = [len(filled_cells(row)) for row in rows]
    width = commonest((count for count in cell_counts if count > 1), default=2)
    first_rows = [index for index, count in enumerate(cell_counts) if count > 0][:_ROWS_SEARCHED]
    full_rows = [
        i for i in first_rows if cell_counts[i] >= width and not is_running_text(rows[i][0])
    ]

    for index in first_rows:
        # What looks like data may be notes, if a blank row parts it from known names.
        is_above_data = not full_rows or index <= full_rows[0] or cell_counts[index - 1] == 0
        if is_above_data and has_known_names(rows[index]):
            return index
    if full_rows and _stands_out(rows[full_rows[0]], rows[full_rows[0] + 1 :]):
        return full_rows[0]
    return None


def has_known_names(row: list[str]) -> bool:
    """Return whether the row names at least two of our columns, and holds no number or text."""
    known_columns = set(columns_named(row)) - {"_"}
    holds_data = any(cell.isdecimal() or is_running_text(cell) for cell in row)
    return len(known_columns) > 1 and not holds_data


def _stands_out(row: list[str], rows_below: Sequence[list[str]]) -> bool:
    """Return whether a row has only names, and one of them is unlike all the cells below it."""
    columns = [(cell, column_of(rows_below, index)) for index, cell in enumerate(row) if cell]
    for cell, _ in columns:
        if not _PLAUSIBLE_NAME.fullmatch(cell) or is_running_text(cell):
            return False
    if any(cell in below for cell, below in columns[1:]):
        return False
    if any(kind_of(below) not in (Kind.BLANK, Kind.WORDS, Kind.TAGS) for _, below in columns):
        return True

    # What is left are words and tags. A tag would have occurred again, or at least its style.
    if any(cell.isupper() for cell, _ in columns[1:]):
        return False
    if len(rows_below) > 2 and columns_named(row[:1]) == ["FORM"]:
        return True
    return any(
        len(below) > 4 and cell != row[0] and _style(cell) not in map(_style, below)
        for cell, below in columns
    )


def _style(cell: str) -> list[bool]:
    """Return which of the first two characters are in lower case."""
    return [character.islower() for character in cell.ljust(2)[:2]]
