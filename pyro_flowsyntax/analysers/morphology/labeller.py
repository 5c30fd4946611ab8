"""What the labellers of words share: their input, and the features by which they know a word."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import ClassVar, Self

import torch
from torch import Tensor

from ...corpus import Sentence
from ...corpus.edit_rules import letters_of
from ...state import State
from ...training.data import Dataset

Labels = Sequence[str | None]  # one for each token

_LONGEST_SUFFIX, _LONGEST_PREFIX = 6, 3
# All weights share one prior, so a feature with a smaller scale is regularised more.
_VECTOR_SCALE, _NEIGHBOUR_SCALE = 0.25, 0.09


@dataclass(frozen=True)
class TaggedText:
    """What a labeller of words reads: N tokens in whole sentences."""

    sentences: Sequence[Sentence]
    tags: Labels  # the model's, under the names that they had in training
    observations: Dataset  # each token's word vector, or its id
    vocabulary: Container[str]  # the words of the training text

    @cached_property
    def words(self) -> list[str]:
        return list(chain.from_iterable(self.sentences))

    def features_in_context(self) -> list[tuple[str, ...]]:
        """Return the names of each token's binary features, with those of its neighbours' tags."""
        features = []
        for sentence, tags in self.by_sentence(self.tags):
            for word, before, tag, after in zip(
                sentence, ["", *tags], tags, [*tags[1:], ""], strict=False
            ):
                context = f"after {before} {tag}", f"before {after} {tag}"
                features.append((*word_features(word, tag), *context))
        return features

    def vectors_in_context(self) -> Tensor:
        """Return [N, 3D], the vectors of each token and of its two neighbours. D may be 0."""
        values, rows = self.observations.values, self.observations.rows
        if not values.is_floating_point():
            return torch.zeros(len(rows), 0, dtype=torch.float32)
        vectors, sentence = values[rows].nan_to_num().float(), self.observations.sentence_of_word
        blocks = [_VECTOR_SCALE * vectors]
        for step in -1, 1:
            neighbours = torch.arange(len(rows)) + step
            inside = neighbours.clamp(0, len(rows) - 1)
            exists = (inside == neighbours) & (sentence[inside] == sentence)
            blocks.append(_NEIGHBOUR_SCALE * vectors[inside] * exists[:, None])
        return torch.cat(blocks, 1)

    def by_sentence(self, labels: Labels) -> Iterator[tuple[Sentence, Labels]]:
        """Yield each sentence with its part of the N labels."""
        remaining = iter(labels)
        for sentence in self.sentences:
            yield sentence, list(islice(remaining, len(sentence)))


class WordLabeller:
    """Predicts one column of CoNLL-U from the words and their tags."""

    kind: ClassVar[str]  # its name in a model file

    def predict(self, text: TaggedText) -> Labels:
        """Return each token's label."""
        raise NotImplementedError

    def completed(self, given: Sentence, predicted: Labels) -> Labels:
        """Return the labels that a sentence already has, with the predicted ones in their gaps."""
        raise NotImplementedError

    def write(self, sentence: Sentence, labels: Labels) -> Sentence:
        """Return the sentence with these labels in the column."""
        raise NotImplementedError

    def to_state(self) -> State:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError


@lru_cache(maxsize=1 << 15)
def word_features(word: str, tag: str | None) -> tuple[str, ...]:
    """Return the names of a word's binary features. Saved models know their weights by these.

    >>> [name for name in word_features("Is", "AUX") if name.startswith("AUX")]
    ['AUX any', 'AUX word is', 'AUX capital', 'AUX -s', 'AUX -is', 'AUX i-', 'AUX is-']
    """
    letters = letters_of(word)
    features = ["any", f"word {letters}", _shape(word)]
    features += [f"-{letters[-n:]}" for n in range(1, min(_LONGEST_SUFFIX, len(letters)) + 1)]
    features += [f"{letters[:n]}-" for n in range(1, min(_LONGEST_PREFIX, len(letters)) + 1)]
    return (*features, *(f"{tag} {feature}" for feature in features))


def _shape(word: str) -> str:
    if any(map(str.isdigit, word)):
        return "digits"
    if len(word) > 1 and word.isupper():
        return "capitals"
    return "capital" if word[:1].isupper() else "plain"
