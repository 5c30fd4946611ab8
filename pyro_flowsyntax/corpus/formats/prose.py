"""Reading running text: lines are joined into paragraphs, then split into sentences and words."""

import itertools
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from ...errors import InputError
from ..lines import Line
from ..sentence import Sentence, from_prose
from ..surface import retokenised
from ..tokenisation.letters import mask_letters
from ..tokenisation.sentence_breaks import sentence_spans
from ..tokenisation.settings import Tokenisation
from ..tokenisation.unspaced import UNSPACED_LETTER
from ..tokenisation.word_breaks import word_spans
from ..tokenisation.word_dividers import with_single_spaces

_MAX_WRAP_WIDTH = 200  # characters; longer lines are whole paragraphs
_MAX_PARAGRAPH_LINES = 1000  # A longer paragraph is split at a sentence's end, to save memory.
_MAX_SENTENCE_CHARACTERS = 500_000  # NLTK's patterns give up after some seconds.
_MAX_COMBINING_MARKS = 1000  # on one letter; composing them takes quadratic time

_SENTENCE_END = regex.compile(r"""\p{Sentence_Terminal}[\p{Pe}\p{Pf}"']*$""")
_MANY_COMBINING_MARKS = regex.compile(r"\p{M}{30,}+")
_LETTER_WITH_MARKS = regex.compile(r"(?s) |[^ ]\p{M}+|\X")
_UNSPACED_PAIR = regex.compile(rf"(?V1)[{UNSPACED_LETTER}\u3001-\u303f\uff01-\uff1f]{{2}}")


def read_prose(
    lines: Iterable[Line],
    sample: list[str],
    name: str,
    ids: Iterator[int],
    tokenisation: Tokenisation,
) -> Iterator[Sentence]:
    """Yield the sentences of running text.

    Args:
        lines: The text's numbered lines.
        sample: Its first lines, which show whether it is wrapped at a margin. If the sample is
            empty, each line is a paragraph.
        name: The file's name, for the sentences' locations and for error messages.
        ids: The numbers to give the sentences.
        tokenisation: How to split the text.
    """
    tidy_lines = ((number, _tidy(line, f"{name}:{number}", tokenisation)) for number, line in lines)
    rules_alone = tokenisation.without_corrections()
    for paragraph in _paragraphs(tidy_lines, _wrap_width(sample)):
        for sentence in _split_paragraph(paragraph, name, ids, rules_alone):
            yield retokenised(sentence, tokenisation)


def read_utterance(
    text: str, location: str, ids: Iterator[int], tokenisation: Tokenisation
) -> Sentence | None:
    """Return a text as one sentence, whatever stops it has, or None if it has no words.

    >>> list(read_utterance("Yes. Go home!", "story.eaf:7", itertools.count(1), Tokenisation()))
    ['Yes', '.', 'Go', 'home', '!']

    Args:
        text: The utterance, in which a line break counts as a space.
        location: Its file and line, for the sentence and for error messages.
        ids: The numbers to give sentences. One is taken only if there is a sentence.
        tokenisation: How to split the text into words.
    """
    text = _tidy(text, location, tokenisation) + " "
    rules_alone = tokenisation.without_corrections()
    # Only the rules for sentences can tell a full stop from that of an abbreviation.
    parts = _sentences_in(text, rules_alone, lambda _: location)
    words = [word for _, _, words_of_part in parts for word in words_of_part]
    if not words:
        return None
    return retokenised(from_prose(words, text, next(ids), location, rules_alone), tokenisation)


def _split_paragraph(
    paragraph: list[Line], name: str, ids: Iterator[int], tokenisation: Tokenisation
) -> Iterator[Sentence]:
    pieces = _with_joining_spaces([line for _, line in paragraph], tokenisation)
    line_ends = list(itertools.accumulate(map(len, pieces)))

    def location_of(offset: int) -> str:
        line_number, _ = paragraph[bisect_right(line_ends, offset)]
        return f"{name}:{line_number}"

    for text, location, words in _sentences_in("".join(pieces), tokenisation, location_of):
        if words:
            yield from_prose(words, text, next(ids), location, tokenisation)


