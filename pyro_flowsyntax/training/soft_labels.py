"""Teaching an HMM with soft labels: a distribution q_t over the tags of each word of a text.

With q(z) = Π_t q_t(z_t), the objective is the expected conditional log-likelihood

    E_q [log p(z | x)] = E_q [log p(z, x)] - log p(x)

The model cannot copy the labels. It sees a word only through its vector, with noise added, so it
learns what they say about all the words of that kind, and their errors tend to cancel.
"""

import math
from dataclasses import dataclass, replace

import pyro
import torch
from pyro.infer import SVI, Trace_ELBO
from torch import Tensor

from ..errors import TrainingError
from ..models.emissions import base_emission
from ..models.markov import ChainPosterior
from ..models.structured import TagModel
from ..structs.potentials import ChainPotentials
from .adam import ScheduledAdam
from .data import Dataset
from .initialisation import initialise_emission, initialise_prior, latent_vectors
from .isolation import private_param_store, without_validation
from .svi import no_guide, noise_deviation
from .tag_start import data_variance


@dataclass(frozen=True, kw_only=True)
class SoftSchedule:
    """The settings of training on soft labels.

    Attributes:
        steps: The number of minibatches.
        batch_words: About how many words each has, with its padding.
        table_rate: The learning rate of the prior.
        mean_rate: That of the Gaussians' means.
        flow_rate: That of the flow.
        noise: The size of the noise on the word vectors, in standard deviations.
        widening: The Gaussians' variance, as a multiple of the data's.
    """

    steps: int = 150
    batch_words: int = 1000
    table_rate: float = 0.02
    mean_rate: float = 0.02
    flow_rate: float = 0.005
    noise: float = 0.5
    widening: float = 4.0


def initialise_from_soft_labels(
    model: TagModel, text: Dataset, labels: Tensor, schedule: SoftSchedule
) -> None:
    """Take the M-step of EM, with the labels [N, K] in place of an E-step's posterior."""
    is_first = torch.zeros(len(labels), dtype=torch.bool).index_fill(0, text.starts, True)
    follows = ~is_first[1:]
    transitions = labels[:-1][follows].T @ labels[1:][follows]
    initialise_prior(model, [labels[is_first].sum(0), transitions])

    latent = replace(text, values=latent_vectors(model, text))
    counts = labels.new_zeros(len(text.values), labels.size(1)).index_add(0, text.rows, labels)
    variance = schedule.widening * data_variance(latent, tempered=False)
    initialise_emission(model.emission, latent, counts, variance, schedule.widening)


def train_on_soft_labels(
    model: TagModel, text: Dataset, labels: Tensor, schedule: SoftSchedule
) -> list[float]:
    """Train the model in place on the labels [N, K], and return the objective at each step."""
    noise = noise_deviation(text, schedule.noise)
    states = labels.size(1)

    def objective(sentences: Tensor) -> None:
        x, lengths, _ = text.batch(sentences, model.device, noise)
        positions, _ = text.positions(sentences)
        log_labels = labels[positions].log().to(x)  # [B, T, K]
        no_preference = x.new_zeros(1, states), x.new_zeros(1, 1, states, states)
        q = ChainPosterior(ChainPotentials(*no_preference, log_labels), lengths, lengths.shape)
        p = model.posterior(x, lengths)
        pyro.factor("z | x", -q.cross_entropy(p).sum() / schedule.batch_words)

    rates = {
        model.emission: schedule.flow_rate,
        model.prior: schedule.table_rate,
        base_emission(model.emission): schedule.mean_rate,
    }
    svi = SVI(objective, no_guide, ScheduledAdam(0.0, schedule.steps, rates), Trace_ELBO())
    batches = list(text.groups(schedule.batch_words))
    passes = math.ceil(schedule.steps / len(batches))
    order = torch.cat([torch.randperm(len(batches)) for _ in range(passes)])
    history = []
    model.train()
    with private_param_store(), without_validation():
        for number in order[: schedule.steps].tolist():
            history.append(-svi.step(batches[number]))
            if not math.isfinite(history[-1]):
                raise TrainingError(f"the objective became {history[-1]} on the soft labels")
    model.eval().zero_grad()
    return history
