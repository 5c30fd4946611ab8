"""The forward algorithm, Viterbi and sampling on a tag chain: O(TK²) time, O(TK) memory."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import chain_cpu
from .compiled import with_gradient
from .semiring import LOG, MAX, Semiring, centre_emission, floor, rescalable, restore_infinity


class ChainScores(NamedTuple):
    initial: Tensor  # [G, K]
    transition: Tensor  # [G, K from, K to]
    emission: Tensor  # [B, T, K]


def forward(scores: ChainScores, lengths: Tensor, ring: Semiring) -> tuple[Tensor, Tensor]:
    """The total score [B], and for each position the prefixes' scores by last tag [B, T, K]."""
    emission, total = centre_emission(scores.emission, lengths)
    transition = floor(scores.transition)
    arriving = floor(scores.initial)
    prefixes = []
    for position, word in enumerate(floor(emission).unbind(1)):
        prefix = arriving + word
        step = ring.sum(prefix, -1)
        total = total + step.where(position < lengths, 0)
        prefixes.append(prefix - step[:, None])
        arriving = ring.matmul(prefixes[-1][:, None], transition)[:, 0]
    return restore_infinity(total), torch.stack(prefixes, 1)


def log_partition(scores: ChainScores, lengths: Tensor) -> Tensor:
    """The log of the summed weight of all tag sequences [B]."""

    def plain(*tables: Tensor) -> Tensor:
        return forward(ChainScores(*tables), lengths, LOG)[0]

    if scores.emission.is_cpu and rescalable(scores.initial, scores.transition):
        return with_gradient(chain_cpu.padded_counts(lengths), plain, scores)
    return plain(*scores)


@torch.no_grad()
def trace_back(scores: ChainScores, lengths: Tensor, samples: int | None = None) -> Tensor:
    """Tags [samples, B, T], -1 on padding; without `samples`, the one best sequence."""
    prefixes = forward(scores, lengths, MAX if samples is None else LOG)[1]
    batch, size, _ = prefixes.shape
    into = floor(scores.transition).mT.expand(batch, -1, -1)  # [B, K to, K from]
    sentences = torch.arange(batch, device=lengths.device)
    tags = lengths.new_full((1 if samples is None else samples, batch, size + 1), -1)
    for position in reversed(range(size)):
        following = tags[..., position + 1]
        odds = prefixes[:, position] + into[sentences, following].where(
            following[..., None] >= 0, 0
        )
        if samples is not None:
            odds = odds - torch.empty_like(odds).exponential_().log()  # Gumbel noise
        tags[..., position] = odds.argmax(-1).where(position < lengths, -1)
    return tags[..., :size]


def viterbi(scores: ChainScores, lengths: Tensor) -> Tensor:
    """The best tags [B, T], -1 on padding."""
    if scores.emission.is_cpu:
        return chain_cpu.viterbi(*scores, lengths)
    return trace_back(scores, lengths)[0]


def score(scores: ChainScores, lengths: Tensor, tags: Tensor) -> Tensor:
    """The score [..., B] of given tags [..., B, T]."""
    batch, size, _ = scores.emission.shape
    sentences = torch.arange(batch, device=tags.device)[:, None]
    positions = torch.arange(size, device=tags.device)
    valid = positions < lengths[:, None]
    tags = tags.where(valid, 0)
    first = scores.initial.expand(batch, -1)[sentences, tags[..., :1]]
    later = scores.transition.expand(batch, -1, -1)[sentences, tags[..., :-1], tags[..., 1:]]
    words = torch.cat([first, later], -1) + scores.emission[sentences, positions, tags]
    return words.where(valid, 0).sum(-1)
