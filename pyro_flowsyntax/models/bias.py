"""Fixed preferences among trees, which reweight a DMV without being part of its story."""

import copy
from typing import Any, NamedTuple

from pyro.poutine.messenger import Messenger
from torch import Size, Tensor

from .dmv import DMV, TreePosterior


class TreeBias(NamedTuple):
    """Log weights added to a tree's log-probability."""

    root: Tensor  # [K]
    attachment: Tensor  # [K head, 2 sides, 2 valences, K dependent]
    length: float = 0.0  # taken off for each word that an arc spans


class _BiasedDMV(DMV):
    bias: TreeBias

    def _flat_tables(self, batch_shape: Size) -> list[Tensor]:
        root, decision, attachment = super()._flat_tables(batch_shape)
        return [
            root + self.bias.root.to(root),
            decision,
            attachment + self.bias.attachment.to(root),
        ]

    def posterior(self, value: Tensor) -> TreePosterior:
        posterior = super().posterior(value)
        posterior._penalty = self.bias.length
        return posterior


def biased(dmv: Any, bias: TreeBias | None) -> Any:
    """For `log_prob`, which is then no longer normalised, and for `posterior`."""
    if bias is None:
        return dmv
    new = copy.copy(dmv)
    new.__class__, new.bias = _BiasedDMV, bias
    return new


class BiasMessenger(Messenger):
    """Applies the bias at every DMV site of a model."""

    def __init__(self, bias: TreeBias | None) -> None:
        super().__init__()
        self.bias = bias

    def _pyro_sample(self, msg: Any) -> None:
        if isinstance(msg["fn"], DMV):
            msg["fn"] = biased(msg["fn"], self.bias)
