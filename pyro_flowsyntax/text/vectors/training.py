"""Training word vectors that reflect syntax rather than topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.word2vec import MAX_WORDS_IN_BATCH
from threadpoolctl import threadpool_limits

from ...errors import InputError
from .context import context_block
from .projection import principal_components, rotate, standardise, unit_rows
from .spelling import shape_block, suffix_block
from .text import Text, fold_number

KINDS = ("combined", "fasttext", "skipgram")


@dataclass(frozen=True)
class Recipe:
    """How the combined vectors are put together. A weight of 0 leaves its block out."""

    fasttext: float = 1.0
    near_context: float = 1.0  # the words on either side
    far_context: float = 0.5  # the words two places away
    suffixes: float = 0.25
    shape: float = 1.3
    true_case: bool = True  # "The" takes the vector of "the"
    unit_length: bool = True
    whitening: float = 0.15  # each axis is divided by this power of its variance


DEFAULT_RECIPE = Recipe()


def train_vectors(
    sentences: Iterable[Sequence[str]],
    *,
    kind: str = "combined",
    dimensions: int = 100,
    seed: int = 0,
) -> KeyedVectors:
    """Vectors for every word type of the sentences (in NFC), the commonest first.

    `skipgram` and `fasttext` are gensim's models with a window of one word. `combined` joins
    fastText with counts of neighbours and with spelling, and gives the best tags.
    """
    if kind not in KINDS:
        raise InputError(f"unknown kind of vectors {kind!r}: choose from {', '.join(KINDS)}")
    if dimensions < 1:
        raise InputError(f"`dimensions` must be at least 1, not {dimensions}")
    dimensions, seed = int(dimensions), int(seed)
    text = Text.index(list(sentences))
    _check_size(text, dimensions)
    if kind == "combined":
        # Few dimensions are better taken from a wide fastText block than trained directly.
        fasttext = gensim_block(text, "fasttext", max(dimensions, 100), seed)
        vectors = combine(text, fasttext, dimensions=dimensions, seed=seed)
    else:
        vectors = gensim_block(text, kind, dimensions, seed)
    table = KeyedVectors(dimensions)
    table.add_vectors(text.words, vectors)
    for word, count in zip(text.words, text.counts, strict=True):
        table.set_vecattr(word, "count", count)
    return table


def gensim_block(text: Text, kind: str, dimensions: int, seed: int) -> np.ndarray:
    """[types, dimensions] fastText or skip-gram vectors: the slow part of training."""
    forms = np.array([fold_number(word) for word in text.words], dtype=object)
    # gensim drops the end of a longer sentence, so cut there too.
    cuts = np.union1d(text.starts, np.arange(0, len(text.ids), MAX_WORDS_IN_BATCH))
    sentences = [piece.tolist() for piece in np.split(forms[text.ids], cuts[1:])]
    settings = {
        "sg": 1,
        "window": 1,
        "min_count": 1,
        "vector_size": dimensions,
        "seed": seed % 2**32,
        "workers": 1,  # several would race, and a seed would no longer fix the result
    }
    passes = min(5_000_000 // len(text.ids), 30)  # more passes over less text
    if kind == "fasttext":
        # Tags as good as from gensim's defaults, in a quarter of the time.
        quick = {"epochs": max(passes, 2), "max_n": 4, "negative": 3, "alpha": 0.05}
        model = FastText(sentences, bucket=min(200_000, 50 * len(forms)), **settings, **quick)
    else:
        model = Word2Vec(sentences, epochs=max(passes, 5), **settings)
    return model.wv[forms.tolist()]


def combine(
    text: Text,
    fasttext: np.ndarray,
    recipe: Recipe = DEFAULT_RECIPE,
    *,
    dimensions: int = 100,
    seed: int = 0,
) -> np.ndarray:
    """[types, dimensions] the combined vectors, given the [types, any] fastText block."""
    # The order of a threaded sum, and so its rounding, depends on the number of threads.
    with threadpool_limits(1):
        features = _features(text, fasttext, recipe)
        if recipe.true_case:
            features = features[text.true_case()]
        vectors = principal_components(features, text.counts, dimensions, recipe.whitening)
        if recipe.unit_length:
            vectors = unit_rows(vectors)
        # On the principal axes, a model's diagonal variance would complete the whitening,
        # and the weakest axes would count as much as the strongest.
        return rotate(vectors, seed % 2**32)


def _features(text: Text, fasttext: np.ndarray, recipe: Recipe) -> np.ndarray:
    """[types, features] the weighted blocks side by side."""
    if recipe.unit_length:
        # The length of a fastText vector mostly tells how common the word is.
        fasttext = unit_rows(standardise(fasttext))
    blocks = [
        (recipe.fasttext, lambda: standardise(fasttext)),
        (recipe.near_context, lambda: standardise(context_block(text, 1))),
        (recipe.far_context, lambda: standardise(context_block(text, 2))),
        (recipe.suffixes, lambda: suffix_block(text.words)),
        (recipe.shape, lambda: shape_block(text.words)),
    ]
    return np.hstack([weight * block() for weight, block in blocks if weight])


def _check_size(text: Text, dimensions: int) -> None:
    """n distinct vectors span n - 1 dimensions, and a model needs variance along every one."""
    distinct = len({fold_number(text.words[i]) for i in text.true_case()})
    if distinct > dimensions:
        return
    advice = f" or set `dimensions` to {distinct - 1} or less" if distinct > 1 else ""
    raise InputError(
        f"too few distinct words ({distinct}) for {dimensions}-dimensional vectors: "
        f"add more text{advice}"
    )
