"""Baum-Welch on a whole corpus, with the densities computed once per distinct word."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..errors import TrainingError
from ..models.structured import TagModel
from ..parallel.shards import Shard, shards
from ..parallel.sharing import on_machines
from ..structs.compiled import EXACT
from .data import Dataset
from .densities import densities
from .statistics import Statistics

# EM skips the states in which a word is this many nats less likely than in its best. What is left
# fits in float32.
BEAM = 10.0
_LANES = 8  # Tags are padded to a multiple of this, which vector instructions then cover.
_SHARD_WORDS = 8192, 500_000


def count_shard(tables: list[np.ndarray], shard: Shard) -> tuple:
    from ..structs.baum_welch_cpu import expected_counts

    words, lengths = np.array(shard[0], np.int32), np.array(shard[1], np.int64)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    return expected_counts(words, lengths, order, *tables)


def _weights(table: Tensor, beam: float) -> Tensor:
    """From scores [V, K]: each word's weights beside its best, padded, and then that best score."""
    best = table.amax(1, keepdim=True)
    centred = (table - best).to(torch.float32 if beam <= BEAM else torch.float64)
    weights = centred.clamp(min=-beam).exp_().masked_fill_(centred < -beam, 0)
    return torch.cat([torch.nn.functional.pad(weights, (0, -table.size(1) % _LANES)), best], 1)


def _counts(initial: Tensor, transition: Tensor, weights: Tensor, data: Dataset) -> Statistics:
    """From the prior's log-probabilities, and the `_weights` of the words."""
    from ..structs.baum_welch_cpu import add_rows

    states, emission = len(initial), weights[:, :-1].contiguous()
    padding = (0, emission.size(1) - states)
    first, moves = (
        torch.nn.functional.pad(table.detach().to(emission).exp(), padding * table.dim())
        for table in (initial, transition)
    )
    count = partial(count_shard, [table.numpy() for table in (first, moves, emission)])
    found = on_machines(count, shards(data.rows.numpy(), data.lengths.numpy(), *_SHARD_WORDS))
    total, starts, pairs, words = 0.0, 0.0, 0.0, np.zeros((len(emission), states))
    for log_z, rows, own_starts, own_pairs, own_words in found:
        total, starts, pairs = total + log_z, starts + own_starts, pairs + own_pairs
        add_rows(words, rows, own_words)
    total += float(data.frequencies.double() @ weights[:, -1].double())
    prior = torch.tensor(starts)[:states], torch.tensor(pairs)[:states, :states]
    return Statistics(prior, torch.from_numpy(words), total, len(data.rows))


@torch.no_grad()
def e_step(model: TagModel, data: Dataset, beam: float = EXACT) -> Statistics:
    chain = model.distribution()
    weights = densities(model, chain.emission, data, partial(_weights, beam=beam))
    counts = _counts(chain.table("initial"), chain.table("transition")[0], weights, data)
    if not math.isfinite(counts.total):
        raise TrainingError(f"the likelihood became {counts.total} in the EM start")
    return counts


def m_step(model: TagModel, data: Dataset, counts: Statistics) -> None:
    model.prior.m_step(*counts.prior)
    seen = slice(None) if data.observed.all() else data.observed
    model.emission.m_step(data.values[seen], counts.words[seen].float())


def run_em(model: TagModel, data: Dataset, iterations: int) -> list[float]:
    """Trains in place, and returns the log-likelihood per word before each iteration."""
    history = []
    for _ in range(iterations):
        counts = e_step(model, data, BEAM)
        m_step(model, data, counts)
        history.append(counts.per_word)
    return history
