"""From an emission distribution, batched over tags, to the words × tags table of log-likelihoods.

A word that is NaN throughout, or -1 where words are integers, is *blank*: it pads a sentence,
or inside one it stands for an unobserved word.
"""

import math
from collections.abc import Iterable

import torch
from pyro.distributions import ComposeTransformModule
from torch import Tensor
from torch import distributions as td
from torch.distributions import constraints


def blank_value(x: Tensor) -> float:
    return torch.nan if x.is_floating_point() else -1


def is_blank(x: Tensor, event_dim: int) -> Tensor:
    blank = x.isnan() if x.is_floating_point() else x == -1
    return blank.flatten(-event_dim).all(-1) if event_dim else blank


def lengths_of(present: Tensor) -> Tensor:
    """[...]: where sentences end, given which of their words are not blank [..., T]."""
    positions = torch.arange(1, present.size(-1) + 1, device=present.device)
    return (present * positions).amax(-1).clamp(min=1)


def keep(x: Tensor, kept: Tensor, other: Tensor | float) -> Tensor:
    """`x` [..., *event] where `kept` [...] is true, and `other` elsewhere."""
    return x.where(kept.view(kept.shape + (1,) * (x.dim() - kept.dim())), other)


def any_word(emission: td.Distribution, x: Tensor, observed: Tensor) -> Tensor:
    """A value in the support to put in place of blanks, whose NaNs would reach the gradient."""
    if observed.any():
        return x[tuple(observed.nonzero()[0])].detach()
    return emission.sample().reshape(-1, *emission.event_shape)[0].to(x.dtype)


class SentenceSupport(constraints.Constraint):
    """Sequences of words that are each blank or in the emission's support."""

    def __init__(self, word: constraints.Constraint) -> None:
        self.word = word
        self.event_dim = word.event_dim + 1
        self.is_discrete = word.is_discrete

    def check(self, value: Tensor) -> Tensor:
        return (self.word.check(value) | is_blank(value, self.word.event_dim)).all(-1)


def latent(emission: td.Distribution, x: Tensor) -> Tensor:
    """e = f⁻¹(x), or x itself where there is no flow."""
    for transform in reversed(getattr(emission, "transforms", [])):
        x = transform.inv(x)
    return x


def _steps(transforms: Iterable[td.Transform]) -> list[td.Transform]:
    """Compositions taken apart, since they find their determinant by running all over again."""
    plain = td.ComposeTransform, ComposeTransformModule
    nested = (_steps(t.parts) if type(t) in plain else [t] for t in transforms)  # type: ignore[attr-defined]
    return [step for steps in nested for step in steps]


def distinct_table(emission: td.Distribution, x: Tensor) -> Tensor:
    """[N, K], without the N × K × D tensor of `log_prob` where the family is known."""
    kind = type(emission).log_prob
    if kind is td.TransformedDistribution.log_prob and len(emission.event_shape) == 1:
        assert isinstance(emission, td.TransformedDistribution)
        if emission.base_dist.event_shape == emission.event_shape:
            # The tag axis stays at size 1, unless a transform differs by tag.
            e, log_det = x[:, None], x.new_zeros(())
            for transform in reversed(_steps(emission.transforms)):
                x_side, e = e, transform.inv(e)
                term = transform.log_abs_det_jacobian(e, x_side)
                log_det = log_det + (term if transform.domain.event_dim else term.sum(-1))
            base = emission.base_dist
            return (distinct_table(base, e[:, 0]) if e.size(1) == 1 else base.log_prob(e)) - log_det
    if isinstance(emission, td.Independent) and len(emission.event_shape) == 1:
        normal = emission.base_dist
        if type(normal).log_prob is td.Normal.log_prob:
            # Far from 0, the expanded square would lose digits.
            centre = normal.loc.detach().median(0).values
            x, mean, precision = x - centre, normal.loc - centre, normal.scale**-2
            constant = (mean**2 * precision + math.log(2 * math.pi) - precision.log()).sum(-1)
            return torch.addmm(-0.5 * constant, x, (mean * precision).T).addmm(
                x * x, precision.T, alpha=-0.5
            )
    if isinstance(emission, td.Categorical):
        return emission.logits.T[x.long()]
    return emission.log_prob(x[:, None])


def word_table(emission: td.Distribution, x: Tensor) -> Tensor:
    """log p(x_n | tag k) as [N, K], for words [N, ...] and an emission of batch shape [K]."""
    if isinstance(emission, td.TransformedDistribution) and x.dim() == 2 and not x.requires_grad:
        # Text repeats its words, and the flow need only see each once.
        sums, copy_of = x.sum(-1, dtype=torch.float64).unique(return_inverse=True)
        rows = torch.arange(len(x), device=x.device)
        distinct = x[rows.new_empty(len(sums)).scatter_(0, copy_of, rows)]
        if len(distinct) < len(x) and torch.equal(distinct[copy_of], x):
            return distinct_table(emission, distinct).index_select(0, copy_of)
    return distinct_table(emission, x)


def sentence_table(emission: td.Distribution, x: Tensor, observed: Tensor) -> Tensor:
    """The same as [..., T, K] for sentences [..., T, ...], and 0 where not `observed` [..., T]."""
    if len(emission.batch_shape) == 1:
        rows = word_table(emission, x[observed])
        return rows.new_zeros(*observed.shape, rows.size(-1)).index_put((observed,), rows)
    x = keep(x, observed, any_word(emission, x, observed))
    # Positions go first, so that the emission's own batch lines up with the sentences.
    by_position = x.movedim(observed.dim() - 1, 0).unsqueeze(observed.dim())
    return keep(emission.log_prob(by_position).movedim(0, -2), observed, 0)
