"""Which algorithm a batch of trees needs, and the marginals of its arcs with their gradient."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import eisner, tree
from .potentials import TreePotentials

_STEP = 1e-5  # in float64 this leaves about nine digits


def algorithm_for(scores: TreePotentials) -> ModuleType:
    """Both have `log_partition`, `marginals` and `top_items`."""
    return eisner if scores.by_word else tree


class _ArcMarginals(torch.autograd.Function):
    """Marginals are the gradient of log Z, and second derivatives commute.

    So the gradient of Σ weights × marginals is how the tables' expected counts move when the arcs'
    scores move along the weights (Domke 2010). Two passes of a kernel measure that, where autograd
    would keep O(T³K²) numbers.
    """

    @staticmethod
    def forward(ctx: Any, penalty: float, lengths: Tensor, *tables: Tensor) -> Tensor:
        ctx.form = TreePotentials(length_penalty=penalty)
        ctx.save_for_backward(lengths, *tables)
        scores = ctx.form.with_tables(tables)
        return algorithm_for(scores).marginals(scores, lengths)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        lengths, *tables = ctx.saved_tensors
        step = _STEP / (float(weights.abs().max()) or 1)
        nudge = step * weights.double()
        with torch.enable_grad():
            exact = [table.detach().double().requires_grad_() for table in tables]
            up, down = (
                eisner.log_partition(ctx.form.with_tables(exact).plus(change), lengths).sum()
                for change in (TreePotentials(arcs=nudge), TreePotentials(arcs=-nudge))
            )
            moved = torch.autograd.grad(up - down, exact)
        return None, None, *((slope / (2 * step)).to(weights) for slope in moved)


def arc_marginals(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """[B, T dependent, T + 1 head], differentiable once."""
    return _ArcMarginals.apply(scores.length_penalty, lengths, *scores.tables)
