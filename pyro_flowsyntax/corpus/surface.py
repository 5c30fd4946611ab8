"""A sentence's tokens as its text has them, and the same sentence with corrected tokens."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from .rows import FORM, ID, MISC, Row, misc_value, new_row
from .sentence import Sentence, all_rows, comments_of, plain_text, with_tokens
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
    for row in all_rows(sentence):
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


def spelled_text(sentence: Sentence) -> str:
    """Return the text that the sentence's tokens spell."""
    pieces = []
    for form, _, space_after in written_tokens(sentence):
        pieces += [form, " " if space_after else ""]
    return "".join(pieces[:-1])


def text_of(sentence: Sentence) -> str:
    """Return the sentence's `# text` comment, or else the text that its tokens spell."""
    if plain := plain_text(sentence):
        return plain.text
    spelled = spelled_text(sentence)
    for comment in comments_of(sentence):
        if match := _TEXT_COMMENT.match(comment):
            matcher = SequenceMatcher(None, characters_of(match[1]), characters_of(spelled))
            if matcher.quick_ratio() >= _SHARED_CHARACTERS:
                return match[1]
    return spelled


def characters_of(text: str) -> str:
    """Return what every tokenisation of a text has in common.

    >>> characters_of("il-kelb.") == characters_of("il- kelb .")
    True
    """
    pieces = text.split()
    return "".join(pieces if text.isascii() else map(composed, pieces))


def retokenised(sentence: Sentence, tokenisation: Tokenisation) -> Sentence:
    """Return plain text with the corrections of `tokenisation`, in place of any earlier ones.

    Any other sentence, such as one from CoNLL-U, is returned as it is.
    """
    corrections = tokenisation.corrections
    earlier = sentence.cutting.corrections if sentence.cutting else None
    if corrections is earlier or not (corrections or earlier):
        return sentence
    plain = plain_text(sentence)
    if plain is None:
        return sentence

    tokens = corrected = locate(plain.tokens, plain.text)
    if plain.is_running_text or corrections.in_tokenised_text:
        corrected = corrections.apply(plain.text, tokens)
    rows = None if corrected == tokens else _rows_of(plain.text, corrected)
    return with_tokens(sentence, rows, tokenisation)


def with_corrected_tokens(sentences: list[Sentence], cutting: Tokenisation) -> list[Sentence]:
    """Return the sentences as a model analyses them: with its corrections, if it has any."""
    if not cutting.corrections:
        return sentences
    return [retokenised(sentence, cutting) for sentence in sentences]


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
