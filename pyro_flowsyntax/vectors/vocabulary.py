"""The word ids that a model with a categorical emission carries in the place of vectors."""

from collections.abc import Container, Sequence

import numpy as np

from ..state import Arrays, Json, State
from .folding import find_row


class Vocabulary:
    """Finds a word's id: as it is spelled, or else under a looser spelling.

    Args:
        words: The words, best listed with the commonest first. A word's id is its position.

    >>> ids, known = Vocabulary(["the", "dog"]).lookup(["Dog", "cat"])
    >>> ids.tolist(), known.tolist()
    ([1, -1], [True, False])
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [str(word) for word in words]
        self._ids = {word: number for number, word in enumerate(self.words)}

    def __contains__(self, word: str) -> bool:
        """Whether the word is listed, under any of its spellings."""
        return find_row(word, self._ids) >= 0

    @property
    def spellings(self) -> Container[str]:
        """The listed words, each only as it is spelled."""
        return self._ids.keys()

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return [words] the id of each word or -1, and [words] whether it has one."""
        ids = np.array([find_row(word, self._ids) for word in words], np.int64)
        return ids, ids >= 0

    def to_state(self) -> State:
        """Return what a model file holds of the vocabulary: a part for JSON, and no arrays."""
        return {"words": self.words}, {}

    @classmethod
    def from_state(cls, meta: Json, arrays: Arrays) -> "Vocabulary":
        """Rebuild a vocabulary from the two parts that `to_state` returned."""
        return cls(meta["words"])
