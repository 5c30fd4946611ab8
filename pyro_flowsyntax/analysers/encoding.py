"""From sentences, or from one array of vectors for each, to the tensors that models see."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..models.words import blank_value, keep
from ..text.corpus import Sentence
from ..text.corpus.sentence import as_sentence
from ..text.vectors.folding import normalise
from ..text.vectors.lexicon import Lexicon
from ..text.vectors.vocabulary import Vocabulary
from ..training.data import Dataset

Known = Sequence[Sequence[int | str | None] | None]


def _is_vectors(item: Any) -> bool:
    return getattr(item, "ndim", 0) == 2


def as_sentences(corpus: Iterable[Any], vectors: Any = None) -> tuple[list[Sentence], Any]:
    """The sentences, and their vectors: a corpus of arrays gets `_` for each word."""
    if isinstance(corpus, str | bytes) or not isinstance(corpus, Iterable):
        raise InputError("expected sentences, each a list of words; `read_corpus` reads a file")
    items = list(corpus)
    if items and all(map(_is_vectors, items)):
        return [Sentence(["_"] * len(item)) for item in items], items
    return list(map(as_sentence, items)), None if vectors is None else list(vectors)


def describe(sentence: Sentence, number: int) -> str:
    return f"{sentence.location or f'sentence {number + 1}'} ({' '.join(sentence[:5])} ...)"


def check_lengths(sentences: Sequence[Sentence], limit: int, job: str) -> None:
    for number, sentence in enumerate(sentences):
        if len(sentence) > limit:
            raise InputError(
                f"{describe(sentence, number)} has {len(sentence):,} words, and the limit for "
                f"{job} is {limit:,}; --split (split=True) works through it in pieces"
            )


def _from_arrays(sentences: Sequence[Sentence], vectors: Sequence[Any]) -> torch.Tensor:
    if len(vectors) != len(sentences):
        raise InputError(f"got {len(vectors)} arrays of vectors for {len(sentences)} sentences")
    arrays = [
        array.detach().cpu() if torch.is_tensor(array) else torch.from_numpy(np.array(array))
        for array in vectors
    ]
    for number, (sentence, array) in enumerate(zip(sentences, arrays, strict=True)):
        wanted = [len(sentence), *arrays[0].shape[-1:]]
        if list(array.shape) != wanted:
            raise InputError(
                f"the vectors of sentence {number + 1} have shape {list(array.shape)}, not {wanted}"
            )
        if not array.isfinite().all():
            raise InputError(f"the vectors of sentence {number + 1} hold a NaN or an infinity")
    values = torch.cat(arrays)
    return values if values.is_floating_point() else values.float()


def encode(
    sentences: Sequence[Sentence], lexicon: Lexicon | Vocabulary | None, vectors: Any = None
) -> Dataset:
    lengths = torch.tensor([len(sentence) for sentence in sentences], dtype=torch.long)
    if vectors is not None:
        if lexicon is not None:
            raise InputError("this model looks its words up, so it takes no vectors")
        values = _from_arrays(sentences, vectors)
        return Dataset(values, torch.arange(len(values)), lengths)
    if lexicon is None:
        raise InputError("this model was trained on per-token vectors, so it needs `vectors`")
    types: dict[str, int] = {}
    words = chain.from_iterable(sentences)
    row_of = {w: types.setdefault(normalise(w), len(types)) for w in dict.fromkeys(words)}
    rows = np.fromiter(map(row_of.__getitem__, chain.from_iterable(sentences)), np.int64)
    values, found = map(torch.from_numpy, lexicon.lookup(list(types)))
    return Dataset(keep(values, found, blank_value(values)), torch.from_numpy(rows), lengths)


def clamp(data: Dataset, known: Known | None, names: Sequence[str]) -> Dataset:
    """Allows each word only its known state number, or the states of its known name."""
    if known is None:
        return data
    known = [row.tolist() if isinstance(row, np.ndarray | torch.Tensor) else row for row in known]
    if any(not isinstance(row, Sequence | None) for row in known):
        raise InputError("`known` takes a row for each sentence, with a tag or None for each word")
    if len(known) != len(data):
        raise InputError(f"got known tags for {len(known)} sentences, not {len(data)}")
    tags: list[int | str | None] = []
    for number, (row, length) in enumerate(zip(known, data.lengths.tolist(), strict=True), 1):
        if row is not None and set(row[length:]) == {-1}:  # the padding of a posterior's tags
            row = row[:length]
        if row is not None and len(row) != length:
            raise InputError(f"sentence {number} has {length} words but {len(row)} known tags")
        tags += [None] * length if row is None else row
    kinds = {tag: number for number, tag in enumerate(dict.fromkeys(tags))}
    masks = torch.ones(len(kinds), len(names), dtype=torch.bool)
    for tag, number in kinds.items():
        if isinstance(tag, Integral) and 0 <= int(tag) < len(names):
            masks[number] = torch.arange(len(names)) == int(tag)
        elif tag in names:
            masks[number] = torch.tensor([name == tag for name in names])
        elif tag is not None:
            raise InputError(
                f"the model has no tag {tag!r}; it has {' '.join(dict.fromkeys(names))}"
            )
    pairs = data.rows * len(kinds) + torch.tensor([kinds[tag] for tag in tags], dtype=torch.long)
    pairs, rows = pairs.unique(return_inverse=True)
    return Dataset(data.values[pairs // len(kinds)], rows, data.lengths, masks[pairs % len(kinds)])


def in_pieces(data: Dataset, limit: int) -> Dataset:
    """The same words, with empty sentences dropped and longer ones than `limit` cut evenly."""
    pieces = []
    for length in data.lengths.tolist():
        count = -(-length // limit)
        pieces += [(length + piece) // count for piece in range(count)]
    return replace(data, lengths=torch.tensor(pieces, dtype=torch.long))
