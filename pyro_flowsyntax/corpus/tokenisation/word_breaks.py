"""Finding where a sentence's words end: by ICU's dictionaries, or else by NLTK's Penn tokeniser.

NLTK is given a masked copy of the sentence, of the same length, and only the offsets of its tokens
are used. In the copy, what must stay in one word is replaced by the letter x, and what must be
split off by a bracket. So no character of the text is ever rewritten, and rules that were written
for ASCII serve every script.
"""

import itertools
from collections.abc import Iterator

import regex

from .settings import Tokenisation
from .tokens import URL_OR_EMAIL

# A letter of Chinese, Japanese, Thai, Lao, Khmer or Burmese, which put no space between words.
UNSPACED_LETTER = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}ーｰﾞﾟ〆]&&[\p{L}\p{M}\p{Nl}]]"

# A Thai abbreviation with its dots, or a run of unspaced letters. A long run is matched in pieces,
# since some runs take ICU quadratic time.
_UNSPACED_RUN = regex.compile(
    r"(?V1)(?P<abbreviation>(?<![\w.])(?:[\p{Thai}&&\p{L}]\p{Thai}{0,2}\.){2,})"
    rf"|(?:{UNSPACED_LETTER}\p{{M}}*+){{1,1000}}"
)
# What NLTK should keep whole: addresses, U.S., AT&T, and words with inner marks.
_KEPT_WHOLE = regex.compile(
    URL_OR_EMAIL + r"|(?<![\w.])(?:\p{L}\.){2,}(?!\.)|(?<=\w)[&·‐‑׳״](?=\w)|(?<!\w)[#@](?=\p{L})"
)
# Marks that belong inside a token: wide decimal points, arrows, and some within words.
# Armenian writes ? and ! over the stressed vowel, and ‘ is a letter in Uzbek and Hawaiian.
_INNER_MARK = regex.compile(
    r"(?<=\p{L})(?:[՚՛՜՞֊]++|‘(?=\p{Ll}))|(?<=\d)．(?=\d)|(?<!\S)(?:[<>]=|[-=]>|<-)(?!\S)"
)
# NLTK would leave these on a word: odd commas, and a full stop before a footnote.
_MARK_TO_DETACH = regex.compile(r"(?<!\d)[,:](?=\d)|(?<=,),|\.(?=(?:\[\d+\])++ ?$)")
# What NLTK should split off as it does a bracket. Under version 1 of the rules, that includes each
# Chinese character; under version 2 those are masked before this applies.
_SPLIT_OFF = regex.compile(
    r"""(?V1)["[[\p{P}\p{Sc}\p{Han}\p{Hiragana}]--[\p{ASCII}’]]]|(?<=\w)\|(?!\S)"""
)

_VOWEL = "[aeiouhàâäèéêëìíîïòóôöùúûüæœ]"
# For each language, the apostrophes that end an elided word, as in French l'homme. With no
# language, only common French and Italian elisions match, so names such as D'Arcy stay whole.
_ANY_ELISION = r"(?<=\p{L})'(?=\w)"
_ELISIONS: dict[str | None, str] = {
    None: rf"(?<=\b(?:[cdjlmnstCDJLMNST]|[Qq]u|[Uu]n|[JjLlPp]\p{{Ll}}{{2,3}}qu"
    rf"|[Aa]ll|(?:[DdNn]e|[Dd]a|[Ss]u|[Qq]ue)ll))'(?={_VOWEL}|y\b)"
    rf"|(?<=\b(?:[dl]|qu|\p{{Ll}}{{1,3}}ll))'(?=\p{{Lu}})(?=(?i:{_VOWEL}))",
    "fr": r"(?i)(?<=\b[cçdjlmnst]|(?<!quel|pres)qu)'(?=\w)",
    "ca": r"(?i)(?<=(?<![\w-])[dlmnst])'(?=\w)",
    "ga": r"(?i)(?<=\b[bdm])'(?=\w)",
    **dict.fromkeys(["it", "co", "el", "fur", "lij", "oc", "rm", "sc", "scn", "wa"], _ANY_ELISION),
}
# For each language, the apostrophes that start a word, as in Catalan porta'l and Welsh mae'r.
_ENCLITICS: dict[str | None, str] = {
    "ca": r"(?i)(?<=\w[aeiou])'(?=[lmnst]s?\b)",
    "cy": r"(?<=\p{L})'(?=\p{L}{1,2}\b)",
}

