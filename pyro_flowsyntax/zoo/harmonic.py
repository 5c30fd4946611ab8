"""Klein and Manning 2004, "Corpus-Based Induction of Syntactic Structure": the harmonic start.

Each of T words is the root with probability 1 / T, and otherwise picks a head in inverse proportion
to its distance. The grammar is fitted to what those choices lead one to expect.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pyro_flowsyntax import stages

# The extended DMV on our tagger's tags, and the start that He et al. give it.
BUILD: Any
START: Any
BUILD, START = stages.PAPER_PARSER[:2]
BUILD = replace(BUILD, tagger_stages=stages.TAGGER, emission="discrete", extended=True)


def harmonic_counts(tags: Tensor, lengths: Tensor, states: int) -> list[Tensor]:
    """Root, decision and attachment, from tags [B, T]."""
    words = torch.arange(tags.size(1))
    offset, inside = words[:, None] - words, words < lengths[:, None]  # dependent less head
    own = torch.eye(states)[tags] * inside[..., None]  # [B, T, K]
    near = (1 / offset.abs()).fill_diagonal_(0) * inside[:, None] * inside[..., None]
    arcs = torch.nn.functional.normalize(near, 1, 2) * (1 - 1 / lengths)[:, None, None]
    sided = torch.stack([arcs * (offset < 0), arcs * (offset > 0)], -1)  # [B, dependent, head, 2]
    some = 1 - (1 - sided).prod(1)  # that a head has a dependent on this side
    decisions = torch.stack([some, 1 - some, sided.sum(1) - some, some], -1).unflatten(-1, (2, 2))
    attachment = torch.einsum("bhk,bdhs,bdj->ksj", own, sided, own)
    return [
        (own / lengths[:, None, None]).sum((0, 1)),
        torch.einsum("bhk,bhsvc->ksvc", own, decisions),
        attachment[:, :, None].repeat(1, 1, 2, 1),
    ]


@torch.no_grad()
def harmonic_start(run: Any) -> Any:
    """It follows `TreeStart`, which fits the emission, and replaces that stage's grammar."""
    model, states = run.analyser.model, len(run.analyser.names)
    if run.source == "built":
        with run.seeded():
            found = [
                harmonic_counts(model.posterior(x, n).mode[..., 0].cpu(), n.cpu(), states)
                for x, n, _ in run.batches()
            ]
            model.prior.m_step(*map(sum, zip(*found, strict=True)))
    return run
