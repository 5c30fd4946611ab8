"""EM for a tag chain (the Baum-Welch algorithm), on a whole corpus at once.

The E-step computes each distinct word's densities once, and then runs forward-backward over
shards of the corpus, on threads or on a cluster. The M-step is left to the prior and the emission.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..errors import TrainingError
from ..models.structured import TagModel
from ..parallel.shards import Shard, shards
from ..parallel.sharing import on_machines
from ..structs.compiled import EXACT
from .data import Dataset
from .densities import densities
from .statistics import Statistics

# EM skips a tag under which a word is this many nats less likely than under its best tag.
# The probabilities that remain fit in float32.
BEAM = 10.0
_VECTOR_WIDTH = 8  # The tags are padded to a multiple of this, to suit vector instructions.
_SHARD_WORDS = 8192, 500_000  # the least and the most words in a shard


class ShardCounts(NamedTuple):
    """The expected counts of a shard that has U distinct words."""

    log_partition: float
    distinct_words: np.ndarray  # [U], rows of the emission table
    initial: np.ndarray  # [K]
    transition: np.ndarray  # [K from, K to]
    emission: np.ndarray  # [U, K]


def run_em(model: TagModel, data: Dataset, iterations: int) -> list[float]:
    """Train the model in place, and return the log-likelihood per word before each iteration."""
    history = []
    for _ in range(iterations):
        counts = e_step(model, data, BEAM)
        m_step(model, data, counts)
        history.append(counts.per_word)
    return history


@torch.no_grad()
def e_step(model: TagModel, data: Dataset, beam: float = EXACT) -> Statistics:
    """Compute the expected counts of a corpus under the model's posterior.

    Args:
        model: A tagger's model, whose prior is the same for all sentences and positions.
        data: The corpus.
        beam: Skip a word's tags whose log-density is this far below that of its best tag.

    Raises:
        TrainingError: If the likelihood is not finite.
    """
    chain = model.distribution()
    table = densities(model, chain.emission, data, partial(_rescale_densities, beam=beam))
    emission, log_scales = table[:, :-1].contiguous(), table[:, -1]
    initial, transition = chain.table("initial"), chain.table("transition")[0]
    counts = _corpus_counts(initial, transition, emission, log_scales, data)
    if not math.isfinite(counts.total):
        raise TrainingError(f"the likelihood became {counts.total} in the EM start")
    return counts


def m_step(model: TagModel, data: Dataset, counts: Statistics) -> None:
    """Set the model's parameters to those that best explain the expected counts."""
    model.prior.m_step(*counts.prior)
    words, word_counts = data.values, counts.words
    if not data.observed.all():
        words, word_counts = words[data.observed], word_counts[data.observed]
    model.emission.m_step(words, word_counts.float())


def count_shard(tables: Sequence[np.ndarray], shard: Shard) -> ShardCounts:
    """Run forward-backward on a shard.

    Args:
        tables: The initial [K], transition [K, K] and emission [V, K] probabilities.
        shard: The words, as rows of the emission table, and the sentences' lengths.
    """
    from ..structs.baum_welch_cpu import expected_counts

    return ShardCounts(*expected_counts(*shard, *tables))


def _rescale_densities(log_densities: Tensor, beam: float) -> Tensor:
    """Turn log-densities [V, K] into probabilities that do not underflow.

    Returns:
        [V, padded K + 1]. Each word's densities are divided by the largest of them, and are 0
        outside the beam. The last column is the log of that divisor.
    """
    log_scales = log_densities.amax(1, keepdim=True)
    dtype = torch.float32 if beam <= BEAM else torch.float64
    relative = (log_densities - log_scales).to(dtype)
    probabilities = relative.clamp(min=-beam).exp_().masked_fill_(relative < -beam, 0)
    extra_tags = -log_densities.size(1) % _VECTOR_WIDTH
    return torch.cat([pad(probabilities, (0, extra_tags)), log_scales], 1)


def _corpus_counts(
    initial: Tensor,  # [K] log-probabilities
    transition: Tensor,  # [K, K] log-probabilities
    emission: Tensor,  # [V, padded K] rescaled probabilities
    log_scales: Tensor,  # [V], the log of what each word's probabilities were divided by
    data: Dataset,
) -> Statistics:
    """Add up the expected counts of the corpus's shards, in order."""
    from ..structs.baum_welch_cpu import add_rows

    tags = len(initial)
    extra_tags = emission.size(1) - tags
    tables = [
        pad(initial.detach().to(emission).exp(), (0, extra_tags)).numpy(),
        pad(transition.detach().to(emission).exp(), (0, extra_tags, 0, extra_tags)).numpy(),
        emission.numpy(),
    ]
    corpus_shards = shards(data.rows.numpy(), data.lengths.numpy(), *_SHARD_WORDS)

    log_likelihood = 0.0
    initial_counts = np.zeros(tags)
    transition_counts = np.zeros((tags, tags))
    word_counts = np.zeros((len(emission), tags))
    for counts in on_machines(partial(count_shard, tables), corpus_shards):
        log_likelihood += counts.log_partition
        initial_counts += counts.initial[:tags]
        transition_counts += counts.transition[:tags, :tags]
        add_rows(word_counts, counts.distinct_words, counts.emission)
    log_likelihood += float(data.frequencies.double() @ log_scales.double())

    prior_counts = torch.from_numpy(initial_counts), torch.from_numpy(transition_counts)
    return Statistics(prior_counts, torch.from_numpy(word_counts), log_likelihood, len(data.rows))
