"""Words in, dependency trees out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..models.bias import TreeBias, biased
from ..models.dmv import TreePosterior
from ..models.structured import TreeModel
from ..text.casing import lower_first_words
from ..text.corpus import Sentence
from ..text.corpus.punctuation import attach_punctuation, is_punctuation
from ..training.data import Batch, Dataset
from ..training.isolation import own_param_store
from .analyser import Analyser
from .analyses import Analyses
from .encoding import Known, as_sentences, check_lengths, clamp, describe, encode, in_pieces
from .tagger import Tagger

LONGEST = 400
_SPANS_AT_ONCE = 40_000


def file_tags(sentences: Sequence[Sentence], column: str) -> list[Sentence]:
    """Each sentence with its own tags in the place of its words."""
    for number, sentence in enumerate(sentences):
        if None in getattr(sentence, column):
            raise InputError(
                f"{describe(sentence, number)} lacks a tag in {column.upper()}, "
                "which a parser on the file's own tags needs"
            )
    return [Sentence(getattr(sentence, column)) for sentence in sentences]


def is_modelled(word: str, arrays: bool) -> bool:
    # Vectors that came without words have `_` for each.
    return not is_punctuation(word) or (arrays and word == "_")


def without_punctuation(
    data: Dataset, sentences: Sequence[Sentence], arrays: bool
) -> tuple[Dataset, Tensor]:
    """The words that the model sees, which may leave sentences empty, and which they are [N]."""
    words = chain.from_iterable(sentences)
    kept = torch.tensor([is_modelled(word, arrays) for word in words], dtype=torch.bool)
    owners = torch.arange(len(data)).repeat_interleave(data.lengths)
    lengths = owners[kept].bincount(minlength=len(data))
    return replace(data, rows=data.rows[kept], lengths=lengths), kept


def as_observed(states: Tensor, lengths: Tensor, count: int) -> Dataset:
    """Tags [N] as the words of a categorical emission."""
    return Dataset(torch.arange(count), states, lengths)


@dataclass(eq=False, repr=False)
class Parser(Analyser):
    """Made by `train_parser` or `load`. `model` is its Pyro model.

    `tagger` is the one that it started from, and gives punctuation its class. A parser on a
    file's own tags has none, and reads them from `column`. `bias` holds the fixed preferences
    among trees that it decodes with, beside the model.
    """

    model: TreeModel
    tagger: Tagger | None = field(default=None, kw_only=True)
    column: str | None = field(default=None, kw_only=True)
    reads_tags: bool = field(default=False, kw_only=True)  # its words are the tagger's states
    lower_case: frozenset[str] = field(default=frozenset(), kw_only=True)  # see `casing`
    bias: TreeBias | None = field(default=None, kw_only=True)

    def parse(
        self,
        sentences: Iterable[Any],
        *,
        vectors: Sequence[Any] | None = None,
        known: Known | None = None,
        minimum_risk: bool = True,
        split: bool = False,
    ) -> Analyses:
        """Gives each sentence its tags and one projective tree.

        Args:
            sentences: Lists of words, or one array of vectors for each.
            vectors: One array [T, D] per sentence, if the model was trained on such.
            known: For each word, a tag to clamp it to, or None.
            minimum_risk: Choose the tree with the most correct heads in expectation; otherwise
                the most probable one.
            split: Work through a sentence of over 400 words in pieces, instead of refusing.
                The later pieces' roots then depend on the first's.
        """
        sentences, vectors = as_sentences(sentences, vectors)
        if not split:
            check_lengths(sentences, LONGEST, "parsing")
        if not any(sentences):
            return Analyses(sentences)
        data, kept, states = self._prepare(sentences, vectors, known)
        pieces = in_pieces(data, LONGEST)

        def decode(batch: Batch) -> Tensor:
            posterior = self._finite(self._posterior(batch))
            return posterior.minimum_risk() if minimum_risk else posterior.mode

        heads = torch.zeros_like(data.rows)
        if len(pieces):
            trees = self._decode(pieces, pieces.groups(_SPANS_AT_ONCE, 2), decode)
            states[kept], heads = trees.unbind(1)
            heads = _join_pieces(heads, pieces, data)
        parsed = Analyses()
        parts = states.split([len(s) for s in sentences]), heads.split(data.lengths.tolist())
        for sentence, own_states, own_heads in zip(sentences, *parts, strict=True):
            if self.tagger:
                sentence = self.tagger._named(sentence, own_states)
            tree = own_heads.tolist()
            whole = tree if len(tree) == len(sentence) else attach_punctuation(sentence, tree)
            parsed.append(sentence.with_heads(whole))
        return parsed

    def encode(
        self, sentences: Iterable[Any], *, vectors: Any = None, known: Known | None = None
    ) -> Batch:
        """The sentences, without punctuation, as `(x, lengths, allowed)` for `model`."""
        return self._batch(self._prepare(*as_sentences(sentences, vectors), known)[0])

    def posterior(
        self, sentences: Iterable[Any], *, vectors: Any = None, known: Known | None = None
    ) -> TreePosterior:
        """The distribution over the trees of the sentences without punctuation, as one batch."""
        sentences, vectors = as_sentences(sentences, vectors)
        check_lengths(sentences, LONGEST, "parsing")
        with own_param_store(), torch.no_grad():
            return self._posterior(self.encode(sentences, vectors=vectors, known=known))

    def _posterior(self, batch: Batch) -> TreePosterior:
        return biased(self.model.distribution(*batch), self.bias).posterior(batch.x)

    def _prepare(
        self, sentences: Sequence[Sentence], vectors: Any, known: Known | None
    ) -> tuple[Dataset, Tensor, Tensor]:
        """The model's input, which words it keeps [N], and the tagger's states for all [N]."""
        if self.tagger is None:
            tags = encode(file_tags(sentences, self.column or "xpos"), self.lexicon)
            data = clamp(tags, known, self.names)
            states = data.values[data.rows]
        else:
            cased = lower_first_words(sentences, self.lower_case)
            data = self.tagger._encode(cased, vectors, known)
            states = self.tagger._states(data)
            if self.reads_tags:
                data = clamp(as_observed(states, data.lengths, len(self.names)), known, self.names)
        data, kept = without_punctuation(data, sentences, vectors is not None)
        return data.for_model(self.model), kept, states


def _join_pieces(heads: Tensor, pieces: Dataset, sentences: Dataset) -> Tensor:
    """Heads [N] counted within pieces, as heads within sentences, each left with one root."""
    owners = torch.arange(len(sentences)).repeat_interleave(sentences.lengths)
    starts = sentences.starts[owners]
    joined = heads + pieces.starts.repeat_interleave(pieces.lengths) - starts
    roots = (heads == 0).nonzero()[:, 0]
    first_root = roots[torch.searchsorted(roots, starts[roots])]
    joined[roots] = (first_root - starts[roots] + 1) * (first_root != roots)
    return joined
