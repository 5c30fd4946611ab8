"""Volume-preserving couplings (NICE: Dinh, Krueger and Bengio 2014)."""

import copy
from typing import Self

import torch
from pyro.distributions import ComposeTransformModule, TransformModule, constraints
from torch import Tensor, nn


class AdditiveCoupling(TransformModule):
    """Keeps one half of a vector and shifts the other by a network of it: (a, b) → (a, b + g(a)).

    The Jacobian is triangular with a unit diagonal, so its determinant is 1. The last layer of
    g starts at zero, which makes a new coupling the identity.

    Args:
        dimensions: The vector's size, odd or even, at least 2.
        flip: Keep the second half instead of the first.
        hidden: The width of g's two ReLU layers. By default half of `dimensions`, at least 16.
    """

    domain = constraints.real_vector
    codomain = constraints.real_vector
    bijective = True

    def __init__(self, dimensions: int, flip: bool = False, hidden: int | None = None) -> None:
        super().__init__()
        if dimensions < 2:
            raise ValueError(f"a coupling needs at least 2 dimensions, not {dimensions}")
        self.flip, dimensions = flip, int(dimensions)
        self.halves = [dimensions // 2, dimensions - dimensions // 2]
        kept, shifted = reversed(self.halves) if flip else self.halves
        self.hidden = hidden = int(hidden or max(dimensions // 2, 16))
        last = nn.Linear(hidden, shifted)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.net = nn.Sequential(
            nn.Linear(kept, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), last
        )

    def with_cache(self, cache_size: int = 1) -> Self:
        """The same coupling, sharing its weights, which remembers its last input if asked to."""
        twin = copy.copy(self)
        vars(twin).update(vars(torch.distributions.Transform(cache_size)))
        return twin

    @torch.no_grad()
    def rewrite(self, shift: Tensor, scale: Tensor) -> None:
        """Makes it do to shift + scale × v, each [D], what it did to v."""
        kept, shifted = (1, 0) if self.flip else (0, 1)
        shifts, scales = shift.split(self.halves), scale.split(self.halves)
        first, *_, last = (layer for layer in self.net if isinstance(layer, nn.Linear))
        if last.weight.any():  # Otherwise it is new, and its first layer suits any standard input.
            weight = first.weight / scales[kept]
            first.bias.copy_(first.bias - weight @ shifts[kept])
            first.weight.copy_(weight)
        last.weight.copy_(last.weight * scales[shifted][:, None])
        last.bias.copy_(last.bias * scales[shifted])

    def _shift(self, vectors: Tensor, sign: int) -> Tensor:
        first, second = vectors.split(self.halves, dim=-1)
        if self.flip:
            return torch.cat([first.add(self.net(second), alpha=sign), second], dim=-1)
        return torch.cat([first, second.add(self.net(first), alpha=sign)], dim=-1)

    def _call(self, e: Tensor) -> Tensor:
        return self._shift(e, +1)

    def _inverse(self, x: Tensor) -> Tensor:
        return self._shift(x, -1)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(x.shape[:-1])


def nice(dimensions: int, layers: int, hidden: int | None = None) -> ComposeTransformModule:
    """A stack of additive couplings that shift the two halves in turn.

    >>> f = nice(dimensions=5, layers=4)
    >>> e = torch.randn(3, 5)
    >>> torch.allclose(f.inv(f(e)), e)
    True
    """
    return ComposeTransformModule(
        [AdditiveCoupling(dimensions, layer % 2 == 1, hidden) for layer in range(layers)]
    )
