"""Generating sentences: structures and vectors from the model, and words from the lexicon."""

import torch
from torch import Tensor

from ..corpus import Sentence
from ..errors import InputError
from ..models.structured import StructuredModel
from ..vectors.lexicon import Lexicon
from .analyses import Analyses
from .inputs import UNNAMED_WORD
from .output import write_heads, write_tags

_BLOCK = 256  # vectors that are compared with the whole lexicon at once


def sample_sentences(
    model: StructuredModel, words: Lexicon | list[str], names: list[str], n: int, length: int | None
) -> Analyses:
    """Return n sentences from the model, with the tags and any heads that generated them.

    Args:
        model: The model.
        words: Its word vectors, or else the word of each of its ids.
        names: The name of each state.
        n: The number of sentences.
        length: Their length or, for a model that chooses lengths, the greatest.
    """
    if n < 1 or (length is not None and length < 1):
        raise InputError("`n` and `length` must be at least 1")
    lengths = None if length is None else torch.tensor([length])
    x, z = model.distribution(lengths=lengths).expand([n]).sample_with_structure()
    x, z = x.cpu(), z.cpu().reshape(n, z.size(1), -1)  # A tree's z is [n, T, (tag, head)].
    is_word = z[..., 0] >= 0
    if isinstance(words, Lexicon):
        tokens = [words.words[row] for row in nearest_rows(x[is_word], words).tolist()]
    else:
        word_of = dict(enumerate(words))  # An emission may have more ids than there are words.
        tokens = [word_of.get(number, UNNAMED_WORD) for number in x[is_word].tolist()]

    sizes, remaining = is_word.sum(1).tolist(), iter(tokens)
    sentences = [Sentence([next(remaining) for _ in range(size)]) for size in sizes]
    sentences = write_tags(sentences, names, z[is_word][:, 0])
    columns = list(model.structure.columns)
    has_heads = "heads" in columns
    if has_heads:
        trees = [heads.tolist() for heads in z[is_word][:, columns.index("heads")].split(sizes)]
        sentences = write_heads(sentences, trees)
    return Analyses(sentences, show_heads=has_heads)


def nearest_rows(x: Tensor, lexicon: Lexicon) -> Tensor:
    """Return for each vector [N, D] the row [N] of the lexicon's nearest, by Euclidean distance."""
    vectors = torch.tensor(lexicon.vectors)
    return torch.cat([torch.cdist(block, vectors).argmin(1) for block in x.float().split(_BLOCK)])
