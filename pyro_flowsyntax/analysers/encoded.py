"""A corpus in the form that a training loop of the user's own needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from ..corpus import Sentence
from ..corpus.tokenisation.settings import Tokenisation
from ..errors import InputError
from ..training.data import Batch, Dataset
from ..training.svi import noise_deviation
from ..vectors.vocabulary import Vocabulary
from .featuriser import Featuriser
from .tree_features import TreeFeatures


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EncodedCorpus:
    """Sentences as the tensors that a model reads. `encode` returns one.

    Its `len` is its number of sentences. It also holds the way from words to tensors, which
    `Tagger.from_model` and `Parser.from_model` need.
    """

    sentences: list[Sentence]
    featuriser: Featuriser
    cutting: Tokenisation
    words: Dataset  # of the training sentences
    # For trees: all the sentences with their tags, and those that are short enough to train on.
    text: TreeFeatures | None = None
    short: TreeFeatures | None = None

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<EncodedCorpus: {len(self):,} sentences, {len(self.words.rows):,} words>"

    @property
    def vocabulary(self) -> list[str] | None:
        """The words in the order of their ids, if it holds the ids of words. Otherwise None."""
        lexicon = self.featuriser.lexicon
        return lexicon.words if isinstance(lexicon, Vocabulary) and self.text is None else None

    def batches(
        self, size: int, *, noise: float = 0.0, device: str | torch.device = "cpu"
    ) -> Iterator[Batch]:
        """Yield every sentence once, in a new random order, as batches `(x, lengths, allowed)`.

        A text has only so many distinct vectors. A flow can learn to move each of them onto a
        tag's mean, whatever its context, and the tags then mean little. Noise prevents that:

            x = vector + noise × the data's standard deviation × ε,    ε ~ Normal(0, I)

        Args:
            size: The number of sentences in a batch.
            noise: The size of the noise. The trainers use 0.7 for word vectors. It is drawn once
                for each distinct word of a batch. Ids get none.
            device: Where to put the batches.
        """
        if size < 1 or not noise >= 0:  # which also refuses NaN
            raise InputError("`size` must be at least 1, and `noise` must not be negative")
        deviation = noise_deviation(self.words, noise)
        groups = torch.randperm(len(self)).split(size)
        return (self.words.batch(group, torch.device(device), deviation) for group in groups)
