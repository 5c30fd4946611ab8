"""What a tagger and a parser share: a Pyro model, and the way from words to its tensors."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..models.structured import StructuredModel
from ..text.corpus import Sentence
from ..text.vectors.lexicon import Lexicon
from ..text.vectors.vocabulary import Vocabulary
from ..training.data import Batch, Dataset, home
from ..training.isolation import own_param_store
from .encoding import Known, clamp, encode

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


@dataclass(eq=False, repr=False)
class Analyser:
    model: StructuredModel
    lexicon: Lexicon | Vocabulary | None  # None after training on per-token vectors
    names: list[str]  # of each state: its number, or the tag that owns it
    history: dict[str, list[float]] = field(default_factory=dict)

    def __repr__(self) -> str:
        emission = type(self.model.emission).__name__
        return f"<{type(self).__name__}: {len(self.names)} states, {emission}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained file, atomically. `load` reads it."""
        from .storage import save

        save(self, path)

    def word_vectors(self, latent: bool = False) -> "KeyedVectors":
        """Each word's vector x as the model sees it or, if `latent`, e = f⁻¹(x)."""
        from gensim.models import KeyedVectors

        if not isinstance(self.lexicon, Lexicon):
            raise InputError("this model keeps no word vectors")
        vectors = np.asarray(self.lexicon.vectors, np.float32)
        if latent:
            with own_param_store(), torch.no_grad():
                x = torch.tensor(vectors).to(*home(self.model))
                vectors = self.model.latent(x).float().cpu().numpy()
        result = KeyedVectors(vectors.shape[1])
        result.add_vectors(self.lexicon.words, vectors)
        return result

    def _encode(self, sentences: Sequence[Sentence], vectors: Any, known: Known | None) -> Dataset:
        data = clamp(encode(sentences, self.lexicon, vectors), known, self.names)
        with own_param_store(), torch.no_grad():
            wanted = self.model.distribution().emission.event_shape
        if data.values.shape[1:] != wanted:
            given = list(data.values.shape[1:])
            raise InputError(f"the model takes vectors of shape {list(wanted)}, not {given}")
        return data.for_model(self.model)

    @staticmethod
    def _finite(posterior: Any) -> Any:
        """Decoding NaNs would give arbitrary answers, and no sign of it."""
        if any(table.isnan().any() for table in posterior._tables):
            raise InputError("the model gives these words a probability that is not a number")
        return posterior

    def _batch(self, data: Dataset) -> Batch:
        if not len(data) or not data.lengths.all():
            raise InputError("a batch needs sentences, each with a word for the model to see")
        return data.batch(torch.arange(len(data)), home(self.model)[0])

    def _decode(
        self, data: Dataset, groups: Iterable[Tensor], decode: Callable[[Batch], Tensor]
    ) -> Tensor:
        """[N, ...]: what `decode` gives for each word, as [B, T, ...], in the corpus's order."""
        places, results = [], []
        with own_param_store(), torch.no_grad():
            for group in groups:
                positions, valid = data.positions(group)
                places.append(positions[valid])
                results.append(decode(data.batch(group, home(self.model)[0])).cpu()[valid])
        return torch.cat(results)[torch.cat(places).argsort()]
