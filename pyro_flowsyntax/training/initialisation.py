"""Setting a model's parameters from the expected counts of a simpler model.

Counts, unlike parameters, mean the same to every model. So any prior or emission with an `m_step`
can be initialised in this way, whether it is built in or the user's own.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..models.emissions import Fittable, FlowEmission, GaussianEmission, base_emission
from ..models.inspection import emission_draws_latents
from ..models.priors import MarkovPrior
from ..models.structured import StructuredModel, TagModel
from ..models.tensors import device_and_dtype
from ..models.weights import has_changed
from .data import Dataset
from .em import e_step
from .isolation import inference
from .statistics import Statistics

# These prevent division by zero.
_MIN_TAG_COUNT = 1e-6
_MIN_RELATIVE_VARIANCE = 1e-12

_ITERATIONS_UNDER_AN_EMISSION = 10


def can_initialise_emission(model: StructuredModel) -> bool:
    """Whether expected counts can set the emission: by its `m_step`, or through a guide."""
    if isinstance(base_emission(model.emission), Fittable):
        return True
    with inference():
        return emission_draws_latents(model)


def trained_parts(model: StructuredModel) -> frozenset[str]:
    """Return which of "prior" and "emission" have weights of the user's that EM would replace."""
    parts = {"prior": model.prior, "emission": base_emission(model.emission)}
    return frozenset(
        name for name, part in parts.items() if isinstance(part, Fittable) and has_changed(part)
    )


def counts_under_emission(model: StructuredModel, data: Dataset, states: int) -> Statistics:
    """Return the expected counts of an HMM that has the model's emission, which stays as it is."""
    hmm = TagModel(MarkovPrior(states).to(*device_and_dtype(model)), model.emission)
    for _ in range(_ITERATIONS_UNDER_AN_EMISSION):
        counts = e_step(hmm, data)
        initialise_prior(hmm, counts.prior)
    return counts


def initialise_prior(model: StructuredModel, counts: Sequence[Tensor]) -> None:
    """Fit the model's prior to counts shaped like its tables, if the prior has an `m_step`."""
    if isinstance(model.prior, Fittable):
        device, dtype = device_and_dtype(model)
        model.prior.m_step(*(table.to(device, dtype) for table in counts))


@torch.no_grad()
def latent_vectors(model: StructuredModel, data: Dataset) -> Tensor:
    """Return the latent vector f⁻¹(x) of each distinct word, as [V, ...] on the CPU.

    An unknown word stays blank. If the model has no flow, the result is `data.values`.
    """
    if not isinstance(model.emission, FlowEmission):
        return data.values
    device, _ = device_and_dtype(model)
    vectors = data.for_model(model).values.clone()
    vectors[data.observed] = model.latent(vectors[data.observed].to(device)).cpu()
    return vectors.to(data.values.dtype)


@torch.no_grad()
def initialise_emission(
    emission: nn.Module,
    data: Dataset,
    counts: Tensor,
    variance: Tensor | None,
    temperature: float = 1.0,
) -> None:
    """Fit the base emission, under any flow, to tagged words, if it has an `m_step`.

    Args:
        emission: The emission, which is changed in place.
        data: The words. Under a flow, they must be its `latent_vectors`.
        counts: [V, K], how often each word has each tag.
        variance: [D], for a Gaussian whose variance the user has not set. None leaves it as it is.
        temperature: How many times wider than the data that variance is. Widening divides the
            squared distances, so the differences between the tags' log-variances are divided too.
            Otherwise the narrowest tags would win every word.
    """
    base = base_emission(emission)
    if not isinstance(base, Fittable):
        return
    device, dtype = device_and_dtype(base)
    words = data.for_model(base).values[data.observed].to(device)
    counts = counts[data.observed].to(device, dtype)
    base.m_step(words, counts)

    if isinstance(base, GaussianEmission) and base.variance_from_data and variance is not None:
        base.base_variance.copy_(variance)
        has_variance_per_tag = len(base.base_variance) > 1
        if has_variance_per_tag:
            # Go only half-way, since a tag with a single word has no variance at all.
            ratios = (1 + _relative_variances(base, words, counts)) / 2
            base.base_variance *= ratios ** (1 / temperature)


def _relative_variances(gaussian: GaussianEmission, vectors: Tensor, counts: Tensor) -> Tensor:
    """Return [K, D], the variance of each tag's vectors divided by the pooled variance."""
    tag_counts = counts.sum(0)[:, None]
    squared_deviations = (counts.T @ vectors**2 - tag_counts * gaussian.mean**2).clamp(min=0)
    tag_variances = squared_deviations / tag_counts.clamp(min=_MIN_TAG_COUNT)
    pooled_variance = squared_deviations.sum(0) / tag_counts.sum()
    floor = _MIN_RELATIVE_VARIANCE * gaussian.base_variance[0]
    return tag_variances / pooled_variance.maximum(floor)
