"""The optimiser of every loop."""

from collections.abc import Iterable, Mapping

import torch
from pyro.optim import PyroOptim
from torch import Tensor
from torch.optim.adam import adam

_MOMENTS = "exp_avg", "exp_avg_sq"
_USUAL: dict = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_USUAL |= {"amsgrad": False, "maximize": False, "fused": True}


class FusedAdam(PyroOptim):
    """One Adam for all the parameters, where `pyro.optim.Adam` would keep one for each.

    A parameter has the rate of the last of the `parts` that holds it, or else `rate`. Each rate
    falls in a straight line, to reach 0 after `steps`. The gradient's norm is cut to `clip`.
    """

    def __init__(
        self,
        rate: float,
        steps: float,
        parts: Mapping[torch.nn.Module, float],
        clip: float | None = None,
        shrinkage: float = 0.0,
    ) -> None:
        super().__init__(torch.optim.Adam, {})
        self.rate, self.steps, self.clip, self.step = rate, steps, clip, 0
        self.options: dict = _USUAL | {"weight_decay": shrinkage}
        self.rates: dict[Tensor, float] = {
            parameter: own for part, own in parts.items() for parameter in part.parameters()
        }
        self.state: dict[Tensor, dict[str, Tensor]] = {}

    def __call__(self, params: Iterable[Tensor], *args: object, **kwargs: object) -> None:
        for parameter in params:
            if parameter not in self.state:
                self.rates.setdefault(parameter, self.rate)
                self.state[parameter] = {name: torch.zeros_like(parameter) for name in _MOMENTS}
                self.state[parameter]["step"] = parameter.new_zeros((), dtype=torch.float32)
        groups: dict[float, list[Tensor]] = {}
        for parameter, rate in self.rates.items():
            if parameter.grad is not None and parameter in self.state:
                groups.setdefault(rate, []).append(parameter)
        if self.clip:
            torch.nn.utils.clip_grad_norm_([p for own in groups.values() for p in own], self.clip)
        for rate, own in groups.items():
            first, second, steps = ([self.state[p][k] for p in own] for k in (*_MOMENTS, "step"))
            gradients: list = [parameter.grad for parameter in own]
            # The function, since making a `torch.optim.Adam` spends seconds on imports.
            with torch.no_grad():
                rate *= 1 - self.step / self.steps
                adam(own, gradients, first, second, [], steps, lr=rate, **self.options)
        self.step += 1
