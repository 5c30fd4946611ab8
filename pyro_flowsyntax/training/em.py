"""Baum-Welch on a whole corpus, with the densities computed once per distinct word."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import TrainingError
from ..models.structured import TagModel
from ..models.words import word_table
from ..structs.chain_cpu import EXACT, forward_backward, probabilities
from ..structs.compiled import to_array
from .data import Dataset

# EM skips the states in which a word is this many nats less likely than in its best.
BEAM = 10.0


class Counts(NamedTuple):
    """Expected counts, in float64."""

    initial: Tensor  # [K]
    transition: Tensor  # [K, K]
    words: Tensor  # [V, K]
    log_likelihood: float  # per word


@torch.no_grad()
def e_step(model: TagModel, data: Dataset, beam: float = EXACT) -> Counts:
    chain = model.distribution()
    initial, transition = (np.exp(to_array(table))[None] for table in model.tables())
    words = data.for_model(model).values[data.observed].to(model.device)
    table = word_table(chain.emission, words).cpu()
    table = table.new_zeros(len(data.values), table.size(1)).index_put((data.observed,), table)
    if data.allowed is not None:
        table = table.where(data.allowed, -torch.inf)
    best = table.amax(1, keepdim=True)
    emission = probabilities(table - best, beam)
    total, counts = np.empty(len(data)), [np.zeros_like(t) for t in (initial, transition, emission)]
    forward_backward(
        np.arange(len(data)), data.starts.numpy(), data.lengths.numpy(), data.rows.numpy(),
        initial, transition, emission, True, total, *counts,
    )  # fmt: skip
    log_likelihood = float(total.sum()) + float(data.frequencies.double() @ best[:, 0].double())
    if not math.isfinite(log_likelihood):
        raise TrainingError(f"the likelihood became {log_likelihood} in the EM start")
    starts, moves, emitted = map(torch.from_numpy, (counts[0], counts[1] * transition, counts[2]))
    return Counts(starts[0], moves[0], emitted, log_likelihood / len(data.rows))


def m_step(model: TagModel, data: Dataset, counts: Counts) -> None:
    model.prior.m_step(counts.initial, counts.transition)
    words = data.values[data.observed]
    model.emission.m_step(words, counts.words[data.observed].float())


def run_em(model: TagModel, data: Dataset, iterations: int) -> list[float]:
    """Trains in place, and returns the log-likelihood per word before each iteration."""
    history = []
    for _ in range(iterations):
        counts = e_step(model, data, BEAM)
        m_step(model, data, counts)
        history.append(counts.log_likelihood)
    return history
