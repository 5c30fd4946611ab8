"""Pre-trained vectors as one more block of the combined vectors, and the weight they deserve."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..parallel.sharing import serial_torch
from .files import read_vectors
from .folding import find_row
from .projection import principal_components, standardise, unit_rows
from .sources import check_pretrained
from .spelling import is_mark
from .text import NUMBER, Text, fold_number

if TYPE_CHECKING:
    from .hardware import Device

MAX_WORDS = 150_000  # the most tokens that an encoder reads
_MAX_SEARCHED_TOKENS = 5_000_000  # among which those are chosen
_BLOCK_SIZE = 150
_COMPARED_WORDS = 150  # the commonest, whose contexts even a small text shows well
_POOR_AGREEMENT = 0.3  # at which the block is left out
_GOOD_AGREEMENT = 0.48  # at which it gets its full weight


def pretrained_vectors(
    text: Text,
    source: str | os.PathLike[str],
    *,
    trust_pickle: bool = False,
    progress: bool = True,
    max_words: int = MAX_WORDS,
    device: "Device" = "cpu",
) -> np.ndarray:
    """Get a pre-trained vector for each word type. This is slow, and depends on no seed.

    Args:
        text: The text whose words are wanted.
        source: A file of vectors, or an encoder's folder or name on the Hugging Face hub.
        trust_pickle: Whether the file, or the encoder's weights, may be a pickle.
        progress: Whether to show an encoder's progress.
        max_words: About how many tokens an encoder reads at most.
        device: Where an encoder runs.

    Returns:
        [types, width] the file's vectors, or the mean of the encoder's vectors over each word's
        occurrences. A word without a vector has zeros.
    """
    check_pretrained(source, trust_pickle)
    if Path(source).is_file():
        return _from_file(text, source, trust_pickle)
    from .transformer import Transformer, encode_tokens  # imports torch

    encoder = Transformer(source, progress, trust_pickle, device=device)
    sums = np.zeros((len(text.words), encoder.width), np.float32)
    counts = np.zeros((len(text.words), 1), np.float32)
    text = text.head(_MAX_SEARCHED_TOKENS)
    sentences = choose_sentences(text, max_words)
    with serial_torch():
        for positions, vectors in encode_tokens(text, encoder, sentences, progress):
            np.add.at(sums, text.ids[positions], vectors[:, -1])
            np.add.at(counts, text.ids[positions], 1)
    return sums / np.maximum(counts, 1)


def _from_file(text: Text, path: str | os.PathLike[str], trust_pickle: bool) -> np.ndarray:
    table = read_vectors(path, text.words, trust_pickle=trust_pickle)
    rows = np.array([find_row(word, table.key_to_index) for word in text.words])
    vectors = table.vectors[rows]
    vectors[rows < 0] = 0
    return vectors


def choose_sentences(text: Text, max_words: int) -> np.ndarray:
    """Choose the sentences that cover the most word types within a budget of tokens.

    Sentences with some word's first occurrence are taken first, then those with a second one, and
    so on. Earlier sentences win ties, so a corpus is covered before the extra text that follows it.

    Args:
        text: The text.
        max_words: The number of tokens after which no more sentences are taken.

    Returns:
        The numbers of the chosen sentences, in order.
    """
    tokens_by_type = np.argsort(text.ids, kind="stable")
    type_starts = np.repeat(np.cumsum(text.counts) - text.counts, text.counts)
    earlier_occurrences = np.empty_like(tokens_by_type)  # [tokens] of the same word
    earlier_occurrences[tokens_by_type] = np.arange(len(tokens_by_type)) - type_starts

    fewest_in_sentence = np.minimum.reduceat(earlier_occurrences, text.starts)
    best_first = np.argsort(fewest_in_sentence, kind="stable")
    lengths = text.lengths[best_first]
    tokens_before = np.cumsum(lengths) - lengths
    return np.sort(best_first[tokens_before < max_words])


def pretrained_block(text: Text, vectors: np.ndarray) -> np.ndarray:
    """Reduce pre-trained vectors to their principal components.

    Args:
        text: The text, whose commoner words count for more.
        vectors: [types, width] from `pretrained_vectors`.

    Returns:
        [types, at most 150] the components of the vectors at unit length. Rows of zeros stay so.
    """
    has_vector = vectors.any(axis=1)
    block = np.zeros((len(vectors), min(vectors.shape[1], _BLOCK_SIZE)), np.float32)
    if has_vector.any():
        rows = unit_rows(standardise(vectors[has_vector]))
        weights = np.sqrt(text.counts[has_vector])
        block[has_vector] = principal_components(rows, weights, _BLOCK_SIZE)
    return block


def agreement(text: Text, vectors: np.ndarray, contexts: np.ndarray) -> float:
    """Measure whether common words with similar pre-trained vectors have similar contexts.

    An encoder that does not know the language sorts words by their spelling instead. A regression
    would miss that, since any encoder keeps a trace of the neighbours that it saw.

    Args:
        text: The text.
        vectors: [types, any] the pre-trained vectors, with zeros for a word without one.
        contexts: [types, any] the words' contexts in the text.

    Returns:
        The correlation of the two cosine similarities over all pairs of common words, or 0 if too
        few of those words have a vector.
    """
    # Marks, numbers and capitals are told apart in any language, and so prove nothing.
    is_plain = np.array([not is_mark(word) and fold_number(word) != NUMBER for word in text.words])
    has_true_case = text.true_case == np.arange(len(text.words))
    common = np.flatnonzero(is_plain & has_true_case)[:_COMPARED_WORDS]
    compared = common[vectors[common].any(axis=1)]
    if len(compared) < max(len(common) / 2, 3):  # A few words may agree by chance.
        return 0.0
    context_similarities = _pairwise_cosines(contexts[compared])
    vector_similarities = _pairwise_cosines(vectors[compared])
    both_vary = context_similarities.std() * vector_similarities.std() > 1e-9
    if not both_vary:
        return 0.0
    return float(np.corrcoef(context_similarities, vector_similarities)[0, 1])


def _pairwise_cosines(rows: np.ndarray) -> np.ndarray:
    """Return [pairs] the cosine between each two of the rows, after centring."""
    centred = unit_rows(rows - rows.mean(axis=0))
    return (centred @ centred.T)[np.triu_indices(len(rows), 1)]


def weight_share(correlation: float) -> float:
    """Return the share of its full weight that the block gets, and warn if that is under half.

    Args:
        correlation: The result of `agreement`.
    """
    share = (correlation - _POOR_AGREEMENT) / (_GOOD_AGREEMENT - _POOR_AGREEMENT)
    share = float(np.clip(share, 0, 1))
    if share < 0.5:
        outcome = f"get {share:.0%} of their usual weight" if share else "are left out"
        warnings.warn(
            f"the pre-trained vectors {outcome}: they agree little with how this text uses its "
            f"words ({correlation:.2f}, where {_GOOD_AGREEMENT} is good); "
            "do they cover this language?",
            stacklevel=2,
        )
    return share


def fill_gaps(block: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Predict the missing pre-trained vectors by ridge regression.

    Otherwise the words that lack one would form a class by themselves.

    Args:
        block: [types, width] from `pretrained_block`, with zeros for a word without a vector.
        trained: [types, any] vectors trained on the text, from which to predict.

    Returns:
        [types, width] a copy of the block with its rows of zeros filled in.
    """
    has_vector = block.any(axis=1)
    intercept = np.ones_like(trained[:, :1])
    design = np.hstack([trained, intercept])
    penalty = np.eye(design.shape[1], dtype=np.float32)
    gram = design[has_vector].T @ design[has_vector] + penalty
    weights = np.linalg.solve(gram, design[has_vector].T @ block[has_vector])
    filled = block.copy()
    filled[~has_vector] = design[~has_vector] @ weights
    return filled
