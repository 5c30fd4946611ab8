"""Initialising a tagger: an HMM without a flow, fitted by tempered EM and state merging.

EM finds a local optimum, and from random parameters it is usually a poor one. Two things help.

1. Tempering. Every mean begins next to the mean of the data, and the variance is fixed at a
   multiple of the data's, the temperature. A word's posterior then stays spread over several
   states, and the states move apart gradually. This is deterministic annealing (Rose, Gurewitz
   and Fox 1990) at a single temperature.
2. Merging. The HMM is fitted with more states than were asked for, and the most similar ones are
   then joined (see `merging.py`).

`start_tagger` does this once. `restarts.py` runs it from several seeds.
"""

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
from .restarts import Restart
from .svi import Loop, Schedule
from .units import varying_columns

# The temperature is the smaller of these two multiples. See `temperature`.
_TEMPERATURE_PER_SPECTRUM_NORM = 0.12
_MAX_SHARE_OF_CRITICAL_TEMPERATURE = 0.6

_MEAN_JITTER = 0.05  # in standard deviations of the data; it breaks the symmetry between states
_DUPLICATE_COSINE = 0.999  # Two states whose word counts are more alike than this are the same.
_MIN_STATE_COUNT = 0.1  # A state that expects no more words than this is empty.


@dataclass(frozen=True, kw_only=True)
class HMMStart:
    """The settings with which the initial HMM is fitted.

    Attributes:
        tempered: Multiply the data's variance by `temperature`.
        surplus: Fit this many times the wanted number of states, and then merge them.
        most_surplus: The limit on the extra states, since an iteration takes time O(K²).
        iterations: The iterations of EM on a Gaussian HMM, before any merging.
        iterations_after_merging: The iterations of EM on the merged HMM.
        discrete_iterations: The iterations of EM on a discrete HMM.
        svi: Fit by SVI on this schedule, as He et al. (2018) do, and not by EM and merging.
    """

    tempered: bool = True
    surplus: int = 2
    most_surplus: int = 100
    iterations: int = 20
    iterations_after_merging: int = 8
    discrete_iterations: int = 100
    svi: Schedule | None = None


def start_tagger(data: Dataset, states: int, recipe: HMMStart) -> Restart:
    """Fit one HMM, drawing from torch's global random generator.

    The variance depends on the data alone, so the likelihoods of restarts can be compared.

    Args:
        data: The corpus, as word vectors for a Gaussian HMM or as word ids for a discrete one.
        states: K, the number of states.
        recipe: The settings.

    Returns:
        The parameters of a `plain_hmm`, and its log-likelihood per word during and after training.

    Raises:
        TrainingError: If most states become the same, or the likelihood is not finite.
    """
    has_known_tags = data.allowed is not None
    if recipe.svi:
        model, history = _fit_by_svi(data, states, recipe.tempered, recipe.svi)
    elif _is_discrete(data):
        model, history = _fit_discrete(data, states, recipe)
    elif has_known_tags:
        # Each state already stands for a tag, so none may be merged with another.
        model = hmm_near_data_mean(data, states, recipe.tempered)
        history = run_em(model, data, recipe.iterations)
    else:
        model, history = fit_and_merge(data, states, recipe)

    counts = e_step(model, data)
    if not has_known_tags:  # Two states that stand for one known tag may well be alike.
        check_distinct(counts.words)
    return Restart(model.state_dict(), [*history, counts.per_word])


def fit_and_merge(data: Dataset, states: int, recipe: HMMStart) -> tuple[TagModel, list[float]]:
    """Fit a Gaussian HMM with extra states, merge them, and run EM again."""
    model = hmm_near_data_mean(data, states, recipe.tempered)
    extra_states = min((recipe.surplus - 1) * states, recipe.most_surplus)
    large_model = hmm_near_data_mean(data, states + extra_states, recipe.tempered)
    history = run_em(large_model, data, recipe.iterations)

    gaussian = large_model.emission
    scaled_means = (gaussian.mean / gaussian.variance.sqrt()).detach()
    merged_counts = merge_states(e_step(large_model, data), scaled_means, states)
    m_step(model, data, merged_counts)
    history += run_em(model, data, recipe.iterations_after_merging)
    return model, history


