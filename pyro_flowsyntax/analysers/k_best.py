"""The k most probable analyses of each sentence of a corpus."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ..corpus.sentence import ranked
from ..errors import InputError
from ..models.posterior import Posterior
from ..training.data import Dataset
from .analyses import Analyses
from .likelihood import without_nan

MOST_ANALYSES = 1000


def check_number_of_analyses(k: int) -> None:
    if not 1 <= k <= MOST_ANALYSES:
        raise InputError(f"a sentence can have 1 to {MOST_ANALYSES:,} analyses, not {k}")


def best_structures(
    words: Dataset,
    posteriors: Iterable[tuple[Tensor, Posterior]],
    k: int,
    names: Sequence[str],
    word_shape: tuple[int, ...],
) -> tuple[Tensor, Tensor]:
    """Find the k most probable structures of every sentence.

    Args:
        words: S sentences of N words in all.
        posteriors: For each batch, the numbers of its sentences and their posterior.
        k: How many structures to find.
        names: The name of each state. Structures that read the same count once.
        word_shape: The shape of each word's part of a structure.

    Returns:
        The structures [k, N, ...] and their log-probabilities [k, S]. Where a sentence has fewer
        than k, its best structure is repeated with a log-probability of -inf.
    """
    z = torch.full((k, len(words.rows), *word_shape), -1)
    log_probabilities = torch.full((k, len(words)), -math.inf, dtype=torch.float64)
    log_probabilities[0] = 0  # A sentence with no words to model has one analysis.
    for batch, posterior in posteriors:
        if posterior.structure.word_shape != word_shape:
            raise InputError(
                "this model's analyses hold more than tags; use `posterior(...).top_k`"
            )
        best, best_log_probabilities = without_nan(posterior).top_k(k, names)
        positions, is_real = words.positions(batch)
        z[:, positions[is_real]] = best.cpu()[:, is_real]
        log_probabilities[:, batch] = best_log_probabilities.cpu().double()
    return z.where(z >= 0, z[0]), log_probabilities


def group_by_sentence(by_rank: Sequence[Analyses], log_probabilities: Tensor) -> list[Analyses]:
    """Turn k analyses of a corpus, with log-probabilities [k, S], into a list for each sentence."""
    result = []
    for number, scores in enumerate(log_probabilities.T.tolist()):
        analyses = [
            ranked(by_rank[index][number], index + 1, score)
            for index, score in enumerate(scores)
            if score > -math.inf
        ]
        result.append(by_rank[0].with_sentences(analyses))
    return result
