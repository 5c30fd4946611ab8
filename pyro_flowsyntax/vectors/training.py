"""Training word vectors that reflect syntax rather than topic.

The combined vectors are the principal components of several blocks side by side. A block is a
matrix with one row for each word type, and describes the words in one way.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from gensim.models import KeyedVectors
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..parallel.sharing import beside, using
from .context import context_block, neighbour_block
from .folding import commonest_first
from .predictive import gensim_block
from .pretrained import agreement, fill_gaps, pretrained_block, pretrained_vectors, weight_share
from .projection import principal_components, ridge_fit, rotate, standardise, unit_rows
from .sources import check_pretrained
from .spelling import part_flags, shape_block
from .text import Text, fold_number

KINDS = ("combined", "fasttext", "skipgram")

_HALF_WEIGHT_COUNT = 3  # the occurrences at which a word's observed contexts get half their weight
_SPELLING_PENALTY = 40.0  # about how many words must share a spelling feature for it to count half
_SPARSE_TEXT_SHARE = 0.04  # of tokens whose word occurs once, from which a text counts as sparse
_DRAFT_DIMENSIONS = 50
_MIN_FASTTEXT_DIMENSIONS = 100  # Fewer are better reduced from so many than trained directly.


@dataclass(frozen=True)
class Recipe:
    """How the combined vectors are put together. A weight of 0 leaves its block out.

    Attributes:
        fasttext: The weight of the fastText vectors.
        near_context: The weight of the words on either side.
        far_context: The weight of the words two places away.
        spelling: The weight of the contexts that a word's spelling predicts.
        shape: The weight of the flags for a capital, a digit, a hyphen and a mark.
        pretrained: The weight of pre-trained vectors that agree well with the text.
        true_case: Whether a word like "The" takes the vector of "the".
        unit_length: Whether the vectors are scaled to length 1.
        whitening: Each principal component is divided by its variance to this power.
    """

    fasttext: float = 1.0
    near_context: float = 1.0
    far_context: float = 0.5
    spelling: float = 1.0
    shape: float = 1.3
    pretrained: float = 4.0
    true_case: bool = True
    unit_length: bool = True
    whitening: float = 0.15


DEFAULT_RECIPE = Recipe()


def train_vectors(
    sentences: Iterable[Sequence[str]] | Text,
    *,
    kind: str = "combined",
    dimensions: int = 100,
    seed: int = 0,
    pretrained: str | os.PathLike[str] | None = None,
    trust_pickle: bool = False,
    progress: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
) -> KeyedVectors:
    """Train a vector for every word type of the sentences.

    Args:
        sentences: Lists of words. They are read once, and kept on disk if they are many.
        kind: "skipgram" and "fasttext" are gensim's models with a window of one word. "combined"
            joins fastText with counts of neighbours and with spelling, and gives the best tags.
        dimensions: The size of each vector. The text must have more distinct words than this.
        seed: Fixes the result, which is the same with any `threads` and `scheduler`.
        pretrained: More knowledge to join to the combined vectors: a file of vectors, or a Hugging
            Face encoder's folder or public name. Its weight is set by how well it agrees with the
            text, with a warning if that is low.
        trust_pickle: Whether that file, or the encoder's weights, may be a pickle. Loading one
            can run any code.
        progress: Whether to show an encoder's progress.
        threads: How many threads to use. The default is one for each core.
        scheduler: The address of a Dask scheduler, among whose workers the counting is shared.
        device: Where a `pretrained` encoder runs: "cpu" (the default), "cuda" or "cuda:N".

    Returns:
        gensim vectors with the words in NFC, the commonest first. Words that are equally common
        are in an order that says nothing about the text. Each word has its `count` attribute.

    Raises:
        InputError: If an option is not valid, or the text has too few distinct words.
    """
    if threads is not None and (threads < 1 or threads % 1):
        raise InputError(f"`threads` must be a whole number of at least 1, not {threads}")
    if kind not in KINDS:
        raise InputError(f"unknown kind of vectors {kind!r}: choose from {', '.join(KINDS)}")
    if dimensions < 1:
        raise InputError(f"`dimensions` must be at least 1, not {dimensions}")
    if pretrained is not None:
        if kind != "combined":
            raise InputError(f"`pretrained` joins the combined vectors, and these would be {kind}")
        check_pretrained(pretrained, trust_pickle)
    dimensions, seed = int(dimensions), int(seed)

    text = sentences if isinstance(sentences, Text) else Text.index(sentences)
    with using(threads, scheduler):
        _check_size(text, dimensions)
        if kind != "combined":
            return _as_table(text, gensim_block(text, kind, dimensions, seed))
        external = None
        if pretrained is not None:
            external = pretrained_vectors(
                text,
                pretrained,
                trust_pickle=trust_pickle,
                progress=progress,
                device=device or "cpu",
            )
        with threadpool_limits(1, "blas"):
            counting = beside(count_blocks, text, DEFAULT_RECIPE)
            fasttext = gensim_block(text, kind, max(dimensions, _MIN_FASTTEXT_DIMENSIONS), seed)
            counted = counting.result()
        vectors = combine(
            text, fasttext, counted=counted, pretrained=external, dimensions=dimensions, seed=seed
        )
        return _as_table(text, vectors)


def _check_size(text: Text, dimensions: int) -> None:
    """Refuse a text whose vectors could not vary along every dimension, as a model needs."""
    distinct = len({fold_number(text.words[word_id]) for word_id in text.true_case})
    max_dimensions = distinct - 1  # n points span n - 1 dimensions.
    if dimensions <= max_dimensions:
        return
    advice = "add more text"
    if max_dimensions > 0:
        advice += f" or set `dimensions` to {max_dimensions} or less"
    raise InputError(
        f"too few distinct words ({distinct}) for {dimensions}-dimensional vectors: {advice}"
    )


def _as_table(text: Text, vectors: np.ndarray) -> KeyedVectors:
    """Return the [types, dimensions] vectors as a table that hides the order of the text."""
    words = text.words[:-1] if text.has_rare_type else text.words
    row_of = {word: row for row, word in enumerate(words)}
    listed = commonest_first(dict(zip(words, text.counts.tolist(), strict=False)))
    rows = [row_of[word] for word in listed]
    table = KeyedVectors(vectors.shape[1])
    table.add_vectors(listed, vectors[rows])
    table.expandos["count"] = text.counts[rows]
    return table


@dataclass
class CountedBlocks:
    """The parts of the combined vectors that can be counted while fastText trains.

    Attributes:
        spelling_flags: [types, features] each word's spelling features.
        shape: [types, 4] the weighted flags of each word's shape.
        observed_contexts: [types, any] the weighted contexts in which each word occurs.
        predicted_contexts: [types, any] the weighted contexts that its spelling predicts.
    """

    spelling_flags: sparse.csr_array
    shape: np.ndarray
    observed_contexts: np.ndarray
    predicted_contexts: np.ndarray


def count_blocks(text: Text, recipe: Recipe) -> CountedBlocks:
    """Compute the blocks that need no fastText, weighted as the recipe says."""
    # These come first, since they leave the interpreter free while gensim lists its words.
    observed = _join_distances(partial(context_block, text), recipe)
    flags = part_flags([fold_number(word) for word in text.words])
    predicted = _predict_from_spelling(flags, observed, recipe)
    observed *= _reliability(text)
    return CountedBlocks(flags, recipe.shape * shape_block(text.words), observed, predicted)


def combine(
    text: Text,
    fasttext: np.ndarray,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    counted: CountedBlocks | None = None,
    pretrained: np.ndarray | None = None,
    dimensions: int = 100,
    seed: int = 0,
) -> np.ndarray:
    """Make the combined vectors, given the blocks that are slow to compute.

    Args:
        text: The text.
        fasttext: [types, any] from `gensim_block`.
        recipe: The weights of the blocks.
        counted: From `count_blocks`, if it has been run already. It cannot be used again.
        pretrained: [types, any] from `pretrained_vectors`, if there are any.
        dimensions: The size of each vector.
        seed: Fixes the final rotation.

    Returns:
        [types, dimensions] the vectors.
    """
    # The order of a threaded sum, and so its rounding, depends on the number of threads.
    with threadpool_limits(1, "blas"):
        if counted is None:
            counted = count_blocks(text, recipe)
        blocks = [_fasttext_block(fasttext, recipe), counted.shape, counted.observed_contexts]
        draft = _reduce(text, [*blocks, counted.predicted_contexts], recipe, _DRAFT_DIMENSIONS)
        del counted.predicted_contexts  # It is large, and the second pass makes a better one.

        # The second pass describes each word's neighbours by their draft vectors.
        neighbours = _join_distances(partial(neighbour_block, text, vectors=draft), recipe)
        predicted = _predict_from_spelling(counted.spelling_flags, neighbours, recipe)
        neighbours *= _reliability(text)
        # That blurs fine classes, which is a loss in a text so large that few neighbours are new.
        blocks += [_sparsity(text) * neighbours, predicted]

        if pretrained is not None:
            block = pretrained_block(text, pretrained)
            weight = recipe.pretrained * weight_share(agreement(text, block, neighbours))
            if weight:
                trained = _reduce(text, blocks, recipe, _DRAFT_DIMENSIONS)
                blocks.append(weight * fill_gaps(block, trained))

        vectors = _reduce(text, blocks, recipe, dimensions)
        # On the principal axes, a model's diagonal variance would complete the whitening,
        # and the weakest axes would count as much as the strongest.
        return rotate(vectors, seed % 2**32)


def _fasttext_block(vectors: np.ndarray, recipe: Recipe) -> np.ndarray:
    if recipe.unit_length:
        # The length of a fastText vector mostly tells how common the word is.
        vectors = unit_rows(standardise(vectors))
    return recipe.fasttext * standardise(vectors)


def _join_distances(block_at: Callable[[int], np.ndarray], recipe: Recipe) -> np.ndarray:
    """Return the weighted blocks for neighbours one and two places away, side by side."""
    near = recipe.near_context * standardise(block_at(1))
    far = recipe.far_context * standardise(block_at(2))
    return np.hstack([near, far])


def _predict_from_spelling(
    flags: sparse.csr_array, contexts: np.ndarray, recipe: Recipe
) -> np.ndarray:
    """Return the weighted block of the [types, any] contexts as spelling predicts them."""
    return recipe.spelling * standardise(ridge_fit(flags, contexts, _SPELLING_PENALTY))


def _reliability(text: Text) -> np.ndarray:
    """Return [types, 1] a weight for observed contexts, which leaves rare words to spelling."""
    pooled_counts = np.bincount(text.pooled, weights=text.counts).astype(np.float32)
    counts = pooled_counts[text.pooled, None]
    return counts / (counts + _HALF_WEIGHT_COUNT)


def _sparsity(text: Text) -> float:
    """Return 1 for a text with many words that occur once, and less the fewer it has."""
    singleton_share = np.count_nonzero(text.counts == 1) / len(text.ids)
    return min(float(singleton_share) / _SPARSE_TEXT_SHARE, 1.0)


def _reduce(text: Text, blocks: list[np.ndarray], recipe: Recipe, dimensions: int) -> np.ndarray:
    """Return [types, dimensions] the principal components of the blocks side by side."""
    rows = text.true_case if recipe.true_case else np.arange(len(text.words))
    weights = np.bincount(rows, weights=text.counts, minlength=len(rows))
    vectors = principal_components(blocks, weights, dimensions, recipe.whitening)[rows]
    return unit_rows(vectors) if recipe.unit_length else vectors
