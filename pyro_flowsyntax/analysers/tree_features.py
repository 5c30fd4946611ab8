"""The tensors that a parser's model and its scorers read."""

from dataclasses import dataclass

from torch import Tensor

from ..training.data import Dataset
from ..transfer.tokens import Tokens
from .featuriser import Features
from .teacher import Reading, TagFeatures


@dataclass(frozen=True)
class TreeFeatures(Features):
    """Sentences without their punctuation, which may leave some of them empty."""

    tokens: Tokens  # each word's class from the tagger, its spelling, and the marks beside it
    reading: Reading | None  # by the tagger's teacher, if it has one

    def select(self, sentences: Tensor) -> "TreeFeatures":
        """Return the features of the sentences with these numbers."""
        reading = self.reading and self.reading.select(sentences)
        return TreeFeatures(self.words.select(sentences), self.tokens.select(sentences), reading)

    def in_pieces(self, limit: int) -> "TreeFeatures":
        """Return the same words, in non-empty sentences of at most `limit` words."""
        pieces = self.words.in_pieces(limit)
        reading = self.reading and self.reading.in_pieces(limit)
        return TreeFeatures(pieces, self.tokens._replace(lengths=pieces.lengths), reading)


@dataclass(frozen=True)
class ParserInput(TreeFeatures):
    """The features of whole sentences, with what is needed to put their punctuation back."""

    all_tokens: Dataset  # N tokens, punctuation included, as the tagger sees them
    is_word: Tensor  # [N], false for punctuation
    tagger_states: Tensor  # [N]
    taught: TagFeatures  # those N tokens, as the tagger that has a teacher sees them
