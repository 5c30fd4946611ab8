"""Cai, Jiang and Tu 2017, "CRF Autoencoder for Unsupervised Dependency Parsing".

A CRF encodes the tags x as a tree y, from which each tag is drawn again, given its head's:

    p(x̂ | x) = Σ_y p(y | x) Π_d p(x̂_d | x_head(d), side)

Training raises that sum, where the paper takes its largest term. The paper's prior over
universal tags is left out, since induced classes have no such names.
"""

import math
from dataclasses import replace
from typing import Any

import torch
from pyro.distributions import Categorical
from pyro.nn import PyroModule
from torch import Tensor, nn

from pyro_flowsyntax import DMV, InputError, stages

from .harmonic import BUILD, START

_DISTANCES = -10, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 11  # where each range begins


def log_sum_over_trees(arcs: Tensor, lengths: Tensor) -> Tensor:
    """[B]. A DMV with one tag and even odds gives each tree 3T - 1 decisions, and nothing else."""
    tables = (arcs.new_zeros(shape) for shape in [(1,), (1, 2, 2, 2), (1, 2, 1, 1)])
    dmv = DMV(*tables, Categorical(arcs.new_ones(1, 1)), arcs.size(1), lengths, arcs=arcs)  # type: ignore[misc, call-arg, arg-type]
    return dmv.log_prob(lengths.new_zeros(arcs.shape[:2])) + (3 * lengths - 1) * math.log(2)


class Autoencoder(PyroModule):
    """The decoder is the DMV's root and attachments, and the encoder its scores per arc."""

    def __init__(self, states: int) -> None:
        super().__init__()
        self.settings = {"states": states}
        self.root = nn.Parameter(torch.zeros(states))
        self.attachment = nn.Parameter(torch.zeros(states, 2, 1, states))
        self.rooted = nn.Parameter(torch.zeros(states))
        self.by_distance = nn.Parameter(torch.zeros(2, states, len(_DISTANCES) + 1))
        # Of the two ends, and of each end with the other's neighbours; the last tag is an edge.
        self.pairs = nn.Parameter(torch.zeros(5, 2, states + 1, states + 1))

    def encoder(self, x: Tensor, observed: Tensor) -> Tensor:
        """[B, T dependent, T + 1 head]"""
        words, edge = torch.arange(x.size(1), device=x.device), len(self.root)
        offset = words[:, None] - words
        side, far = (
            (offset > 0).long(),
            torch.bucketize(offset, x.new_tensor(_DISTANCES), right=True),
        )
        padded = nn.functional.pad(x.where(observed, edge), (1, 1), value=edge)
        before, after, head, dependent = padded[:, :-2], padded[:, 2:], x[:, None], x[..., None]
        scores = self.by_distance[0, head, far] + self.by_distance[1, dependent, far]
        scores = scores - (offset.abs() + 2).log()  # Short arcs, as in the start.
        ends = (x, x), (before, x), (after, x), (x, before), (x, after)
        for table, (heads, dependents) in zip(self.pairs, ends, strict=True):
            scores = scores + table[side, heads[:, None], dependents[..., None]]
        return torch.cat([self.rooted[dependent], scores], -1)

    def forward(self, context: Any) -> tuple[Tensor, ...]:
        arcs, lengths = self.encoder(context.x, context.observed), context.lengths
        # Every tree has T arcs, so they share the normaliser, and repay the DMV's even decisions.
        share = (log_sum_over_trees(arcs, lengths) - (3 * lengths - 1) * math.log(2)) / lengths
        decision = self.root.new_zeros(len(self.root), 2, 2, 2)
        return self.root, decision, self.attachment, arcs - share[:, None, None]

    @torch.no_grad()
    def m_step(self, root: Tensor, decision: Tensor, attachment: Tensor) -> None:
        self.root.copy_((root + 0.1).log())
        self.attachment.copy_((attachment.sum(2, keepdim=True) + 0.1).log())


class ObservedTags(PyroModule):
    """Each tag emits itself and nothing else, which keeps the chart small."""

    def __init__(self, states: int) -> None:
        super().__init__()
        self.settings = {"states": states}
        self.register_buffer("same", torch.eye(states), False)

    def forward(self, tags: Tensor) -> Categorical:
        return Categorical(logits=self.same.log()[tags])  # type: ignore[operator]


def use_autoencoder(run: Any) -> Any:
    model, states = run.analyser.model, len(run.analyser.names)
    if next(run.batches()).x.dim() != 2:
        raise InputError("a CRF autoencoder reads tags, so its emission is discrete")
    if run.source == "built":
        model.prior, model.emission = Autoencoder(states), ObservedTags(states)
    return run


_TRAIN = stages.SVI(epochs=10, learning_rate=0.01, shrinkage=1.0)
PRESETS = {"crf-autoencoder": (replace(BUILD, extended=False), use_autoencoder, START, _TRAIN)}
