"""From an emission distribution, batched over tags, to the words × tags table of log-likelihoods.

A word that is NaN throughout, or -1 where words are integers, is *blank*: it pads a sentence,
or inside one it stands for an unobserved word.
"""

import math
from collections.abc import Callable, Iterable
from typing import TypeGuard

import pyro.distributions as dist
import torch
from pyro.distributions.util import sum_rightmost
from torch import Tensor
from torch import distributions as td
from torch.distributions import constraints

# The methods whose results `distinct_table` can compute faster, as the libraries define them.
_TRANSFORMED_LOG_PROB = td.TransformedDistribution.log_prob
_INDEPENDENT_LOG_PROB = td.Independent.log_prob
_NORMAL_LOG_PROB = td.Normal.log_prob
_CATEGORICAL_LOG_PROBS = td.Categorical.log_prob, dist.Categorical.log_prob


def blank_value(x: Tensor) -> float:
    """Return the value that marks a blank in a tensor of this dtype: NaN, or -1 for integers."""
    return torch.nan if x.is_floating_point() else -1


def is_blank(x: Tensor, event_dim: int) -> Tensor:
    """Return which words are blank, as a boolean [...].

    Args:
        x: Words [..., *event].
        event_dim: The number of axes of one word: 0 for ids, and 1 for vectors.
    """
    if event_dim == 0:
        return _has_blank_value(x)
    # Few words are blank, so look at the whole of a word only if its first component is.
    components = x.flatten(-event_dim)
    begins_blank = _has_blank_value(components[..., 0])
    wholly_blank = _has_blank_value(components[begins_blank]).all(-1)
    return begins_blank.masked_scatter(begins_blank, wholly_blank)


def _has_blank_value(x: Tensor) -> Tensor:
    return x.isnan() if x.is_floating_point() else x == -1


def lengths_of(present: Tensor) -> Tensor:
    """Return the sentences' lengths [...], given which of their words are not blank [..., T].

    A sentence ends at its last word that is not blank, and has at least one word.
    """
    positions = torch.arange(1, present.size(-1) + 1, device=present.device)
    return positions.where(present, 0).amax(-1).clamp(min=1)


def keep(x: Tensor, kept: Tensor, other: Tensor | float) -> Tensor:
    """Return the words `x` [..., *event] where `kept` [...] is true, and `other` elsewhere."""
    event_axes = (1,) * (x.dim() - kept.dim())
    return x.where(kept.view(kept.shape + event_axes), other)


def any_word(emission: td.Distribution, x: Tensor, observed: Tensor) -> Tensor:
    """Return a word [*event] in the emission's support, to put in place of blanks.

    Masking a blank's log-density is not enough, since its NaN would still reach the gradient.
    """
    if observed.any():
        first_observed = tuple(observed.nonzero()[0])
        return x[first_observed].detach()
    return emission.sample().reshape(-1, *emission.event_shape)[0].to(x.dtype)


class SentenceSupport(constraints.Constraint):
    """The constraint that each word of a sentence is blank or in the emission's support.

    Args:
        word: The support of one word.
    """

    def __init__(self, word: constraints.Constraint) -> None:
        self.word = word
        self.event_dim = word.event_dim + 1
        self.is_discrete = word.is_discrete

    def check(self, value: Tensor) -> Tensor:
        """Return whether each sentence [..., T, *event] meets the constraint, as [...]."""
        return (self.word.check(value) | is_blank(value, self.word.event_dim)).all(-1)


def latent(emission: td.Distribution, x: Tensor) -> Tensor:
    """Return the latent vectors e = f⁻¹(x), or x itself if the emission has no flow."""
    for transform in reversed(getattr(emission, "transforms", [])):
        x = transform.inv(x)
    return x


def sentence_table(emission: td.Distribution, x: Tensor, observed: Tensor) -> Tensor:
    """Compute log p(word t | tag k) for padded sentences.

    Args:
        emission: A distribution over one word, of batch shape [K] or [..., K].
        x: Sentences [..., T, *event].
        observed: Boolean [..., T], false for blanks and padding.

    Returns:
        [..., T, K], with 0 for the words that are not observed.
    """
    is_shared_by_sentences = len(emission.batch_shape) == 1
    if is_shared_by_sentences:
        positions = observed.flatten().nonzero()[:, 0]
        words = x.flatten(0, observed.dim() - 1).index_select(0, positions)
        rows = word_table(emission, words)
        table = rows.new_zeros(observed.numel(), rows.size(-1)).index_copy(0, positions, rows)
        return table.unflatten(0, observed.shape)
    x = keep(x, observed, any_word(emission, x, observed))
    # Positions go first, so that the emission's own batch lines up with the sentences.
    by_position = x.movedim(observed.dim() - 1, 0).unsqueeze(observed.dim())
    return keep(emission.log_prob(by_position).movedim(0, -2), observed, 0)


