"""Words in, tags out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..models.markov import ChainPosterior
from ..models.structured import TagModel
from ..text.corpus import UD_TAGS, Sentence
from ..training.data import Batch, Dataset
from ..training.isolation import own_param_store
from .analyser import Analyser
from .analyses import Analyses
from .encoding import Known, as_sentences, check_lengths, in_pieces

LONGEST = 10_000
_WORDS_AT_ONCE = 8192


@dataclass(eq=False, repr=False)
class Tagger(Analyser):
    """Made by `train_tagger` or `load`. `model` is its Pyro model."""

    model: TagModel

    def tag(
        self,
        sentences: Iterable[Any],
        *,
        vectors: Sequence[Any] | None = None,
        known: Known | None = None,
        confidence: bool = False,
        explicit: bool = False,
        split: bool = False,
    ) -> Analyses:
        """Tags each sentence with its most probable sequence of states.

        Args:
            sentences: Lists of words, or one array of vectors for each.
            vectors: One array [T, D] per sentence, if the model was trained on such.
            known: For each word, a tag to clamp it to, or None.
            confidence: Write the posterior probability of each word's tag to MISC.
            explicit: Decode with Pyro's `infer_discrete`: the same tags, far more slowly.
            split: Work through a sentence of over 10,000 words in pieces, instead of refusing.
        """
        sentences, vectors = as_sentences(sentences, vectors)
        if not split:
            check_lengths(sentences, LONGEST, "tagging")
        if not any(sentences):
            return Analyses(sentences, show_heads=False)
        data = self._encode(sentences, vectors, known)
        states = self._states(data, explicit)
        sizes = data.lengths.tolist()
        certainty: list[Any] = [None] * len(sizes)
        if confidence:
            certainty = [part.tolist() for part in self._confidence(data, states).split(sizes)]
        tagged = map(self._named, sentences, states.split(sizes), certainty)
        return Analyses(tagged, show_heads=False)

    def encode(
        self, sentences: Iterable[Any], *, vectors: Any = None, known: Known | None = None
    ) -> Batch:
        """The sentences as `(x, lengths, allowed)`, the arguments of `model`."""
        return self._batch(self._encode(*as_sentences(sentences, vectors), known))

    def posterior(
        self, sentences: Iterable[Any], *, vectors: Any = None, known: Known | None = None
    ) -> ChainPosterior:
        """The distribution over the sentences' states, as one padded batch."""
        with own_param_store(), torch.no_grad():
            return self.model.posterior(*self.encode(sentences, vectors=vectors, known=known))

    def _states(self, data: Dataset, explicit: bool = False) -> Tensor:
        """Every word's state [N]."""

        def decode(batch: Batch) -> Tensor:
            if explicit:
                return self.model.explicit_mode(*batch)
            return self._finite(self.model.posterior(*batch)).mode

        data = in_pieces(data, LONGEST)
        return self._decode(data, data.groups(_WORDS_AT_ONCE), decode)

    def _confidence(self, data: Dataset, states: Tensor) -> Tensor:
        data = in_pieces(data, LONGEST)
        marginals = self._decode(
            data, data.groups(_WORDS_AT_ONCE), lambda b: self.model.posterior(*b).tag_marginals
        )
        same_name = torch.tensor([[a == b for a in self.names] for b in self.names])
        return (marginals * same_name[states]).sum(1).clamp(max=1)

    def _named(self, sentence: Sentence, states: Tensor, confidence: Any = None) -> Sentence:
        tags = [self.names[state] for state in states.tolist()]
        if UD_TAGS.issuperset(self.names):
            sentence = sentence.with_tags(tags, "upos")
        return sentence.with_tags(tags, confidence=confidence)
