"""Initialising a guide from the expected counts of EM.

A table θ that is drawn from a Bayesian prior is no parameter, so no `m_step` can set it. Instead,
the guide q(θ) takes the M-step of variational Bayes (Beal 2003). It maximises

    E_q [ Σ counts × log θ  +  log p(θ)  -  log q(θ) ]

That is the ELBO with the structures z held fixed. It needs no dynamic program, and has none of the
local optima that come from choosing z. Since SVI does it, it suits any guide.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyro
import torch
from pyro import poutine
from pyro.infer import SVI, Trace_ELBO
from pyro.poutine.runtime import Message
from torch import Tensor

from ..errors import TrainingError
from ..models.inspection import emission_draws_latents, latent_values
from ..models.structured import StructuredModel, TagModel
from ..models.words import distinct_table
from .adam import ScheduledAdam
from .data import Dataset
from .isolation import without_validation

_STEPS = 300
_LEARNING_RATE = 0.2  # It falls to 0, and a logit may have to move by 10 or more.


class ExpectedCounts(NamedTuple):
    """What EM has found in a corpus."""

    prior: Sequence[Tensor]  # shaped like the prior's tables
    words: Tensor  # [V, K], how often each of the corpus's distinct words has each tag


def initialise_guide(
    guide: Callable[..., object],
    model: StructuredModel,
    data: Dataset,
    counts: ExpectedCounts,
    batch_size: int,
) -> None:
    """Fit the guide to the counts of this corpus, in place. The model's weights do not change.

    The guide is called with one batch of `batch_size` sentences, as it will be in training.
    """
    data = data.for_model(model)
    batch = data.batch(torch.arange(min(batch_size, len(data))), model.device)
    words = data.values[data.observed].to(model.device)
    word_counts = counts.words[data.observed].to(model.device)
    tags = torch.arange(word_counts.size(1), device=model.device)
    # A tagger's counts are those of an HMM, and say nothing of another structure's tables.
    has_other_tables = isinstance(model, TagModel) and not model.is_chain
    prior_counts = () if has_other_tables else counts.prior
    has_bayesian_emission = emission_draws_latents(model)

    def is_not_a_latent(site: Message) -> bool:
        return site["type"] == "param" or site["name"] == "x"

    def model_of_counts(*arguments: object) -> None:
        with poutine.block(hide_fn=is_not_a_latent), poutine.trace() as tracer:
            model(*arguments)
        with poutine.block(), poutine.condition(data=latent_values(tracer.trace)):
            total = torch.zeros((), device=model.device)
            tables = model.tables(batch.x, batch.lengths)
            for table_counts, table in zip(prior_counts, tables, strict=False):
                total = total + _expected_log_probability(table_counts, table)
            if has_bayesian_emission:
                total = total + (word_counts * distinct_table(model.emission(tags), words)).sum()
        pyro.factor("counts", total)

    model.set_medians({})
    svi = SVI(model_of_counts, guide, ScheduledAdam(_LEARNING_RATE, _STEPS, {}), Trace_ELBO())
    with without_validation():
        for _ in range(_STEPS):
            loss = svi.step(*batch, len(data))
            if not torch.tensor(loss).isfinite():
                raise TrainingError(f"the loss became {loss} while initialising the guide")
    model.zero_grad()


def _expected_log_probability(counts: Tensor, table: Tensor) -> Tensor:
    """Return Σ counts × table. A table that varies by sentence or position counts as its mean."""
    terms = counts.to(table) * table.nan_to_num(neginf=0.0)
    return terms.flatten(-counts.dim()).sum(-1).mean()
