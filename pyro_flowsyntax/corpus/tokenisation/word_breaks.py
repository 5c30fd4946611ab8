"""Finding where a sentence's words end, by Unicode's word boundaries unless it is in English.

ICU finds those boundaries. It is given a masked copy of the sentence, of the same length, in which
what must stay in one word is replaced by the letter x, and what must be split off by a bracket.
"""

import itertools
from collections.abc import Iterator

import regex

from .clitics import elisions, enclitics, english_clitics
from .penn import first_word_ends, penn_word_ends
from .settings import Tokenisation
from .tokens import URL_OR_EMAIL, as_letters, skip_space
from .unspaced import mask_unspaced, with_dictionary_words

# Unicode would split these from the letters beside them: Korean syllables, raised digits for tones,
# a font's private letters, the zero morpheme, and what is invisible.
_OTHER_LETTER = regex.compile(r"[\p{Hangul}\p{No}\p{Co}\p{Cs}\p{Cn}\u200b∅]|(?<!\S)[\p{M}\p{Cf}]++")
# Unicode splits at nearly every mark, but people count each of these as one word.
_WORD_PARTS = [
    URL_OR_EMAIL,
    r"(?<![\w.])(?:\p{L}\.){2,}(?!\.)",  # U.S.
    r"(?<=\w)(?:[&·‐‑״.]|[/\\+^|]++)(?=\w)",  # AT&T, km/h
    r"(?<=\d)[:፡](?=\d)",  # 12:30
    r"(?<!\w)[#@](?=\p{L})",  # #owls
    r"(?<![\w.)])[+.](?=\d)",  # +5
    r"(?<=\w\.?)°|°(?=\w)|(?<=\p{L})\+\+?",  # 5°C, C++
    # These join words, and mark the edges of affixes and clitics: ka-, =ni, -ta.
    r"(?<=\w)\.?[-=⸗~](?![-=])|(?<![-=])(?:[=⸗~](?=\w)|-(?=[^\W\p{Lu}]))",
]
_KEPT_WHOLE = regex.compile("|".join(_WORD_PARTS))
_INNER_APOSTROPHE = regex.compile(r"(?<=\w\.?)'(?=\w)")
# Unicode keeps these between two letters or digits. Any that are letters have been masked already.
_SPLIT_OFF = regex.compile("""["':：;‘]""")
# Unicode makes a token of each mark, but these belong together.
_TOKEN_PARTS = [
    r"\.{2,}|-{2,}|\*{2,}|''|``|፡[፡-]|::",
    r"(?<!\S)[:;]-?[()](?!\S)",  # :-)
    r"[/\\|=+~^]{2,}|([^\P{S}<>])\1+",  # a run of symbols, but not of masked letters
    r"(?<!\S)(?:[<>]=|[-=]>|<-)(?!\S)",
    r"\w[་༌]++",  # Tibetan's dot stays with the syllable that it ends.
    # If the sentence goes on after a full stop, that belongs to an abbreviation or a number.
    r"""\w\.(?!\.|(?:[\p{Pe}\p{Pf}\p{Pi}"'> ]|\[\d+\])*+$)""",
]
_JOINED = regex.compile("|".join(_TOKEN_PARTS))


def word_spans(sentence: str, tokenisation: Tokenisation) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each word.

    >>> list(word_spans("Owls don't sing.", Tokenisation("en")))
    [(0, 4), (5, 7), (7, 10), (11, 15), (15, 16)]

    Args:
        sentence: One sentence, whose white space is single spaces, from `mask_letters`.
        tokenisation: The language and the version of the rules.
    """
    if tokenisation.rules == 1:
        ends = first_word_ends(sentence)
    elif tokenisation.rules == 2 or tokenisation.language == "en":
        ends = penn_word_ends(sentence, tokenisation.language)
    else:
        ends = _word_ends(sentence, tokenisation.language)
    for previous_end, end in itertools.pairwise([0, *sorted(ends)]):
        yield skip_space(sentence, previous_end), end


def _word_ends(sentence: str, language: str | None) -> set[int]:
    """Return the offset at which each word ends."""
    masked = mask_unspaced(sentence).replace("’", "'")
    masked = _OTHER_LETTER.sub(as_letters, masked)
    masked = _KEPT_WHOLE.sub(as_letters, masked)
    ends = _unicode_word_ends(_SPLIT_OFF.sub(")", _INNER_APOSTROPHE.sub("x", masked)))
    for match in _JOINED.finditer(masked):
        ends.difference_update(range(match.start() + 1, match.end()))

    ends.update(offset + 1 for offset in elisions(masked, language))
    ends.update(enclitics(masked, language))
    if language is None:
        ends.update(english_clitics(masked))
    return with_dictionary_words(ends, sentence)


def _unicode_word_ends(text: str) -> set[int]:
    """Return the end of each word and each mark, by Unicode's Standard Annex 29."""
    from icu4py.breakers import WordBreaker

    ends = set()
    end = 0
    for piece in WordBreaker(text, "und"):
        end += len(piece)  # ICU's own offsets count UTF-16 code units.
        if piece != " ":
            ends.add(end)
    return ends
