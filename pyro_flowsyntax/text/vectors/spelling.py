"""What a word's spelling says about its class, in any script and without word lists."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np


def is_mark(word: str) -> bool:
    """Whether the word is all punctuation and symbols."""
    return not any(character.isalnum() for character in word)


def shape_block(words: Sequence[str]) -> np.ndarray:
    """[words, 4] flags: starts with a capital, has a digit, has a hyphen, is a mark."""
    flags = [
        (word[:1].isupper(), any(c.isdigit() for c in word), "-" in word, is_mark(word))
        for word in words
    ]
    return np.array(flags, dtype=np.float32)


def suffix_block(words: Sequence[str], size: int = 100) -> np.ndarray:
    """[words, at most size] flags for the endings that the most word types share."""
    endings = [_endings(word.lower()) for word in words]
    commonest = Counter(ending for row in endings for ending in row).most_common(size)
    columns = {ending: column for column, (ending, _) in enumerate(commonest)}
    block = np.zeros((len(words), len(columns)), dtype=np.float32)
    for flags, row in zip(block, endings, strict=True):
        flags[[columns[ending] for ending in row if ending in columns]] = 1
    return block


def _endings(word: str) -> list[str]:
    """The last one, two and three letters, where a stem of two or more remains."""
    endings = [word[-n:] for n in (1, 2, 3) if len(word) >= n + 2]
    # str.isalpha would reject the vowel signs of Indic scripts, which are combining marks.
    return [e for e in endings if all(unicodedata.category(c)[0] in "LM" for c in e)]
