"""The rows of a CoNLL-U table: their ten columns, and the entries of the MISC column."""

from ..errors import InputError

CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(len(CONLLU_COLUMNS))

Row = list[str]  # ten cells, with _ for a missing value


def new_row(number: int, word: str, tag: str = "_", head: str = "_") -> Row:
    """Return the row of the word with this number (from 1), with its tag in XPOS."""
    return [str(number), word, "_", "_", tag, "_", head, "_", "_", "_"]


def word_rows(rows: list[Row]) -> list[Row]:
    """Return the rows that are neither multiword tokens (ID 1-2) nor empty nodes (ID 1.1)."""
    return [row for row in rows if row[ID].isdecimal()]


def join_rows(rows: list[Row]) -> str:
    """Return the rows as lines of CoNLL-U, with no line break after the last.

    Raises:
        InputError: If a word is blank, or holds a tab or a line break.
    """
    words = [row[FORM] for row in rows]
    if not are_single_tokens(words):
        for word in words:
            if not word.strip() or "\t" in word or "\n" in word or "\r" in word:
                raise InputError(
                    f"CoNLL-U cannot hold the word {word!r}: blank, or with a tab or break"
                )
    return "\n".join(map("\t".join, rows))


def are_single_tokens(texts: list[str]) -> bool:
    """Return whether none of the texts is empty or holds white space."""
    return " ".join(texts).split() == texts


def misc_value(cell: str, key: str) -> str | None:
    """Return the value for `key` in a cell of MISC, or None if it has no such entry.

    >>> misc_value("SpaceAfter=No|Confidence=0.9", "Confidence")
    '0.9'
    """
    for entry in cell.split("|"):
        entry_key, _, value = entry.partition("=")
        if entry_key == key:
            return value
    return None


def as_misc_text(text: str) -> str:
    r"""Return any text as a value in MISC, where UD writes a bar as \p.

    >>> as_misc_text("go\n out|leave")
    'go out\\pleave'
    """
    return " ".join(text.split()).replace("|", r"\p")


def as_label(text: str) -> str:
    """Return a tag, a relation or features as a cell of CoNLL-U, which allows no space there.

    >>> as_label("proper noun"), as_label("")
    ('proper_noun', '_')
    """
    return "_".join(text.split()) or "_"


def with_misc_value(cell: str, key: str, value: str | None) -> str:
    """Return a cell of MISC with the entry for `key` set to `value`, or removed if that is None.

    >>> with_misc_value("Confidence=0.9|SpaceAfter=No", "Confidence", "0.5")
    'SpaceAfter=No|Confidence=0.5'
    """
    prefix = f"{key}="
    entries = [entry for entry in cell.split("|") if entry != "_" and not entry.startswith(prefix)]
    if value is not None:
        entries.append(prefix + value)
    return "|".join(entries) or "_"