_INNER_OR_CLITIC_APOSTROPHE = regex.compile(r"(?<=\w)'(?=\w)|(?<![\w'])'(?=\p{Ll}{1,2}(?![\w']))")
_OPENING_QUOTE = regex.compile(r"(?<!\w)['‘]\w")
_FINAL_APOSTROPHE = regex.compile(r"(?<=\w)'(?!')")
_ASCII_WORD = regex.compile("[A-Za-z]+")

_SMALL_TSU = "っ"


def word_spans(sentence: str, tokenisation: Tokenisation) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each word.

    >>> list(word_spans("Owls don't sing.", Tokenisation("en")))
    [(0, 4), (5, 7), (7, 10), (11, 15), (15, 16)]

    Args:
        sentence: One sentence, whose white space is single spaces.
        tokenisation: The language and the version of the rules.
    """
    if tokenisation.rules == 1:
        ends = _penn_word_ends(_KEPT_WHOLE.sub(_as_letters, sentence))
    else:
        ends = _word_ends(sentence, tokenisation.language)
    for previous_end, end in itertools.pairwise([0, *sorted(ends)]):
        yield _skip_space(sentence, previous_end), end


def _word_ends(sentence: str, language: str | None) -> set[int]:
    """Return the offset at which each word ends, by version 2 of the rules."""
    masked = _UNSPACED_RUN.sub(lambda run: ">" * len(run[0]), sentence)
    masked = masked.replace("’", "'")
    masked = _KEPT_WHOLE.sub(_as_letters, masked)
    masked = _INNER_MARK.sub(_as_letters, masked)
    masked = _MARK_TO_DETACH.sub(")", masked)

    elisions = _apostrophe_offsets(_ELISIONS.get(language), masked)
    enclitics = _apostrophe_offsets(_ENCLITICS.get(language), masked)
    if language not in (None, "en"):
        masked = _mask_english_contractions(masked)

    ends = _penn_word_ends(masked)
    ends.update(enclitics)
    ends.update(offset + 1 for offset in elisions)
    ends.difference_update(elisions)  # NLTK would split "l's" before the apostrophe, as English.

    # NLTK made a word of each character of these runs. ICU decides instead.
    for run in _UNSPACED_RUN.finditer(sentence):
        ends.difference_update(range(run.start() + 1, run.end()))
        if not run["abbreviation"]:
            ends.update(run.start() + end for end in _dictionary_word_ends(run[0]))
    return ends


def _apostrophe_offsets(pattern: str | None, text: str) -> list[int]:
    """Return the offsets of the apostrophes that a language's pattern matches, if it has one."""
    if pattern is None or "'" not in text:
        return []
    return [match.start() for match in regex.finditer(pattern, text)]


def _as_letters(match: regex.Match) -> str:
    return "x" * len(match[0])


def _skip_space(text: str, offset: int) -> int:
    return offset + 1 if text[offset] == " " else offset


def _mask_english_contractions(text: str) -> str:
    """Mask what NLTK would split as English, such as Italian gonna, Dutch auto's or Greek σ'."""
    text = _INNER_OR_CLITIC_APOSTROPHE.sub("x", text)
    if not _OPENING_QUOTE.search(text):  # With no quote open, none can close.
        text = _FINAL_APOSTROPHE.sub("x", text)
    return _ASCII_WORD.sub(_as_letters, text)


def _penn_word_ends(masked: str) -> set[int]:
    """Return the offset at which each of NLTK's tokens ends."""
    from nltk.tokenize import NLTKWordTokenizer

    # NLTK respells double quotes, but with those masked it keeps every token's length.
    masked = _SPLIT_OFF.sub(")", masked).replace("’", "'")
    ends = set()
    end = 0
    for token in NLTKWordTokenizer().tokenize(masked):
        end = _skip_space(masked, end) + len(token)
        ends.add(end)
    return ends


def _dictionary_word_ends(run: str) -> Iterator[int]:
    """Yield the offset at which each word ends in a run of unspaced letters, by ICU."""
    from icu4py.breakers import WordBreaker

    # The words are measured here, since ICU's offsets count UTF-16 code units.
    words = list(WordBreaker(run, "und"))
    end = 0
    for word, next_word in itertools.pairwise([*words, ""]):
        end += len(word)
        # ICU's dictionary lacks Japanese stems that end in a small tsu: 使っ|た, not 使|っ|た.
        tsu_ends_stem = next_word == _SMALL_TSU or (
            len(word) == 1 and next_word.startswith(_SMALL_TSU)
        )
        yield end + 1 if tsu_ends_stem else end
