"""Where a tagger starts: an HMM without a flow, fitted from means near the data's own."""

from contextlib import suppress
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import TrainingError
from ..models.architecture import Architecture
from ..models.structured import TagModel
from .data import Dataset
from .em import e_step, m_step, run_em
from .merging import merge_states
from .neighbours import neighbour_vectors
from .restarts import Start
from .svi import Loop, Schedule
from .units import varying_columns


@dataclass(frozen=True, kw_only=True)
class HMMStart:
    tempered: bool = True  # widen the variance by `temperature`
    surplus: int = 2  # fit this many times the states, then merge down
    most_surplus: int = 100  # states, since an iteration costs their square
    iterations: int = 20
    iterations_after_merging: int = 8
    discrete_iterations: int = 100
    svi: Schedule | None = None  # fit by SVI instead of EM, as the paper does


def temperature(covariance: Tensor) -> float:
    """The factor on the data's variance at which tags stay soft without merging.

    All states merge above the largest eigenvalue of the correlation matrix. The norm of the
    eigenvalues grows with the number of directions along which they can part.
    """
    deviation = covariance.diagonal().sqrt()
    spectrum = torch.linalg.eigvalsh(covariance / deviation / deviation[:, None])
    return float(min(0.12 * spectrum.norm(), 0.6 * spectrum.max()))


def data_variance(data: Dataset, tempered: bool) -> Tensor:
    """[D]. A constant column, which says nothing, is given the others' mean."""
    varying = varying_columns(data.values[data.frequencies > 0])
    if not varying.any():
        raise TrainingError("all the words have the same vector, so the states would merge")
    covariance = data.moments()[1]
    variance = covariance.diagonal().where(varying, covariance.diagonal()[varying].mean())
    return variance * (temperature(covariance[varying][:, varying]) if tempered else 1)


def plain_hmm(data: Dataset, states: int) -> TagModel:
    """A Gaussian or discrete HMM to fit the data, with nothing learned yet."""
    if data.values.dim() == 1:
        model = Architecture("markov", "discrete", states, int(data.values.max()) + 1).build()
    else:
        model = Architecture("markov", "gaussian", states, data.values.size(1)).build()
    assert isinstance(model, TagModel)
    return model


@torch.no_grad()
def near_the_mean(data: Dataset, states: int, tempered: bool) -> TagModel:
    model = plain_hmm(data, states)
    if data.values.dim() == 2:
        mean, covariance = data.moments()
        jitter = 0.05 * covariance.diagonal().sqrt() * torch.randn(states, len(mean))
        model.emission.mean.copy_(mean + jitter)
        model.emission.base_variance.copy_(data_variance(data, tempered))
    return model


def check_distinct(word_counts: Tensor) -> None:
    """Stops a run in which most states emit the same words [V, K] as another, or none."""
    states = word_counts.size(1)
    profiles = torch.nn.functional.normalize(word_counts, dim=0)
    repeated = ((profiles.T @ profiles).tril(-1) > 0.999).any(1)
    distinct = int((~repeated & (word_counts.sum(0) > 0.1)).sum())
    if 2 * distinct < states:
        raise TrainingError(
            f"most states merged, leaving {distinct} of {states}; ask for fewer `states`"
        )


def _from_surplus(data: Dataset, states: int, recipe: HMMStart, history: list[float]) -> TagModel:
    """A Gaussian HMM, merged down from a larger one."""
    model = near_the_mean(data, states, recipe.tempered)
    extra = min((recipe.surplus - 1) * states, recipe.most_surplus)
    large = near_the_mean(data, states + extra, recipe.tempered)
    history += run_em(large, data, recipe.iterations)
    means = (large.emission.mean / large.emission.variance.sqrt()).detach()
    m_step(model, data, merge_states(e_step(large, data), means, states))
    history += run_em(model, data, recipe.iterations_after_merging)
    return model


def _from_neighbours(data: Dataset, states: int, recipe: HMMStart) -> TagModel:
    """A discrete HMM. From a random start, EM would keep rare words wherever they first fell."""
    model = plain_hmm(data, states)
    if data.allowed is None:
        vectors = replace(data, values=neighbour_vectors(data))
        with suppress(TrainingError):  # Neighbours may say too little, and then chance starts it.
            counts = e_step(_from_surplus(vectors, states, recipe, []), vectors)
            check_distinct(counts.words)
            m_step(model, data, counts)
    return model


def start_tagger(data: Dataset, states: int, recipe: HMMStart) -> Start:
    """One restart. Its variance depends on the data alone, so that likelihoods compare."""
    history: list[float] = []
    if recipe.svi:
        model = near_the_mean(data, states, recipe.tempered)
        model.prior.transition.data.uniform_()
        loop = Loop(model, data, recipe.svi)
        history += [loop.epoch() for _ in range(recipe.svi.epochs)]
        loop.settle()
    elif data.values.dim() == 1:
        model = _from_neighbours(data, states, recipe)
        history += run_em(model, data, recipe.discrete_iterations)
    elif data.allowed is not None:  # Clamped states have their meanings, and must not merge.
        model = near_the_mean(data, states, recipe.tempered)
        history += run_em(model, data, recipe.iterations)
    else:
        model = _from_surplus(data, states, recipe, history)
    counts = e_step(model, data)
    if data.allowed is None:  # States that share a name may as well be alike.
        check_distinct(counts.words)
    return Start(model.state_dict(), [*history, counts.per_word])