def word_table(emission: td.Distribution, x: Tensor) -> Tensor:
    """Compute log p(word n | tag k) as [N, K], for words [N, *event] that may repeat.

    The emission has batch shape [K]. If it has a flow, that runs once for each distinct vector.
    """
    has_flow = isinstance(emission, td.TransformedDistribution)
    if not has_flow or x.dim() != 2 or x.requires_grad:
        return distinct_table(emission, x)
    # Comparing sums is much faster than comparing vectors, but unequal vectors may share a sum.
    sums, group_of_word = x.sum(-1, dtype=torch.float64).unique(return_inverse=True)
    word_numbers = torch.arange(len(x), device=x.device)
    word_of_group = word_numbers.new_empty(len(sums)).scatter_(0, group_of_word, word_numbers)
    distinct = x.index_select(0, word_of_group)
    has_repeats = len(distinct) < len(x)
    if has_repeats and torch.equal(distinct.index_select(0, group_of_word), x):
        return distinct_table(emission, distinct).index_select(0, group_of_word)
    return distinct_table(emission, x)


def distinct_table(emission: td.Distribution, x: Tensor) -> Tensor:
    """Compute log p(word n | tag k) as [N, K], for words [N, *event].

    This equals `emission.log_prob(x[:, None])`. For Gaussians, categoricals and flows of them it
    needs no tensor of size N × K × D. A distribution whose `log_prob` has been overridden or
    replaced is always asked itself.
    """
    log_prob = _log_prob_function(emission)
    emits_vectors = len(emission.event_shape) == 1
    if has_plain_flow(emission) and emits_vectors:
        return _flow_table(emission, x)
    if log_prob is _INDEPENDENT_LOG_PROB and emits_vectors:
        assert isinstance(emission, td.Independent)
        if _log_prob_function(emission.base_dist) is _NORMAL_LOG_PROB:
            return _gaussian_table(emission.base_dist, x)
    if log_prob in _CATEGORICAL_LOG_PROBS:
        assert isinstance(emission, td.Categorical)
        return emission.logits.T[x.long()]
    return emission.log_prob(x[:, None])


def has_plain_flow(emission: td.Distribution) -> TypeGuard[td.TransformedDistribution]:
    """Whether its density is a base's under the change of variables, in the same dimensions."""
    if _log_prob_function(emission) is not _TRANSFORMED_LOG_PROB:
        return False
    assert isinstance(emission, td.TransformedDistribution)
    return emission.base_dist.event_shape == emission.event_shape


def _log_prob_function(distribution: td.Distribution) -> Callable | None:
    """Return the function behind the method `log_prob`, or None if that is not a method."""
    return getattr(distribution.log_prob, "__func__", None)


def _flow_table(emission: td.TransformedDistribution, x: Tensor) -> Tensor:
    """Return log p(f⁻¹(x) | k) - log |det ∂f/∂e| as [N, K], for vectors [N, D]."""
    # The tag axis stays at size 1, unless a transform differs by tag.
    e, log_det = invert(emission.transforms, x[:, None], event_dim=1)
    is_shared_by_tags = e.size(1) == 1
    if is_shared_by_tags:
        return distinct_table(emission.base_dist, e[:, 0]) - log_det
    return emission.base_dist.log_prob(e) - log_det


def invert(flow: Iterable[td.Transform], x: Tensor, event_dim: int) -> tuple[Tensor, Tensor]:
    """Return e = f⁻¹(x) and log |det ∂f/∂e| [...], where f applies the transforms in order."""
    e, log_det = x, x.new_zeros(())
    for transform in reversed(_without_compositions(flow)):
        output = e
        if isinstance(transform, dist.transforms.BatchNorm):  # It can learn only from [N, D].
            e = transform.inv(output.reshape(-1, output.size(-1))).view_as(output)
        else:
            e = transform.inv(output)
        term = transform.log_abs_det_jacobian(e, output)
        log_det = log_det + sum_rightmost(term, event_dim - transform.domain.event_dim)
    return e, log_det


def _without_compositions(transforms: Iterable[td.Transform]) -> list[td.Transform]:
    """Replace each composition by its parts, since it would run them again for its determinant."""
    steps = []
    for transform in transforms:
        if type(transform) in (td.ComposeTransform, dist.ComposeTransformModule):
            steps += _without_compositions(transform.parts)  # type: ignore[attr-defined]
        else:
            steps.append(transform)
    return steps


def _gaussian_table(normal: td.Normal, x: Tensor) -> Tensor:
    """Return the log-densities [N, K] of vectors [N, D] under K diagonal Gaussians.

    Expanding (x - mean)² turns the sum over the dimensions into two matrix products.
    """
    # Far from 0, the expanded square would lose digits.
    centre = normal.loc.detach().median(0).values
    x = x - centre
    mean = normal.loc - centre
    precision = normal.scale**-2
    constant = (mean**2 * precision + math.log(2 * math.pi) - precision.log()).sum(-1)
    linear_terms = torch.addmm(-0.5 * constant, x, (mean * precision).T)
    return linear_terms.addmm(x * x, precision.T, alpha=-0.5)
