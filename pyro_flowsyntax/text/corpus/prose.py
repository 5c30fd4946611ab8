"""Cutting running text into sentences (with sentencex) and words (with NLTK's Penn tokeniser).

Each library is shown a stand-in for the text, of the same length, and only says where to cut.
So no character is ever rewritten, and rules written for ASCII serve every script.
"""

import itertools
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

import regex

from .cutting import Cutting
from .lines import Line
from .sentence import Sentence, from_prose

_WIDEST_WRAP = 200
_ENDS_SENTENCE = regex.compile(r"""\p{Sentence_Terminal}[\p{Pe}\p{Pf}"']*$""")
# Whose abbreviations and full stops the splitter should expect, by script; otherwise English's.
_LANGUAGES = {"Devanagari": "hi", "Cyrillic": "ru", "Greek": "el", "Arabic": "ar", "Armenian": "hy"}
_ENCLOSING = regex.compile(r"""["“”„«»\p{Pe}]|(?<!\w)['‘’]|['‘’](?!\w)""")

# What the word tokeniser should keep whole: addresses, U.S., AT&T, and words with inner marks.
_WHOLE = regex.compile(
    r"""(?:https?://|www\.)[^\s<>"“”]*[\w/]|(?<![\w.+-])[\w.+-]+@\w[\w.-]*\w"""
    r"|(?<![\w.])(?:\p{L}\.){2,}(?!\.)|(?<=\w)[&·‐‑׳״](?=\w)|(?<!\w)[#@](?=\p{L})"
)
# What it should cut off as it does a bracket. Chinese and Japanese go by the character.
_APART = regex.compile(
    r"""(?V1)["[[\p{P}\p{Sc}\p{Han}\p{Hiragana}]--[\p{ASCII}’]]]|(?<=\w)\|(?!\S)"""
)


def read_prose(
    lines: Iterable[Line], sample: list[str], name: str, ids: Iterator[int], cutting: Cutting
) -> Iterator[Sentence]:
    """Yield the sentences of running text, numbering them from `ids`."""
    for paragraph in _paragraphs(lines, _wrap_width(sample)):
        text = "".join(line + " " for _, line in paragraph)
        line_ends = list(itertools.accumulate(len(line) + 1 for _, line in paragraph))
        composed, offsets = _compose(text)
        for start, end in _sentence_spans(composed):
            spans = _word_spans(composed[start:end])
            words = [text[offsets[start + i] : offsets[start + j]] for i, j in spans]
            if words := [word for word in words if word]:
                number, _ = paragraph[bisect_right(line_ends, offsets[start])]
                original = text[offsets[start] : offsets[end]]
                yield from_prose(words, original, next(ids), f"{name}:{number}", cutting)


def _wrap_width(sample: list[str]) -> int | None:
    """The margin of hard-wrapped text, in which most lines are nearly full and end mid-sentence."""
    lines = [" ".join(unicodedata.normalize("NFC", line).split()) for line in sample]
    lengths = sorted(len(line) for line in lines if line)
    width = lengths[int(0.95 * len(lengths))] if lengths else 0
    pairs = [(line, below) for line, below in itertools.pairwise(lines) if line and below]
    broken = sum(
        not _ENDS_SENTENCE.search(line) and (len(line) > 0.7 * width or below[0].islower())
        for line, below in pairs
    )
    return width if width <= _WIDEST_WRAP and broken > 0.4 * len(pairs) else None


def _paragraphs(lines: Iterable[Line], width: int | None) -> Iterator[list[Line]]:
    paragraph: list[Line] = []
    for number, line in lines:
        line = " ".join(line.split())
        if paragraph:
            above = paragraph[-1][1]
            # A short line is a heading or a last line. An endless paragraph is cut for memory.
            ended = len(above) < (width or 0) / 2 and not line[:1].islower()
            endless = len(paragraph) > 1000 and _ENDS_SENTENCE.search(above)
            if width is None or not line or ended or endless:
                yield paragraph
                paragraph = []
        if line:
            paragraph.append((number, line))
    if paragraph:
        yield paragraph


def _compose(text: str) -> tuple[str, Sequence[int]]:
    """The text in NFC, so that accents are cut alike, and where each position is in `text`."""
    if unicodedata.is_normalized("NFC", text):
        return text, range(len(text) + 1)
    composed, offsets = "", []
    for letter in regex.finditer(r"(?s) |[^ ]\p{M}+|\X", text):
        piece = unicodedata.normalize("NFC", letter[0])
        composed += piece
        offsets += [letter.start()] * len(piece)
    return composed, [*offsets, len(text)]


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    import sentencex

    first_letter = "".join(regex.findall(r"\p{L}", text[:80])[:1])
    scripts = (script for script in _LANGUAGES if regex.match(rf"\p{{{script}}}", first_letter))
    language = _LANGUAGES.get(next(scripts, ""), "en")
    # The splitter never cuts inside quotes or brackets, so a stray one would swallow a paragraph.
    stand_in = _ENCLOSING.sub(" ", text)
    start = position = 0
    for piece in sentencex.segment(language, stand_in):
        if not (piece := piece.strip()):
            continue
        position = stand_in.index(piece, position) + len(piece)
        # Closing marks stay with their sentence, and so does the "she asked" after them.
        end = position
        while end < len(text) and stand_in[end] == " " and text[end] not in " “„«":
            end += 1
        if end > position and text[end : end + 2].strip().islower():
            continue
        end += text[end : end + 1] == " "
        yield start, end
        start = end
    if start < len(text):
        yield start, len(text)


def _word_spans(sentence: str) -> Iterator[tuple[int, int]]:
    from nltk.tokenize import NLTKWordTokenizer

    stand_in = _WHOLE.sub(lambda match: "x" * len(match[0]), sentence)
    stand_in = _APART.sub(")", stand_in).replace("’", "'")
    end = 0
    # It may respell a quote, but with no " left in sight it keeps every token's length.
    for token in NLTKWordTokenizer().tokenize(stand_in):
        start = end + (stand_in[end] == " ")
        end = start + len(token)
        yield start, end
