"""Reading text that has no annotation: either tokenised lines, or running text."""

import unicodedata
from collections.abc import Iterator

import regex

from ..lines import Line, check_sentence_size
from ..sentence import Sentence, from_line
from ..surface import retokenised
from .column_kinds import UNSPACED_PHRASE
from .prose import read_prose
from .source import Reading, Source

# Unicode's list lacks Tibetan's stop, and the Ethiopic word space, of which two make a stop.
_STOP = r"[\p{Sentence_Terminal}།፡]"
_COMMA = r"[,،、，፣]"
_CLOSERS = r"""[\p{Pe}\p{Pf}"']{0,4}"""
_HAN_OR_HIRAGANA = regex.compile(r"[\p{Han}\p{Hiragana}]")

# Evidence of tokenised text: a mark with space on both sides.
_DETACHED_MARK = regex.compile(rf"(?<!\S)(?:{_STOP}|{_COMMA})++(?!\S)")
# Strong evidence of running text: no tokeniser leaves a comma on its word, or a phrase unsplit.
_ATTACHED_COMMA = regex.compile(
    rf"[\p{{L}}\p{{M}}](?:{_COMMA}{_CLOSERS}(?!\S)|[、，。])|{UNSPACED_PHRASE}"
    r"|\p{L}፡\p{L}|(?:་\p{Tibetan}{1,5}?){6}་"
)
# Weaker evidence. Tokenised text has attached full stops too, in Mr. and U.S., so those count
# only at the end of a line or of a long lower-case word.
_ATTACHED_STOP = regex.compile(
    rf"[\w%)]{_CLOSERS}(?!\.){_STOP}++{_CLOSERS}(?!\S)"
    rf"""|(?=.\.)(?<!\.\p{{L}}*)[\w%)"'”’]\.++{_CLOSERS}$"""
    r"|(?<!\S)\p{Ll}{4,}+\. "
)


def is_prose(sample: list[str]) -> bool:
    """Return whether these lines are running text, in which punctuation is attached to words.

    Each line votes with its length, so that no stray line decides.
    """
    lines = [unicodedata.normalize("NFC", line).strip() for line in sample if line.strip()]
    running_lines = []
    tokenised_lines = []
    for line in lines:
        score = _prose_score(line)
        if score > 0:
            running_lines.append(line)
        elif score < 0:
            tokenised_lines.append(line)

    is_single_exception = len(running_lines) == 1 and len(lines) > 3
    required_share = 0.5 if is_single_exception else 0.2
    required_votes = max(_total_length(tokenised_lines), required_share * _total_length(lines))
    return _total_length(running_lines) > required_votes


def read_tokenised_text(source: Source) -> Reading:
    """Read a file with one sentence on each line, and white space between its words."""

    def sentences() -> Iterator[Sentence]:
        for number, line in source.lines:
            words = line.split()
            if words:
                sentence = from_line(words, f"{source.name}:{number}")
                yield retokenised(sentence, source.options.tokenisation)

    return Reading("tokenised text, a sentence a line", sentences())


def read_running_text(source: Source) -> Reading:
    """Read ordinary text, splitting it into sentences and words."""
    description = "running text"
    language = source.options.tokenisation.language
    if language:
        description += f" in the language {language}"
    # Such lines are not wrapped: if they were joined, they would be one endless sentence.
    wrapping_sample = [] if _lacks_full_stops(source.sample_texts) else source.sample_texts
    return Reading(description, _read_prose_within_limits(source, wrapping_sample))


def _prose_score(line: str) -> int:
    """Return the line's evidence of running text, minus its evidence of tokenised text."""
    score = 3 * len(_ATTACHED_COMMA.findall(line)) + len(_ATTACHED_STOP.findall(line))
    is_unsegmented = " " not in line and len(_HAN_OR_HIRAGANA.findall(line)) > 4
    if is_unsegmented:
        score += 1
    return score - len(_DETACHED_MARK.findall(line))


def _total_length(lines: list[str]) -> int:
    return sum(map(len, lines))


def _lacks_full_stops(lines: list[str]) -> bool:
    """Return whether there are over ten lines for each full stop, in a script that has spaces."""
    text = "\n".join(lines)
    full_stops = len(regex.findall(_STOP, text))
    filled_lines = len([line for line in lines if line])
    has_few_full_stops = filled_lines > 3 and filled_lines > 10 * full_stops
    return has_few_full_stops and not regex.search(UNSPACED_PHRASE, text)


def _read_prose_within_limits(source: Source, wrapping_sample: list[str]) -> Iterator[Sentence]:
    """Yield the sentences of `read_prose`, but refuse a paragraph that would fill the memory.

    Wrapped lines are held until their paragraph ends, which it may never do.
    """
    held_lines = 0
    held_characters = 0
    first_held_line = 0

    def counted_lines() -> Iterator[Line]:
        nonlocal held_lines, held_characters, first_held_line
        for number, line in source.lines:
            check_sentence_size(held_lines, held_characters, source.name, first_held_line)
            if held_lines == 0:
                first_held_line = number
            if line.strip():
                held_lines += 1
                held_characters += len(line)
            else:
                held_lines = held_characters = 0
            yield number, line

    tokenisation = source.options.tokenisation
    for sentence in read_prose(
        counted_lines(), wrapping_sample, source.name, source.sentence_ids, tokenisation
    ):
        held_lines = held_characters = 0
        yield sentence
