"""Reading one row of a table: as a comment, or as a word's ten CoNLL-U cells."""

import re

from ...errors import InputError
from ..rows import CONLLU_COLUMNS, MISC, Row, as_label, as_misc_text, new_row, with_misc_value
from .cells import filled_cells, starts_with_hash, trimmed
from .layouts import Layout

_INDEX_OF_COLUMN = {column: index for index, column in enumerate(CONLLU_COLUMNS)}
_REQUIRED_COLUMNS = ("ID", "FORM")
_COLUMNS_WITH_SPACES = ("FORM", "LEMMA", "MISC")
_COLUMNS_WITH_PHRASES = ("XPOS", "FEATS")  # CoNLL-U allows no spaces here, but treebanks have them.
_KEY_AND_VALUE = re.compile(r"=|\w:$")
_HASHTAG = re.compile(r"#\w+")


def is_comment(cells: list[str], layout: Layout, inside_sentence: bool) -> bool:
    """Return whether a row is a comment. Comments start with #, but so do some words.

    Args:
        cells: The row.
        layout: The table's layout.
        inside_sentence: Whether a word of the same sentence stands above the row.
    """
    if not starts_with_hash(cells):
        return False
    first_cell = cells[0]
    if " " in first_cell:
        return True
    if layout.is_inline:
        return False
    if layout.columns[0] == "ID" or _KEY_AND_VALUE.search(first_cell):
        return True
    if layout.columns[0] == "SENTENCE" or len(trimmed(cells)) > 1:
        # Only where spaces separate the cells does a comment fall into several.
        return layout.separator == " " and len(cells) != len(layout.columns)

    # What is left is a lone token, which may be an untagged word.
    if inside_sentence or len(layout.columns) == 1:
        return False
    return layout.has_comments or (len(cells) == 1 and not _HASHTAG.fullmatch(first_cell))


def read_row(cells: list[str], layout: Layout, default_id: int, location: str) -> Row:
    """Return a table's row as a row of CoNLL-U.

    Args:
        cells: The row.
        layout: The table's layout.
        default_id: The word's ID, if the table has no column of IDs.
        location: The row's file and line, for error messages.

    Raises:
        InputError: If the row has the wrong number of cells, or a cell that CoNLL-U cannot hold.
    """
    cells = _fit_to_columns(cells, layout)
    if len(cells) != len(layout.columns):
        raise InputError(
            f"{location}: expected {len(layout.columns)} columns ({' '.join(layout.columns)}) "
            f"but found {len(cells)} in {layout.separator.join(cells)[:40]!r}"
        )
    row = new_row(default_id, word="")
    for column, cell in zip(layout.columns, cells, strict=True):
        if column in _INDEX_OF_COLUMN:
            row[_INDEX_OF_COLUMN[column]] = _checked_cell(cell, column, location)
    gloss = cells[layout.columns.index("GLOSS")] if "GLOSS" in layout.columns else ""
    if gloss not in ("", "_"):
        row[MISC] = with_misc_value(row[MISC], "Gloss", as_misc_text(gloss))
    return row


def _checked_cell(cell: str, column: str, location: str) -> str:
    if not cell and column in _REQUIRED_COLUMNS:
        raise InputError(f"{location}: {column} is empty")
    if len(cell.split()) < 2:
        return cell or "_"
    if "\n" in cell or "\t" in cell:
        raise InputError(f"{location}: {column} holds a line break or tab; is a quote open?")
    if column in _COLUMNS_WITH_SPACES:
        return cell
    if column in _COLUMNS_WITH_PHRASES:
        return as_label(cell)
    raise InputError(f"{location}: {column} holds a space: {cell[:40]!r}")


def _fit_to_columns(cells: list[str], layout: Layout) -> list[str]:
    """Return one cell for each column if that needs no guess, and otherwise the cells in use."""
    width = len(layout.columns)
    used = trimmed(cells)
    if len(cells) >= width and (len(used) <= width or layout.allows_extra_columns):
        return cells[:width]

    if layout.separator in ("\t", " "):
        tokens = " ".join(used).split()
        mixes_tabs_and_spaces = len(used) < width and len(tokens) == width and width > 2
        if mixes_tabs_and_spaces:
            return tokens
        is_aligned_with_tabs = len(used) > width and len(filled_cells(used)) == width
        if is_aligned_with_tabs:
            return filled_cells(used)

    is_untagged_word = layout.columns[0] == "FORM" and len(used) == 1 and " " not in used[0]
    lacks_only_unread_cell = layout.allows_extra_columns and layout.columns[len(used) :] == ("_",)
    if is_untagged_word or lacks_only_unread_cell:
        return used + [""] * (width - len(used))
    return used
