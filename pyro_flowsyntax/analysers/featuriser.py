"""From sentences to the tensors that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..corpus import Sentence
from ..corpus.stored import StoredCorpus, lengths_of, renumbered
from ..errors import InputError
from ..models.words import blank_value
from ..state import Arrays, Json, State, with_prefix, without_prefix
from ..training.data import Dataset
from ..vectors.casing import restore_case
from ..vectors.folding import normalise
from ..vectors.lexicon import Lexicon
from ..vectors.vocabulary import Vocabulary
from .inputs import Vectors, concatenate_vectors


@dataclass(frozen=True)
class Features:
    """What a featuriser makes of some sentences."""

    words: Dataset  # the model's observations x, and the tags that each word may have


@dataclass(frozen=True, eq=False, kw_only=True)
class Featuriser:
    """Turns each word into its vector, or into its id for a discrete model.

    Attributes:
        lexicon: The table of vectors or ids. It is None if the user gives a vector per token.
        used_dimensions: Boolean [D], which columns of per-token vectors the model reads. It is
            None if the model reads them all.
    """

    lexicon: Lexicon | Vocabulary | None
    used_dimensions: Tensor | None = None

    @property
    def word_lexicon(self) -> Lexicon | Vocabulary | None:
        """The lexicon, if it lists words."""
        return self.lexicon

    def with_case_restored(self, sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        """Return the sentences, with any text in capitals spelled as the lexicon spells it."""
        if self.word_lexicon is None:
            return sentences
        return restore_case(sentences, self.word_lexicon)

    def look_up(self, sentences: Sequence[Sentence], vectors: Vectors = None) -> Dataset:
        """Return the vector or the id of every word. An unknown word is blank."""
        lengths = torch.from_numpy(lengths_of(sentences))
        if vectors is not None:
            if self.lexicon is not None:
                raise InputError("this model looks its words up, so it takes no vectors")
            values = self._used_columns(concatenate_vectors(sentences, vectors))
            return Dataset(values, torch.arange(len(values)), lengths)
        if self.lexicon is None:
            raise InputError("this model was trained on per-token vectors, so words are not enough")
        types, type_of_token = word_types(sentences)
        values, is_known = map(torch.from_numpy, self.lexicon.lookup(types))
        values[~is_known] = blank_value(values)
        return Dataset(values, type_of_token, lengths)

    def is_modelled(self, sentences: Sequence[Sentence]) -> Tensor:
        """Return a boolean [N] that is true for each token that the model sees."""
        return torch.ones(int(lengths_of(sentences).sum()), dtype=torch.bool)

    def to_state(self) -> State:
        meta: Json = {}
        arrays: Arrays = {}
        if self.used_dimensions is not None:
            arrays["dimensions"] = self.used_dimensions.numpy()
        if self.lexicon is not None:
            lexicon_meta, lexicon_arrays = self.lexicon.to_state()
            kind = "vectors" if isinstance(self.lexicon, Lexicon) else "ids"
            meta["lexicon"] = {"kind": kind, "state": lexicon_meta}
            arrays |= with_prefix("lexicon/", lexicon_arrays)
        return meta, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        lexicon, used_dimensions = None, None
        if "lexicon" in meta:
            lexicon_type = Lexicon if meta["lexicon"]["kind"] == "vectors" else Vocabulary
            lexicon = lexicon_type.from_state(
                meta["lexicon"]["state"], without_prefix("lexicon/", arrays)
            )
        if "dimensions" in arrays:
            used_dimensions = torch.tensor(arrays["dimensions"])
        return cls(lexicon=lexicon, used_dimensions=used_dimensions)

    def _used_columns(self, vectors: Tensor) -> Tensor:
        if self.used_dimensions is None:
            return vectors
        expected, given = len(self.used_dimensions), vectors.size(1)
        if given != expected:
            raise InputError(f"the model takes vectors of shape [{expected}], not [{given}]")
        return vectors[:, self.used_dimensions]


def word_types(sentences: Sequence[Sentence]) -> tuple[list[str], Tensor]:
    """Return the distinct words in Unicode's composed form, and each token's index [N] in them."""
    types: dict[str, int] = {}
    if isinstance(sentences, StoredCorpus):
        indices = [types.setdefault(normalise(word), len(types)) for word in sentences.words]
        return list(types), torch.from_numpy(renumbered(sentences.ids, np.array(indices)))
    spellings = dict.fromkeys(chain.from_iterable(sentences))
    index_of = {word: types.setdefault(normalise(word), len(types)) for word in spellings}
    tokens = np.fromiter(map(index_of.__getitem__, chain.from_iterable(sentences)), np.int64)
    return list(types), torch.from_numpy(tokens)
