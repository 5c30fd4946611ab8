"""Whether XLM-R knows a language, by a cloze test on the text itself.

Some words are hidden, and the encoder guesses the first piece of each. In a language that it
knows, it guesses better than one who has only counted the text's words. In others it does worse.
"""

import math
from collections.abc import Sequence

import numpy as np

from .text import Text
from .transformer import MaskedInput, Pieces, Transformer

# The suite's languages that XLM-R was trained on score over 1, and Wolof about -2.
KNOWN_LANGUAGE = -1.0

_SAMPLE_WORDS = 1500  # on average
_MAX_SAMPLE_WORDS = 3000  # however long the sampled sentences are
_WINDOW_WORDS = 30  # A longer sentence is read in parts.
_HIDDEN_ONE_IN = 5


def cloze_advantage(text: Text, encoder: Transformer) -> float:
    """Return log p(first piece | context) - log p(first piece), averaged over hidden words.

    The second probability is the piece's relative frequency at the start of the text's words.
    The result is -inf if the encoder cannot read most of the words.
    """
    pieces = encoder.pieces(text.words)
    # Punctuation and numbers are alike in many languages, so they are no evidence.
    has_letters = np.array([any(map(str.isalpha, word)) for word in text.words])
    is_evidence = has_letters & encoder.can_read(pieces)  # [types]
    if 2 * text.counts[is_evidence].sum() <= text.counts[has_letters].sum():
        return -math.inf
    first_pieces = np.array([encoder.first_piece(word) for word in pieces])  # [types]
    counts = np.bincount(first_pieces, weights=text.counts * is_evidence)

    is_hidden = is_evidence[text.ids] & (np.arange(len(text.ids)) % _HIDDEN_ONE_IN == 0)  # [tokens]
    windows = [window for window in _sample_windows(text) if is_hidden[window].any()]
    if not windows:
        return -math.inf

    masked = []
    for window in windows:
        words = [pieces[word] for word in text.ids[window]]
        masked.append(_with_gaps(words, is_hidden[window].tolist(), encoder))
    tokens = np.concatenate(windows)
    answers = first_pieces[text.ids[tokens[is_hidden[tokens]]]]  # [hidden words]
    in_context = encoder.log_probabilities_in_gaps(masked, answers)
    by_frequency = np.log(counts[answers] / counts.sum())
    return float(np.mean(in_context - by_frequency))


def _sample_windows(text: Text) -> list[np.ndarray]:
    """Return the token positions of evenly spaced sentences, with each long one in parts."""
    stride = 1 + len(text.ids) // _SAMPLE_WORDS
    windows: list[np.ndarray] = []
    words_left = _MAX_SAMPLE_WORDS
    for start, length in zip(text.starts[::stride], text.lengths[::stride], strict=True):
        positions = np.arange(start, start + min(length, words_left))
        windows += np.array_split(positions, math.ceil(len(positions) / _WINDOW_WORDS))
        words_left -= len(positions)
        if words_left == 0:
            break
    return windows


def _with_gaps(
    words: Sequence[Pieces], is_hidden: Sequence[bool], encoder: Transformer
) -> MaskedInput:
    """Return the encoder's input with the hidden words masked, and where each of them begins."""
    ids, gaps = list(encoder.prefix), []
    for pieces, hidden in zip(words, is_hidden, strict=True):
        if hidden:
            spaces = pieces.index(encoder.first_piece(pieces))
            gaps.append(len(ids) + spaces)
            pieces = pieces[:spaces] + [encoder.tokeniser.mask_token_id] * (len(pieces) - spaces)
        ids += pieces
    return MaskedInput(ids + encoder.suffix, gaps)