def _sentences_in(
    text: str, tokenisation: Tokenisation, location_of: Callable[[int], str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each sentence's text, its location, and its words, spelled exactly as in the text."""
    # The boundaries are found in a composed and masked copy, and then mapped back to the original.
    composed, original_offset = _compose(text)
    masked = mask_letters(composed, tokenisation)

    for start, end in sentence_spans(masked, tokenisation):
        location = location_of(original_offset[start])
        if end - start > _MAX_SENTENCE_CHARACTERS:
            raise InputError(
                f"{location}: a sentence runs on for over {_MAX_SENTENCE_CHARACTERS:,} characters; "
                "break it into lines, or read tokenised text with `format='text'`"
            )
        words = []
        for word_start, word_end in word_spans(masked[start:end], tokenisation):
            word = text[original_offset[start + word_start] : original_offset[start + word_end]]
            if word:
                words.append(word)
        yield text[original_offset[start] : original_offset[end]], location, words


def _tidy(line: str, location: str, tokenisation: Tokenisation) -> str:
    """Return the line with single spaces, unless it has too many combining marks."""
    mark_runs = [] if line.isascii() else _MANY_COMBINING_MARKS.findall(line)
    if any(len(marks) > _MAX_COMBINING_MARKS for marks in mark_runs):
        raise InputError(f"{location}: a letter has over {_MAX_COMBINING_MARKS:,} combining marks")
    return with_single_spaces(line, tokenisation)


def _with_joining_spaces(lines: list[str], tokenisation: Tokenisation) -> list[str]:
    """Return each line with a space for its break, except in scripts that wrap inside words."""
    pieces = []
    for line, below in itertools.pairwise([*lines, ""]):
        may_break_word = tokenisation.rules > 1 and _UNSPACED_PAIR.match(line[-1] + below[:1])
        pieces.append(line if may_break_word else line + " ")
    return pieces


def _wrap_width(sample: list[str]) -> int | None:
    """Return the margin at which the text is wrapped, or None if each line is a paragraph.

    In wrapped text, many lines are nearly full and end in the middle of a sentence.
    """
    lines = [" ".join(unicodedata.normalize("NFC", line[:2000]).split()) for line in sample]
    lengths = sorted(len(line) for line in lines if line)
    if not lengths:
        return None
    width = lengths[int(0.95 * len(lengths))]
    if width > _MAX_WRAP_WIDTH:
        return None

    line_pairs = [(line, below) for line, below in itertools.pairwise(lines) if line and below]
    wrapped_lines = 0
    for line, below in line_pairs:
        seems_to_continue = len(line) > 0.7 * width or below[0].islower()
        if seems_to_continue and not _SENTENCE_END.search(line):
            wrapped_lines += 1
    return width if wrapped_lines > 0.4 * len(line_pairs) else None


def _paragraphs(lines: Iterable[Line], wrap_width: int | None) -> Iterator[list[Line]]:
    """Group the lines into paragraphs, leaving out blank lines."""
    paragraph: list[Line] = []
    for number, line in lines:
        if paragraph and not _continues_paragraph(line, paragraph, wrap_width):
            yield paragraph
            paragraph = []
        if line:
            paragraph.append((number, line))
    if paragraph:
        yield paragraph


def _continues_paragraph(line: str, paragraph: list[Line], wrap_width: int | None) -> bool:
    if wrap_width is None or not line:
        return False
    _, above = paragraph[-1]
    # A short line is a heading, or its paragraph's last line.
    if len(above) < wrap_width / 2 and not line[0].islower():
        return False
    is_too_long = len(paragraph) > _MAX_PARAGRAPH_LINES
    return not (is_too_long and _SENTENCE_END.search(above))


def _compose(text: str) -> tuple[str, Sequence[int]]:
    """Put the text in Unicode's composed form (NFC), so that all accents are tokenised alike.

    Returns:
        The composed text, and for each offset in it (its end included) the offset in `text`.
    """
    if unicodedata.is_normalized("NFC", text):
        return text, range(len(text) + 1)
    pieces = []
    offsets = []
    for letter in _LETTER_WITH_MARKS.finditer(text):
        piece = unicodedata.normalize("NFC", letter[0])
        pieces.append(piece)
        offsets += [letter.start()] * len(piece)
    offsets.append(len(text))
    return "".join(pieces), offsets
