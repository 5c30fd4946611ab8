"""Tu and Honavar 2012, "Unambiguity Regularization for Inductive Learning of Probabilistic
Grammars".

A penalty of σ on the posterior's entropy makes EM count trees by q ∝ p(z | x)^(1 / (1 - σ)). At 1
that is Viterbi EM. It falls from just under 1 to 0, which is plain EM.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from pyro_flowsyntax import TreeModel, TreePotentials, stages

from .harmonic import BUILD, START, harmonic_start


def softmax_counts(model: TreeModel, x: Tensor, lengths: Tensor, sigma: float) -> list[Tensor]:
    """The expected use of root, decision and attachment, with each word at its best tag."""
    with torch.no_grad():
        posterior = model.posterior(x, lengths).prune(1)
        more = [(table * sigma / (1 - sigma)).requires_grad_() for table in model.tables()]
    # Scores per arc select the chart over each word's own tags, which is quicker for one.
    sharper = posterior.reweight(TreePotentials(*more, arcs=torch.zeros(())))  # type: ignore[misc, arg-type]
    return list(torch.autograd.grad(sharper.log_partition.sum(), more))


@dataclass(frozen=True)
class Anneal:
    steps: int = 30

    def __call__(self, run: Any) -> Any:
        model = run.analyser.model
        with run.seeded():
            for step in reversed(range(self.steps)):
                found = [
                    softmax_counts(model, x, n, step / self.steps) for x, n, _ in run.batches()
                ]
                model.prior.m_step(*map(sum, zip(*found, strict=True)))
        return run


_RECIPE = replace(BUILD, max_length=15), START, harmonic_start, Anneal()
_FLOW = stages.SVI(epochs=10, learning_rate=0.003, noise=0)

PRESETS = {"unambiguous-dmv": _RECIPE}
ON_VECTORS = {"unambiguous-dmv": (*_RECIPE, _FLOW)}
