"""The log-likelihood of sentences under a model."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ..corpus import Sentence
from ..models.distribution import P
from ..models.structured import StructuredModel
from ..models.words import word_table
from ..state import Json
from ..training.data import Dataset
from ..training.densities import refuse_nan
from ..vectors.lexicon import Lexicon
from .featuriser import Featuriser, word_types

_MOST_RARE_WORDS = 1000


def log_likelihoods(
    model: StructuredModel, words: Dataset, pieces: Dataset, batches: Iterable[Tensor]
) -> Tensor:
    """Return log p(x) for each sentence, with its unknown words summed out.

    Args:
        model: The model.
        words: The sentences.
        pieces: The same words, in sentences that are short enough for the model.
        batches: The numbers of the pieces, in groups.
    """
    totals = torch.zeros(len(words), dtype=torch.float64)
    for batch in batches:
        posterior = without_nan(model.posterior(*pieces.batch(batch, model.device)))
        sentence_of_piece = words.sentence_of_word[pieces.starts[batch]]
        totals.index_add_(0, sentence_of_piece, posterior.log_evidence.cpu().double())
    return totals


def likelihood_report(
    model: StructuredModel,
    featuriser: Featuriser,
    sentences: Sequence[Sentence],
    words: Dataset,
    totals: Tensor,
) -> Json:
    """Return what `score` returns, given the sentences' `log_likelihoods`.

    An unknown word costs nothing when it is summed out, so it is charged as a rare word here.
    """
    is_unknown = ~words.observed[words.rows]
    if is_unknown.any():
        unknown_words = words.sentence_of_word[is_unknown].bincount(minlength=len(words))
        totals = totals + unknown_words * _log_probability_of_rare_word(model, featuriser)
    guessed = 0
    lexicon = featuriser.lexicon
    if isinstance(lexicon, Lexicon) and words.values.is_floating_point():
        types, type_of_token = word_types(sentences)
        is_unlisted = torch.tensor([word not in lexicon for word in types])[type_of_token]
        guessed = int((is_unlisted[featuriser.is_modelled(sentences)] & ~is_unknown).sum())
    total = float(totals.sum())
    each_sentence = zip(totals.tolist(), words.lengths.tolist(), strict=True)
    return {
        "log_likelihood": total,
        "per_sentence": total / len(words),
        "per_word": total / len(words.rows),
        "sentences": len(words),
        "words": len(words.rows),
        "guessed": guessed,
        "unknown": int(is_unknown.sum()),
        "each": [{"log_likelihood": value, "words": length} for value, length in each_sentence],
    }


def _log_probability_of_rare_word(model: StructuredModel, featuriser: Featuriser) -> float:
    """Return the mean log p(word) over the last tenth of the lexicon, with every tag as likely."""
    lexicon = featuriser.lexicon
    assert lexicon is not None
    count = min(len(lexicon.words) // 10 + 1, _MOST_RARE_WORDS)
    rare_words = Featuriser(lexicon=lexicon).look_up([Sentence(lexicon.words[-count:])])
    x = rare_words.for_model(model).values.to(model.device)
    log_probabilities = word_table(model.outline().emission, x)  # [words, K]
    return float(log_probabilities.logsumexp(1).mean()) - math.log(log_probabilities.size(1))


def without_nan(posterior: P) -> P:
    """Return the posterior, after checking that its scores are all numbers."""
    refuse_nan(posterior.has_nan)
    return posterior
