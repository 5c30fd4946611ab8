"""Finding where words end with NLTK's Penn Treebank tokeniser, which was written for English.

Versions 1 and 2 of the rules use it for every language, and saved models depend on each detail.

NLTK is given a masked copy of the sentence, of the same length, and only the offsets of its tokens
are used. In the copy, what must stay in one word is replaced by the letter x, and what must be
split off by a bracket. So no character of the text is ever rewritten, and rules that were written
for ASCII serve every script.
"""

import regex

from .clitics import elisions, enclitics
from .tokens import URL_OR_EMAIL, as_letters, skip_space
from .unspaced import mask_unspaced, with_dictionary_words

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

_INNER_OR_CLITIC_APOSTROPHE = regex.compile(r"(?<=\w)'(?=\w)|(?<![\w'])'(?=\p{Ll}{1,2}(?![\w']))")
_OPENING_QUOTE = regex.compile(r"(?<!\w)['‘]\w")
_FINAL_APOSTROPHE = regex.compile(r"(?<=\w)'(?!')")
_ASCII_WORD = regex.compile("[A-Za-z]+")


def first_word_ends(sentence: str) -> set[int]:
    """Return the offset at which each word ends, by version 1 of the rules."""
    return _nltk_word_ends(_KEPT_WHOLE.sub(as_letters, sentence))


def penn_word_ends(sentence: str, language: str | None) -> set[int]:
    """Return the offset at which each word ends, in English or by version 2 of the rules."""
    masked = mask_unspaced(sentence).replace("’", "'")
    masked = _KEPT_WHOLE.sub(as_letters, masked)
    masked = _INNER_MARK.sub(as_letters, masked)
    masked = _MARK_TO_DETACH.sub(")", masked)

    ending_words = elisions(masked, language)
    starting_words = enclitics(masked, language)
    if language not in (None, "en"):
        masked = _mask_english_contractions(masked)

    ends = _nltk_word_ends(masked)
    ends.update(starting_words)
    ends.update(offset + 1 for offset in ending_words)
    ends.difference_update(ending_words)  # NLTK would split "l's" before the apostrophe.
    return with_dictionary_words(ends, sentence)


def _mask_english_contractions(text: str) -> str:
    """Mask what NLTK would split as English, such as Italian gonna, Dutch auto's or Greek σ'."""
    text = _INNER_OR_CLITIC_APOSTROPHE.sub("x", text)
    if not _OPENING_QUOTE.search(text):  # With no quote open, none can close.
        text = _FINAL_APOSTROPHE.sub("x", text)
    return _ASCII_WORD.sub(as_letters, text)


def _nltk_word_ends(masked: str) -> set[int]:
    """Return the offset at which each of NLTK's tokens ends."""
    from nltk.tokenize import NLTKWordTokenizer

    # NLTK respells double quotes, but with those masked it keeps every token's length.
    masked = _SPLIT_OFF.sub(")", masked).replace("’", "'")
    ends = set()
    end = 0
    for token in NLTKWordTokenizer().tokenize(masked):
        end = skip_space(masked, end) + len(token)
        ends.add(end)
    return ends
