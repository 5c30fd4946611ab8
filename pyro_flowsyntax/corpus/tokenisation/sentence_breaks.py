"""Finding where a paragraph's sentences end.

Each mark is judged by its neighbours alone, so a stray quote or `<` cannot swallow a paragraph.
The sentencex library is asked only whether a full stop belongs to an abbreviation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from .settings import Tokenisation
from .unspaced import UNSPACED_LETTER

# Unicode's list has Burmese's comma, and lacks Tibetan's stop. Greek and Armenian borrow ; and :
_STOP = r"[[\p{Sentence_Terminal}…។៕།]--[၊․]]|(?<=\p{Greek} ?);|(?<=\p{Armenian}[»)]?):"
# German closes with “ and Chinese opens with it, and French puts a space before ».
_CLOSER = r"""[\p{Pe}\p{Pf}"']|[\p{Pi}*_](?![^\s*_])|\[\d+\]| (?:[\p{Pe}\p{Pf}]|'')(?!\w)"""
_THAI_SPACE = r"(?<=[\p{Thai}&&\D]{20}) (?=[\p{Thai}&&\D]{20})"
# A place where a sentence may end: stops with any closing marks, or a space in Thai text.
_OLD_CANDIDATE_END = regex.compile(
    rf"(?V1)(?P<stop>(?:{_STOP})(?:{_STOP}| \.(?!\w))*+)(?P<closers>(?:{_CLOSER})*+)(?P<space> ?)"
    rf"|{_THAI_SPACE}"
)
# Version 3 of the rules adds Ethiopic's full stop as it is often typed, and Tibetan's other stops.
# Tibetan doubles a stop across a space, and leaves it out after two letters that end in its stroke.
_TYPED_ETHIOPIC_STOP = regex.compile(r"፡፡|::(?<=\p{Ethiopic} ?::)")
_ANY_STOP = rf"{_STOP}|{_TYPED_ETHIOPIC_STOP.pattern}|[༎-༒༔]"
_UNWRITTEN_STOP = r" (?<=[ཀག][ིེོ]? )(?=[ཀ-ཬ])"
_CANDIDATE_END = regex.compile(
    rf"(?V1)(?P<stop>(?:{_ANY_STOP})(?:{_ANY_STOP}| \.(?!\w)| [།༎])*+)"
    rf"(?P<closers>(?:{_CLOSER})*+)(?P<space> ?)"
    rf"|{_THAI_SPACE}|(?P<unwritten>{_UNWRITTEN_STOP})"
)
_SHORTEST_THAI_SENTENCE = 60  # characters

_CONTEXT_CHARACTERS = 40  # on either side of a stop
_LAST_WORD = regex.compile(r"(?r)[\w.]*(?:[&'’-]\w)?")  # The T of AT&T is no initial.
_FIRST_WORD = regex.compile(r"\W*+(\w*)")
# No sentence starts with these, though two commas are an opening quote in Dutch.
_CONTINUING_MARK = regex.compile(r"""[;:،、，。]|,(?!,)|" [.,](?!\.)""")
_JAPANESE_QUOTATIVES = ("と", "って")
_UNSPACED_LETTER = regex.compile(f"(?V1){UNSPACED_LETTER}")
_ORDINARY_WORD = regex.compile(r"\p{L}\p{Ll}{2,}")
_CAPITALISED_WORD = regex.compile(r"\p{Lu}\p{Ll}+ ")

_THAI_OR_GEORGIAN_ABBREVIATION = regex.compile(r"\p{Thai}{1,3}|\p{Georgian}")
_INITIAL = regex.compile(r"(?!I)-?\p{Lu}")
_SHORT_WORD = regex.compile(r"\p{Cased}{1,4}")
_MARK_INSIDE_WORD = regex.compile(r"[&'’-]")

# Whose abbreviations to expect in each script, if no language is given. The default is English.
_LANGUAGE_OF_SCRIPT = {
    "Devanagari": "hi",
    "Cyrillic": "ru",
    "Greek": "el",
    "Arabic": "ar",
    "Armenian": "hy",
}
_SCRIPT = regex.compile(
    "|".join(rf"(?P<{code}>\p{{{script}}})" for script, code in _LANGUAGE_OF_SCRIPT.items())
)


class _Context(NamedTuple):
    """What surrounds a stop. Each part may be empty."""

    first_word: str  # of the sentence that the stop may end
    word_before: str
    word_after: str
    text_after: str  # after the stop, its closing marks and any space

    @property
    def continues_in_lower_case(self) -> bool:
        """Whether a lower-case word follows, though this writer starts sentences with capitals."""
        return self.word_after[:1].islower() and not self.first_word[:1].islower()


def sentence_spans(text: str, tokenisation: Tokenisation) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each sentence. A sentence includes the space that follows it.

    Args:
        text: A paragraph whose white space is single spaces, from `mask_letters`.
        tokenisation: The language and the version of the rules.
    """
    language = tokenisation.language
    candidates = _CANDIDATE_END if tokenisation.rules >= 3 else _OLD_CANDIDATE_END
    start = 0
    for candidate in candidates.finditer(text):
        if candidate.end() < len(text) and _ends_sentence(candidate, start, language):
            yield start, candidate.end()
            start = candidate.end()
    yield start, len(text)


def _ends_sentence(candidate: regex.Match, sentence_start: int, language: str | None) -> bool:
    """Return whether a match of `_CANDIDATE_END` ends the sentence that began at the offset."""
    stop = candidate["stop"]
    sentence_length = candidate.start() - sentence_start
    if candidate.lastgroup == "unwritten":
        return True
    if not stop:  # Thai has only spaces, which also separate clauses.
        return sentence_length > _SHORTEST_THAI_SENTENCE

    context = _context_of(candidate, sentence_start)
    has_no_words_yet = not context.first_word and sentence_length <= _CONTEXT_CHARACTERS
    if has_no_words_yet or _CONTINUING_MARK.match(context.text_after):
        return False
    if candidate["closers"] and _continues_after_quotation(context):
        return False

    is_ellipsis = stop != "." and stop.strip(". …") == ""
    if is_ellipsis:
        capital_follows = context.word_after[:1].isupper() and context.word_after != "I"
        return bool(candidate["space"]) and capital_follows
    if not stop.isascii() or _TYPED_ETHIOPIC_STOP.match(candidate.string, candidate.start()):
        between_digits = context.word_before[-1:].isdigit() and context.text_after[0].isdigit()
        is_decimal_point = stop == "．" and between_digits
        return not is_decimal_point
    if not candidate["space"] and not _may_start_without_space(context):
        return False
    if stop != ".":
        return not context.continues_in_lower_case
    return bool(candidate["closers"]) or not _is_abbreviation(context, language)


def _context_of(candidate: regex.Match, sentence_start: int) -> _Context:
    text = candidate.string
    stop_start = candidate.start()
    opening_end = min(sentence_start + _CONTEXT_CHARACTERS, stop_start)
    before_start = max(sentence_start, stop_start - _CONTEXT_CHARACTERS)
    text_after = text[candidate.end() : candidate.end() + _CONTEXT_CHARACTERS]
    return _Context(
        first_word=_FIRST_WORD.match(text, sentence_start, opening_end)[1],
        word_before=_LAST_WORD.match(text, before_start, stop_start)[0],
        word_after=_FIRST_WORD.match(text_after)[1],
        text_after=text_after,
    )


def _continues_after_quotation(context: _Context) -> bool:
    """Return whether the sentence goes on after a closing mark, as in: "Why?" she asked."""
    return context.word_after[:1].islower() or context.text_after.startswith(_JAPANESE_QUOTATIVES)


def _may_start_without_space(context: _Context) -> bool:
    """Return whether a sentence can start right after the stop, unlike in 3.5 or example.org."""
    last_letter = context.word_before[-1:]
    if _UNSPACED_LETTER.match(last_letter) and _UNSPACED_LETTER.match(context.text_after):
        return True
    follows_ordinary_word = _ORDINARY_WORD.fullmatch(context.word_before)
    return bool(follows_ordinary_word and _CAPITALISED_WORD.match(context.text_after))


def _is_abbreviation(context: _Context, language: str | None) -> bool:
    """Return whether a full stop belongs to the word before it: an abbreviation or an ordinal."""
    word = context.word_before
    last_part = word.rpartition(".")[2]  # the S of U.S
    if last_part.isdecimal():
        numbers_list_item = word.partition(".")[0] == context.first_word and len(last_part) < 3
        # German nouns have capitals, so the next word's case says nothing there.
        is_german_ordinal = language == "de" and len(word) < 3
        return numbers_list_item or is_german_ordinal or context.continues_in_lower_case
    if _THAI_OR_GEORGIAN_ABBREVIATION.fullmatch(last_part):
        return True

    # After a long word, the next is hidden, or sentencex would take "Berlin. August" for a date.
    next_word = context.word_after if context.word_after and len(last_part) < 5 else "X"
    if _INITIAL.fullmatch(last_part):  # Only sentencex's English rules know initials.
        return _sentencex_keeps_together("B", next_word, "en")

    # sentencex knows the abbreviations of few languages, and most abbreviations are short.
    if language != "en" and _SHORT_WORD.fullmatch(last_part):
        is_not_english = language is not None or not last_part.isascii()
        precedes_number = context.word_after[:1].isdecimal() and len(last_part) < 4
        if context.continues_in_lower_case or (is_not_english and precedes_number):
            return True

    if not word:
        return False
    if language is None:
        script = _SCRIPT.match(word)
        language = script.lastgroup if script else "en"
    return _sentencex_keeps_together(_MARK_INSIDE_WORD.sub("x", word), next_word, language)


def _sentencex_keeps_together(word: str, next_word: str, language: str) -> bool:
    """Return whether sentencex sees no sentence boundary at a full stop between two words."""
    import sentencex

    return len(sentencex.segment(language, f"x {word}. {next_word}")) == 1
