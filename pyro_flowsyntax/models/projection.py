"""Taking an emission apart into e ~ base and x = f(e), for the explicit form."""

import pyro.distributions as dist
from pyro.distributions.torch_distribution import TorchDistributionMixin
from pyro.poutine import Trace
from pyro.poutine.condition_messenger import ConditionMessenger
from pyro.poutine.runtime import _PYRO_STACK
from torch import Tensor
from torch import distributions as td

from .words import has_plain_flow


def split_flow(word: td.Distribution) -> tuple[TorchDistributionMixin, td.ComposeTransform]:
    """Return the distribution of e, and the flow f, which has no parts if `word` has no flow."""
    base, transforms = word, []
    if has_plain_flow(word):
        base, transforms = word.base_dist, word.transforms
    if not isinstance(base, TorchDistributionMixin):
        base = dist.Independent(base, 0)  # Pyro cannot sample from torch's own distributions.
    return base, td.ComposeTransform(transforms)


def conditioned_value(site: str, default: Tensor | None) -> Tensor | None:
    """Return the value that `pyro.condition` is going to give a site, or else the default.

    The story must know it early: if x_t is given, then e_t, which comes first, is not drawn.
    """
    for handler in _PYRO_STACK:  # The outermost handler has the last word.
        if isinstance(handler, ConditionMessenger) and site in handler.data:
            if isinstance(handler.data, Trace):
                return handler.data.nodes[site]["value"]
            return handler.data[site]
    return default
