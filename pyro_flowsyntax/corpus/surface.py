"""A sentence's tokens as its text has them, and the same sentence with corrected tokens."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from .rows import FORM, ID, MISC, Row, misc_value, new_row
from .sentence import Sentence, from_rows
from .tokenisation.settings import Tokenisation
from .tokenisation.tokens import Token, composed, locate

_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)")
_SHARED_CHARACTERS = 0.7  # A `# text` that shares fewer with the tokens is of something else.


class WrittenToken(NamedTuple):
    """A token of a CoNLL-U table."""

    form: str
    words: tuple[str, ...] = ()  # of a multiword token
    space_after: bool = True


def written_tokens(sentence: Sentence) -> list[WrittenToken]:
    """Return the sentence's tokens, in which a multiword token stands for its words."""
    tokens = []
    words_covered = 0
    for row in sentence._rows():
        first, _, last = row[ID].partition("-")
        is_empty_node = not first.isdecimal()
        if is_empty_node or int(first) <= words_covered:
            continue
        words_covered = int(last or first)
        words = sentence[int(first) - 1 : words_covered]
        form = "".join(words) if row[FORM] == "_" else row[FORM]  # A range's may be left out.
        space_after = misc_value(row[MISC], "SpaceAfter") != "No"
        tokens.append(WrittenToken(form, words if len(words) > 1 else (), space_after))
    return tokens


def text_of(sentence: Sentence) -> str:
    """Return the sentence's text: its `# text` comment, or else what its tokens spell."""
    if sentence._text or not sentence._table:
        return sentence._text or " ".join(sentence)
    spelled = "".join(form + " " * space for form, _, space in written_tokens(sentence))
    for comment in sentence._comments:
        if match := _TEXT_COMMENT.match(comment):
            matcher = SequenceMatcher(None, characters_of(match[1]), characters_of(spelled))
            if matcher.a == matcher.b or matcher.quick_ratio() >= _SHARED_CHARACTERS:
                return match[1]
    return spelled


def characters_of(text: str) -> str:
    """Return what every tokenisation of a text has in common.

    >>> characters_of("il-kelb.") == characters_of("il- kelb .")
    True
    """
    return "".join(map(composed, text.split()))


def is_running_text(sentence: Sentence) -> bool:
    """Whether the tokeniser found the sentence's words."""
    return bool(sentence._text)


def uncorrected(sentence: Sentence) -> tuple[str, ...] | None:
    """Return the tokens of plain text before any correction, or None for any other sentence.

    Plain text is running text, or a line of words with spaces between them. A sentence that has
    been given annotation no longer counts.
    """
    return sentence._uncorrected


def retokenised(sentence: Sentence, tokenisation: Tokenisation) -> Sentence:
    """Return plain text with the corrections of `tokenisation`, in place of any earlier ones."""
    forms, corrections = sentence._uncorrected, tokenisation.corrections
    has_earlier_ones = sentence.cutting is not None and bool(sentence.cutting.corrections)
    if forms is None or not (corrections or has_earlier_ones) or sentence.cutting is tokenisation:
        return sentence

    text = sentence._text or " ".join(forms) + " "
    tokens = corrected = locate(forms, text)
    if is_running_text(sentence) or corrections.in_tokenised_text:
        corrected = corrections.apply(text, tokens)
    if corrected == tokens:
        new = Sentence(forms, location=sentence.location)
        new._comments = sentence._comments
    else:
        new = from_rows(_rows_of(text, corrected), sentence._comments, sentence.location)
    new.cutting = tokenisation
    new._uncorrected = forms
    new._text = sentence._text
    return new


def _rows_of(text: str, tokens: list[Token]) -> list[Row]:
    """Return a row for each word, and one with a range before the words of a multiword token."""
    rows = []
    number = 1  # of the next word
    for start, end, words in tokens:
        row = new_row(number, text[start:end])
        if text[end : end + 1] != " ":
            row[MISC] = "SpaceAfter=No"
        if words:
            row[ID] = f"{number}-{number + len(words) - 1}"
        rows.append(row)
        rows += [new_row(word_number, word) for word_number, word in enumerate(words, number)]
        number += len(words) or 1
    return rows