def _fit_discrete(data: Dataset, states: int, recipe: HMMStart) -> tuple[TagModel, list[float]]:
    """Fit an HMM over word ids, initialised by a Gaussian HMM over the words' contexts.

    From random parameters, EM would leave each rare word in the state that it first fell into.
    """
    model = plain_hmm(data, states)
    if data.allowed is None:
        as_vectors = replace(data, values=neighbour_vectors(data))
        try:
            gaussian_model, _ = fit_and_merge(as_vectors, states, recipe)
            counts = e_step(gaussian_model, as_vectors)
            check_distinct(counts.words)
        except TrainingError:
            pass  # The contexts do not tell the words apart, so the random parameters stay.
        else:
            m_step(model, data, counts)
    return model, run_em(model, data, recipe.discrete_iterations)


def _fit_by_svi(
    data: Dataset, states: int, tempered: bool, schedule: Schedule
) -> tuple[TagModel, list[float]]:
    """Fit an HMM by gradient ascent from random transitions, as He et al. (2018) do."""
    model = hmm_near_data_mean(data, states, tempered)
    model.prior.transition.data.uniform_()
    loop = Loop(model, data, schedule)
    history = [loop.epoch() for _ in range(schedule.epochs)]
    loop.finish_epoch()
    return model, history


def _is_discrete(data: Dataset) -> bool:
    """Return whether the words are ids [V], and not vectors [V, D]."""
    return data.values.dim() == 1


def plain_hmm(data: Dataset, states: int) -> TagModel:
    """Return an untrained HMM without a flow: discrete for word ids, and Gaussian for vectors."""
    if _is_discrete(data):
        vocabulary_size = int(data.values.max()) + 1
        architecture = Architecture("markov", "discrete", states, vocabulary_size)
    else:
        architecture = Architecture("markov", "gaussian", states, data.values.size(1))
    model = architecture.build()
    assert isinstance(model, TagModel)
    return model


@torch.no_grad()
def hmm_near_data_mean(data: Dataset, states: int, tempered: bool) -> TagModel:
    """Return a `plain_hmm` whose means are all close to the mean of the data.

    Its variance is `data_variance(data, tempered)`. A discrete HMM has neither means nor a
    variance, and keeps its random parameters.
    """
    model = plain_hmm(data, states)
    if not _is_discrete(data):
        mean, covariance = data.moments()
        deviation = covariance.diagonal().sqrt()
        jitter = _MEAN_JITTER * deviation * torch.randn(states, len(mean))
        model.emission.mean.copy_(mean + jitter)
        model.emission.base_variance.copy_(data_variance(data, tempered))
    return model


def data_variance(data: Dataset, tempered: bool) -> Tensor:
    """Return the variance [D] of the word vectors, times the `temperature` if `tempered`.

    A constant dimension would have no variance, so it gets the mean variance of the others.

    Raises:
        TrainingError: If every dimension is constant.
    """
    varying = varying_columns(data.values[data.frequencies > 0])
    if not varying.any():
        raise TrainingError("all the words have the same vector, so the states would merge")
    _, covariance = data.moments()
    variance = covariance.diagonal()
    variance = variance.where(varying, variance[varying].mean())
    if tempered:
        return variance * temperature(covariance[varying][:, varying])
    return variance


def temperature(covariance: Tensor) -> float:
    """Return a multiple of the data's variance at which the states are soft but still separate.

    With λ the eigenvalues of the data's correlation matrix, it is min(0.12 ‖λ‖, 0.6 max λ).
    max λ is the critical temperature, above which all the means of a Gaussian mixture collapse
    into one. ‖λ‖ grows with the number of directions along which the means can separate.

    Args:
        covariance: The covariance [D, D] of the word vectors, without constant dimensions.
    """
    deviation = covariance.diagonal().sqrt()
    correlation = covariance / deviation / deviation[:, None]
    eigenvalues = torch.linalg.eigvalsh(correlation)
    preferred = _TEMPERATURE_PER_SPECTRUM_NORM * eigenvalues.norm()
    limit = _MAX_SHARE_OF_CRITICAL_TEMPERATURE * eigenvalues.max()
    return float(min(preferred, limit))


def check_distinct(word_counts: Tensor) -> None:
    """Raise a `TrainingError` if most states are empty, or emit the same words as another state.

    Args:
        word_counts: [V, K], the expected number of times that each state emits each word.
    """
    states = word_counts.size(1)
    unit_counts = torch.nn.functional.normalize(word_counts, dim=0)
    cosines = unit_counts.T @ unit_counts  # [K, K]
    repeats_earlier_state = (cosines.tril(-1) > _DUPLICATE_COSINE).any(1)
    is_used = word_counts.sum(0) > _MIN_STATE_COUNT
    distinct = int((is_used & ~repeats_earlier_state).sum())
    if 2 * distinct < states:
        raise TrainingError(
            f"most states merged, leaving {distinct} of {states}; ask for fewer `states`"
        )
