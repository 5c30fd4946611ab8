"""Emissions. An emission is a module that maps tags [...] to a distribution over words.

Its `m_step`, if it has one, takes distinct words [V, ...] and their expected counts [V, K].
"""

from typing import Any, Protocol, runtime_checkable

import torch
from pyro import distributions as dist
from pyro.nn import PyroModule
from pyro.ops.indexing import Vindex
from torch import Tensor, nn
from torch.distributions import Distribution

from .flows import Flow, LooseParts, current_transform, forget_results
from .naming import Part
from .priors import log_probabilities, set_to_counts


@runtime_checkable
class Fittable(Protocol):
    """A prior or an emission that can set its own parameters from expected counts."""

    def m_step(self, *counts: Tensor) -> None:
        """Set the parameters to those that best explain the expected counts."""


class CategoricalEmission(Part):
    """Each tag has a table of probabilities over a vocabulary, as in a classic HMM.

        x ~ Categorical(softmax(logits[z]))

    Args:
        states: K, the number of tags.
        words: V, the size of the vocabulary. Words are the ids 0 to V - 1.

    Example:
        >>> emission = CategoricalEmission(states=3, words=10)
        >>> emission(torch.tensor([0, 2])).probs.shape
        torch.Size([2, 10])
    """

    def __init__(self, states: int, words: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(0.1 * torch.randn(states, words))

    def forward(self, tags: Tensor) -> Distribution:
        """Return the distribution over word ids for each of these tags [...]."""
        return dist.Categorical(logits=_rows(log_probabilities(self.logits), tags))

    def m_step(self, words: Tensor, counts: Tensor) -> None:
        """Set the probabilities to the smoothed expected counts [V, K] of the word ids [V]."""
        totals = torch.zeros_like(self.logits).index_add(1, words, counts.T.to(self.logits))
        set_to_counts(self.logits, totals, smoothing=1e-3)


class GaussianEmission(Part):
    """Each tag has a Gaussian over word vectors, with a diagonal covariance.

        x ~ Normal(mean[z], diag(variance))

    Args:
        states: K, the number of tags.
        dimensions: D, the size of a vector.
        variance: A number or [D]. By default it is 1 until a trainer sets it from the data.
        per_tag: Give each tag a variance of its own.
        learn_variance: Let SVI change the variance. It then stays above a tenth of where it
            began, since a tag that owns one word would shrink onto that word's vector.

    Example:
        >>> emission = GaussianEmission(states=3, dimensions=5, variance=0.5)
        >>> emission(torch.tensor([0, 2])).sample().shape
        torch.Size([2, 5])
    """

    base_variance: Tensor

    def __init__(
        self,
        states: int,
        dimensions: int,
        variance: float | Tensor | None = None,
        per_tag: bool = False,
        learn_variance: bool = False,
    ) -> None:
        super().__init__()
        self.register_buffer("base_variance", torch.ones(states if per_tag else 1, dimensions))
        self.variance_from_data = variance is None
        if variance is not None:
            self.base_variance *= variance
        self.mean = nn.Parameter(0.1 * torch.randn(states, dimensions) * self.base_variance.sqrt())
        self.log_ratio: nn.Parameter | None = None
        if learn_variance:
            self.log_ratio = nn.Parameter(torch.zeros_like(self.base_variance))

    @property
    def variance(self) -> Tensor:
        """[K, D], the variance of each tag in each dimension."""
        variance, log_ratio = self.base_variance, self.log_ratio
        if log_ratio is not None:
            variance = variance * (0.1 + 0.9 * log_ratio.exp())
        return torch.broadcast_tensors(variance, self.mean)[0]

    def forward(self, tags: Tensor) -> Distribution:
        """Return the distribution over vectors [D] for each of these tags [...]."""
        return dist.Normal(_rows(self.mean, tags), _rows(self.variance, tags).sqrt()).to_event(1)

    @torch.no_grad()
    def m_step(self, vectors: Tensor, counts: Tensor) -> None:
        """Set each tag's mean to that of the vectors [V, D], weighted by the counts [V, K].

        A tag that has no words keeps its mean.
        """
        tag_counts = counts.sum(0)[:, None]
        means = counts.T @ vectors / tag_counts
        self.mean.copy_(means.where(tag_counts > 1e-10, self.mean))


class FlowEmission(Part):
    """A latent vector from another emission, passed through an invertible function.

        e ~ base(z)        x = f(e)        p(x | z) = base(f⁻¹(x) | z) · |det ∂f⁻¹/∂x|

    With a Gaussian base, this is the emission of He, Neubig and Berg-Kirkpatrick (2018).

    Args:
        base: The emission of the latent vectors.
        flow: f, any transform with an analytic inverse, such as `nice(...)` or one of Pyro's.
            It may also be a module that builds one, such as a flow of zuko's. Either way, its
            weights and constants are trained and saved with the emission.

    Example:
        >>> from pyro_flowsyntax import nice
        >>> emission = FlowEmission(GaussianEmission(states=3, dimensions=5), nice(5, layers=4))
        >>> emission(torch.arange(3)).log_prob(torch.zeros(5)).shape
        torch.Size([3])
    """

    def __init__(self, base: PyroModule, flow: Flow) -> None:
        super().__init__()
        self.base = base
        self.flow = flow

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "flow":
            loose_parts = LooseParts(value)
            for old in "flow", "loose_parts":
                self._modules.pop(old, None)
                vars(self).pop(old, None)
            if not loose_parts.is_empty:
                self.add_module("loose_parts", loose_parts)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        forget_results(self.flow)
        return super().__getstate__()

    def forward(self, tags: Tensor) -> Distribution:
        """Return the distribution over observed vectors for each of these tags [...]."""
        getattr(self, "loose_parts", None)  # Pyro registers a module's weights when it is read.
        f = current_transform(self.flow)
        base = self.base(tags)
        if isinstance(self.base, FlowEmission):  # Then e is what lies under both flows.
            return dist.TransformedDistribution(base.base_dist, [*base.transforms, f])
        return dist.TransformedDistribution(base, [f])


def base_emission(emission: nn.Module) -> nn.Module:
    """Return the emission of the latent vectors, which is `emission` itself if it has no flow."""
    while isinstance(emission, FlowEmission):
        emission = emission.base
    return emission


def _rows(table: Tensor, tags: Tensor) -> Tensor:
    """Return `table[tags]` for a table [K, n], which has more axes if each particle draws one."""
    if table.dim() == 2:
        return table[tags]
    # The collapsed form asks for all the tags at once, and each particle's sentences share them.
    if tags.dim() == 1 and table.size(-3) == 1:
        return table[..., tags, :]
    return Vindex(table)[..., tags, :]
