"""Baum-Welch on a whole corpus, with the densities computed once per distinct word."""

import math

import numpy as np
import torch

from ..errors import TrainingError
from ..models.structured import TagModel
from ..models.words import word_table
from ..structs.chain_cpu import forward_backward
from ..structs.compiled import EXACT, probabilities, to_array
from .data import Dataset
from .statistics import Statistics

# EM skips the states in which a word is this many nats less likely than in its best.
BEAM = 10.0


@torch.no_grad()
def e_step(model: TagModel, data: Dataset, beam: float = EXACT) -> Statistics:
    chain = model.distribution()
    initial, transition = (np.exp(to_array(table))[None] for table in model.tables())
    values = data.for_model(model).values[data.observed].to(model.device)
    table = word_table(chain.emission, values).cpu()
    table = table.new_zeros(len(data.values), table.size(1)).index_put((data.observed,), table)
    if data.allowed is not None:
        table = table.where(data.allowed, -torch.inf)
    best = table.amax(1, keepdim=True)
    emission = probabilities(table - best, beam)
    total, counts = np.empty(len(data)), [np.zeros_like(t) for t in (initial, transition, emission)]
    words = data.starts.numpy(), data.lengths.numpy(), data.rows.numpy()
    tables = initial, transition, emission
    forward_backward(np.arange(len(data)), *words, *tables, True, total, *counts)
    log_likelihood = float(total.sum()) + float(data.frequencies.double() @ best[:, 0].double())
    if not math.isfinite(log_likelihood):
        raise TrainingError(f"the likelihood became {log_likelihood} in the EM start")
    starts, moves, emitted = map(torch.from_numpy, (counts[0], counts[1] * transition, counts[2]))
    return Statistics((starts[0], moves[0]), emitted, log_likelihood, len(data.rows))


def m_step(model: TagModel, data: Dataset, counts: Statistics) -> None:
    model.prior.m_step(*counts.prior)
    words = data.values[data.observed]
    model.emission.m_step(words, counts.words[data.observed].float())


def run_em(model: TagModel, data: Dataset, iterations: int) -> list[float]:
    """Trains in place, and returns the log-likelihood per word before each iteration."""
    history = []
    for _ in range(iterations):
        counts = e_step(model, data, BEAM)
        m_step(model, data, counts)
        history.append(counts.per_word)
    return history
