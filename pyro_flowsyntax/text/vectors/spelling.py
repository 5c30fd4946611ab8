"""What a word's spelling says about its class, in any script and without word lists."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from .folding import clipped


def is_mark(word: str) -> bool:
    """Whether the word is all punctuation and symbols."""
    return not any(character.isalnum() for character in word)


def shape_block(words: Sequence[str]) -> np.ndarray:
    """[words, 4] flags: starts with a capital, has a digit, has a hyphen, is a mark."""
    return np.array([_shape(word) for word in words], dtype=np.float32)


def word_parts(word: str) -> list[str]:
    """The word's endings, beginnings, characters, length and shape, without repeats.

    >>> word_parts("Ox")
    ['>x', '>ox', '<o', '<ox', '+o', '+x', '#2', '=1000']
    """
    lower = clipped(word).lower()
    # Decomposed, a Hangul syllable or an accented letter shows the sounds that it shares.
    letters = unicodedata.normalize("NFD", lower)
    endings = [letters[-n:] for n in range(1, 6)] + [lower[-n:] for n in range(1, 4)]
    beginnings = [letters[:n] for n in range(1, 4)] + [lower[:1]]
    parts = [">" + ending for ending in endings] + ["<" + start for start in beginnings]
    parts += ["+" + character for character in lower]
    parts += [f"#{min(len(lower), 8)}", "=" + "".join(str(int(flag)) for flag in _shape(word))]
    return list(dict.fromkeys(unicodedata.normalize("NFD", part) for part in parts))


def part_flags(words: Sequence[str], size: int = 30_000) -> sparse.csr_array:
    """[words, at most size] flags for the parts that the most words share."""
    parts = [word_parts(word) for word in words]
    commonest = Counter(chain.from_iterable(parts)).most_common(size)
    columns = {part: column for column, (part, count) in enumerate(commonest) if count > 1}
    rows = [[columns[part] for part in row if part in columns] for row in parts]
    indices = np.fromiter(chain.from_iterable(rows), np.int64)
    ends = np.cumsum([0, *map(len, rows)])
    flags = np.ones(len(indices), np.float32)
    return sparse.csr_array((flags, indices, ends), (len(words), len(columns)))


def _shape(word: str) -> tuple[bool, ...]:
    return word[:1].isupper(), any(c.isdigit() for c in word), "-" in word, is_mark(word)
