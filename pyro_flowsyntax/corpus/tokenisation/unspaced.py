"""Finding words in the scripts that put no space between them, with ICU's dictionaries."""

import itertools
from collections.abc import Iterator

import regex

# A letter of Chinese, Japanese, Thai, Lao, Khmer or Burmese.
UNSPACED_LETTER = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}ーｰﾞﾟ〆]&&[\p{L}\p{M}\p{Nl}]]"
# Any other letter, except Korean's: its particles follow a quotation mark or a bracket directly.
# Only beside such a letter is a mark likely to be part of a word.
SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED_LETTER}\p{{Hangul}}]]"

# A Thai abbreviation with its dots, or a run of unspaced letters. A long run is matched in pieces,
# since some runs take ICU quadratic time.
_UNSPACED_RUN = regex.compile(
    r"(?V1)(?P<abbreviation>(?<![\w.])(?:[\p{Thai}&&\p{L}]\p{Thai}{0,2}\.){2,})"
    rf"|(?:{UNSPACED_LETTER}\p{{M}}*+){{1,1000}}"
)
_SMALL_TSU = "っ"


def mask_unspaced(sentence: str) -> str:
    """Replace each unspaced letter by a bracket, which other rules split from its neighbours."""
    return _UNSPACED_RUN.sub(lambda run: ">" * len(run[0]), sentence)


def with_dictionary_words(ends: set[int], sentence: str) -> set[int]:
    """Return the ends of words, with ICU's in place of those inside each run of such letters."""
    ends = set(ends)
    for run in _UNSPACED_RUN.finditer(sentence):
        ends.difference_update(range(run.start() + 1, run.end()))
        if not run["abbreviation"]:
            ends.update(run.start() + end for end in _dictionary_word_ends(run[0]))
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
