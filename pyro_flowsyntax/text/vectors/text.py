"""A text as word ids, and the spellings in it that should share their statistics."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ..corpus.sentence import is_listing
from .folding import normalise, word_counts
from .spelling import is_mark

_NUMBER = re.compile(r"[.,:/\\-]*\d[\d.,:/\\-]*")


def fold_number(word: str) -> str:
    """One token for all numbers: each alone is too rare to learn, and they behave alike.

    >>> [fold_number(word) for word in ["1,200.5", "३४", "1990s"]]
    ['0', '0', '1990s']
    """
    return "0" if _NUMBER.fullmatch(word) else word


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences laid end to end. Word types are in NFC and numbered from the commonest."""

    words: list[str]  # [types]
    ids: np.ndarray  # [tokens]
    lengths: np.ndarray  # [sentences]

    @classmethod
    def index(cls, sentences: Sequence[Sequence[str]]) -> "Text":
        if not all(map(is_listing, sentences)):
            raise InputError(
                "each sentence must be a list of words, not one string, bytes or a dict"
            )
        counts = word_counts(sentences)
        if not counts:
            raise InputError("there are no words to train vectors on")
        ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common())}
        id_of = {word: ranks[normalise(word)] for word in set().union(*sentences)}
        ids = np.fromiter((id_of[word] for sentence in sentences for word in sentence), np.int32)
        return cls(list(ranks), ids, np.array([len(s) for s in sentences if len(s)]))

    @cached_property
    def counts(self) -> np.ndarray:
        """[types] occurrences."""
        return np.bincount(self.ids)

    @cached_property
    def starts(self) -> np.ndarray:
        """[sentences] the position of each first token."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def pooled(self) -> np.ndarray:
        """[types] ids under which all numbers count as one word."""
        return self.groups(fold_number(word) for word in self.words)

    def groups(self, keys: Iterable[str]) -> np.ndarray:
        """[types] one id for the types with the same key, numbered from the commonest group."""
        seen: dict[str, int] = {}
        group = np.array([seen.setdefault(key, len(seen)) for key in keys])
        order = np.argsort(-np.bincount(group, self.counts), kind="stable")
        return np.argsort(order)[group]

    def true_case(self) -> np.ndarray:
        """[types] the id of the lower-case form for a word like "The", and otherwise its own.

        Inside sentences, the two forms show how often the capital belongs to the word. A type
        is lowered if, at that rate, most of its tokens owe their capital to coming first.
        """
        own = np.arange(len(self.words))
        id_of = {word: i for i, word in enumerate(self.words)}
        lower = np.array([id_of.get(word.lower(), i) for i, word in enumerate(self.words)])

        # A word after an opening quotation mark or bracket is still the first.
        is_word = ~np.array([is_mark(word) for word in self.words])[self.ids]
        words_before = np.cumsum(is_word) - is_word
        is_first = words_before == np.repeat(words_before[self.starts], self.lengths)
        first = np.bincount(self.ids[is_first], minlength=len(own))
        inside = self.counts - first

        lower_share = inside[lower] / np.maximum(inside[lower] + inside, 1)
        return np.where(lower_share * first > self.counts / 2, lower, own)
