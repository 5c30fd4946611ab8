"""Jiang, Han and Tu 2016, "Unsupervised Neural Dependency Parsing".

The extended DMV's tables come from a network of the head's tag, the side and the valence, so that
like tags share what they learn. It is fitted to the harmonic start, and then follows the gradient
of the likelihood, where the paper has Viterbi EM.
"""

from dataclasses import replace
from typing import Any

import torch
from pyro.nn import PyroModule
from torch import Tensor, nn

from pyro_flowsyntax import stages

from .harmonic import BUILD, START, harmonic_start


class NeuralDMVPrior(PyroModule):
    def __init__(self, states: int, width: int = 10) -> None:
        super().__init__()
        self.settings: dict = {"states": states, "width": width}
        self.root = nn.Parameter(torch.zeros(states))
        self.tags = nn.Parameter(torch.randn(states, 1, 1, width))
        self.valences = nn.Parameter(torch.randn(2, width))
        self.sides = nn.Parameter(torch.randn(2, width, 2 * width) / width**0.5)
        self.decide, self.attach = nn.Linear(2 * width, 2), nn.Linear(2 * width, states)

    def hidden(self, heads: Tensor) -> Tensor:
        """[..., side, valence, 2 width], from the heads' vectors [..., 1, 1, width]."""
        return torch.einsum("...vi,sio->...svo", (heads + self.valences)[..., 0, :, :], self.sides)

    def by_tag(self) -> tuple[Tensor, ...]:
        hidden = self.hidden(self.tags).relu()
        return self.root, self.decide(hidden), self.attach(hidden)

    def forward(self) -> tuple[Tensor, ...]:
        return self.by_tag()

    @torch.enable_grad()
    def m_step(self, *counts: Tensor) -> None:
        optimiser = torch.optim.Adam(self.parameters(), 0.03)
        # The start may have scaled a table, and the smoothing keeps unseen rules in range.
        wanted = [table / table.sum() * counts[2].sum() + 0.02 for table in counts]
        for _ in range(200):
            pairs = zip(self.by_tag(), wanted, strict=True)
            torch.stack(
                [-(logits.log_softmax(-1) * n).sum() for logits, n in pairs]
            ).sum().backward()
            optimiser.step()
            optimiser.zero_grad()


def use_network(run: Any) -> Any:
    if run.source == "built":
        with run.seeded():
            run.analyser.model.prior = NeuralDMVPrior(len(run.analyser.names))
    return run


_BEGIN = BUILD, START, use_network, harmonic_start
_TRAIN = stages.SVI(epochs=10, learning_rate=0.02, emission_rate=0, noise=0)

PRESETS = {"neural-dmv": (*_BEGIN, _TRAIN)}
ON_VECTORS = {"neural-dmv": (*_BEGIN, replace(_TRAIN, emission_rate=0.15))}
