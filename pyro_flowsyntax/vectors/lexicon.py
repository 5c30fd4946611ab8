"""The table of word vectors that a trained model carries."""

from collections.abc import Container, Sequence

import numpy as np

from ..errors import InputError
from ..state import Arrays, Json, State
from .folding import find_row
from .guesser import Guesser


class Lexicon:
    """Finds a word's vector: as it is spelled, else under a looser spelling, else by a guess.

    Use `Lexicon.build` to make one from a table of vectors.

    Attributes:
        words: The listed words.
        vectors: [words, dimensions] their vectors, in float32.

    >>> lexicon = Lexicon.build(["the", "dog"], np.array([[1, 0], [0, 1]]))
    >>> vectors, known = lexicon.lookup(["The", "cat"])
    >>> vectors.tolist(), known.tolist()
    ([[1.0, 0.0], [0.0, 0.0]], [True, False])
    """

    def __init__(self, words: list[str], vectors: np.ndarray, guesser: Guesser) -> None:
        self.words = words
        self.vectors = vectors
        self._guesser = guesser
        # Filled backwards, so that a word that is listed twice keeps its first row.
        self._rows = {words[row]: row for row in reversed(range(len(words)))}

    @classmethod
    def build(cls, words: list[str], vectors: np.ndarray) -> "Lexicon":
        """Make a lexicon, and fit its guesser for the words that are not listed.

        Args:
            words: The words, best listed with the commonest first.
            vectors: [words, dimensions] their vectors, from any source.

        Raises:
            InputError: If there is not exactly one finite vector for each word.
        """
        vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(words) or not vectors.size:
            raise InputError(
                f"expected one vector for each of {len(words)} words (at least one), "
                f"but got an array of shape {vectors.shape}"
            )
        not_finite = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
        if len(not_finite):
            raise InputError(f"the vector of {words[not_finite[0]]!r} is not finite")
        return cls(list(words), vectors, Guesser.fit(words, vectors))

    def __contains__(self, word: str) -> bool:
        """Whether the word is listed, under any of its spellings. A guess does not count."""
        return find_row(word, self._rows) >= 0

    @property
    def spellings(self) -> Container[str]:
        """The listed words, each only as it is spelled."""
        return self._rows.keys()

    def lookup(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Find or guess the vectors of some words.

        Returns:
            [words, dimensions] the vectors, and [words] whether each was found or guessed. Any
            other word gets zeros, and a model tags it from its context alone.
        """
        rows = np.array([find_row(word, self._rows) for word in words], np.int64)
        vectors = self.vectors[rows]
        known = rows >= 0
        unlisted = np.flatnonzero(~known).tolist()
        if unlisted:
            vectors[unlisted], known[unlisted] = self._guesser.guess([words[i] for i in unlisted])
        return vectors, known

    def to_state(self) -> State:
        """Return what a model file holds of the lexicon: a part for JSON, and named arrays."""
        meta = {"words": self.words, "spelling_features": self._guesser.features}
        arrays = {
            "vectors": self.vectors,
            "spelling_weights": np.ascontiguousarray(self._guesser.weights),
            "spelling_mean": self._guesser.mean,
        }
        return meta, arrays

    @classmethod
    def from_state(cls, meta: Json, arrays: Arrays) -> "Lexicon":
        """Rebuild a lexicon from the two parts that `to_state` returned.

        Raises:
            InputError: If an entry is missing, or has the wrong shape.
        """
        try:
            words = list(meta["words"])
            features = list(meta["spelling_features"])
            vectors = arrays["vectors"]
            weights = arrays["spelling_weights"]
            mean = arrays["spelling_mean"]
        except KeyError as error:
            raise InputError(f"the saved lexicon is damaged: it lacks {error}") from error
        if vectors.shape != (len(words), mean.size) or weights.shape != (len(features), mean.size):
            raise InputError("the saved lexicon is damaged: its words and vectors do not match")
        return cls(words, vectors, Guesser(features, weights, mean))
