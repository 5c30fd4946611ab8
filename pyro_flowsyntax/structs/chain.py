"""The forward algorithm, Viterbi and sampling on a tag chain: O(TK²) time, O(TK) memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .compiled import fastest, in_threads, to_array
from .derivations import Item, Ways
from .potentials import ChainPotentials, look_up
from .semiring import LOG, MAX, Semiring, centre_emission, floor, restore_infinity, valid_positions

_FEW = 2000  # words, which numpy decodes in less time than the kernels take to load


def _into_each_word(scores: ChainPotentials) -> Tensor:
    """The transitions as [G, T, K, K]."""
    return floor(scores.transition).expand(-1, scores.emission.size(1), -1, -1)


def forward(scores: ChainPotentials, lengths: Tensor, ring: Semiring) -> tuple[Tensor, Tensor]:
    """The total score [B], and for each position the prefixes' scores by last tag [B, T, K]."""
    emission, total = centre_emission(scores.emission, lengths)
    moves = floor(scores.transition).unbind(1)
    prefixes: list[Tensor] = []
    for t, word in enumerate(floor(emission).unbind(1)):
        if prefixes:
            prefix = ring.matmul(prefixes[-1][:, None], moves[t % len(moves)])[:, 0] + word
        else:
            prefix = floor(scores.initial) + word
        step = ring.sum(prefix, -1)
        total = total + step.where(t < lengths, 0)
        prefixes.append(prefix - step[:, None])
    return restore_infinity(total), torch.stack(prefixes, 1)


def log_partition(scores: ChainPotentials, lengths: Tensor) -> Tensor:
    """The log of the summed weight of all tag sequences [B]."""

    def plain(*tables: Tensor) -> Tensor:
        return forward(ChainPotentials(*tables), lengths, LOG)[0]

    if scores.transition.size(1) > 1:
        return plain(*scores)
    from . import chain_cpu

    return fastest(partial(chain_cpu.counts, lengths), plain, scores, grammar=scores[:2])


@torch.no_grad()
def trace_back(scores: ChainPotentials, lengths: Tensor, samples: int | None = None) -> Tensor:
    """Tags [samples, B, T], -1 on padding; without `samples`, the one best sequence."""
    total, prefixes = forward(scores, lengths, MAX if samples is None else LOG)
    batch, size, _ = prefixes.shape
    lengths = lengths.masked_fill(total.isneginf(), 0)
    into = _into_each_word(scores).mT.expand(batch, -1, -1, -1)  # [B, T, K to, K from]
    sentences = torch.arange(batch, device=lengths.device)
    tags = lengths.new_full((1 if samples is None else samples, batch, size + 1), -1)
    for t in reversed(range(size)):
        following = tags[..., t + 1]
        onward = into[sentences, (t + 1) % size, following]
        odds = prefixes[:, t] + onward.where(following[..., None] >= 0, 0)
        if samples is not None:
            odds = odds - torch.empty_like(odds).exponential_().log()  # Gumbel noise
        tags[..., t] = odds.argmax(-1).where(t < lengths, -1)
    return tags[..., :size]


def viterbi(scores: ChainPotentials, lengths: Tensor) -> Tensor:
    """The best tags [B, T], -1 on padding and where no sequence is possible."""
    if scores.emission.is_cpu and scores.transition.size(1) == 1:
        valid = valid_positions(lengths, scores.emission.size(1))
        tables = scores.initial, scores.transition[:, 0], scores.emission[valid]
        tags = best_tags(*tables, torch.arange(len(tables[2])), lengths)
        return torch.full(valid.shape, -1).masked_scatter(valid, tags)
    return trace_back(scores, lengths)[0]


def best_tags(
    initial: Tensor,  # [G, K]
    transition: Tensor,  # [G, K, K]
    emission: Tensor,  # [V, K]
    words: Tensor,  # [N] rows of `emission`, sentence after sentence
    lengths: Tensor,  # [B]
) -> Tensor:
    """Viterbi without padding, on the CPU: [N], and -1 where no sequence is possible."""
    tables, sizes = map(to_array, (initial, transition, emission)), lengths.contiguous().numpy()
    path = np.full(len(words), -1, dtype=np.int64)
    arguments = sizes.cumsum() - sizes, sizes, words.long().contiguous().numpy(), *tables, path
    if len(words) <= _FEW:
        _viterbi(np.arange(len(sizes)), *arguments)
    else:
        from . import chain_cpu

        in_threads(chain_cpu.viterbi, len(sizes), *arguments)
    return torch.from_numpy(path)


def _viterbi(sentences: np.ndarray, *arrays: np.ndarray) -> None:
    starts, lengths, words, initial, transition, emission, path = arrays
    for b in sentences:
        own, table = slice(starts[b], starts[b] + lengths[b]), transition[b % len(transition)]
        best, tags = emission[words[own]], path[own]
        best[0] += initial[b % len(initial)]
        for t in range(1, len(best)):
            best[t] += (best[t - 1, :, None] + table).max(0)
        if best[-1].max() > -np.inf:
            tags[-1] = best[-1].argmax()
            for t in range(len(best) - 2, -1, -1):
                tags[t] = (best[t] + table[:, tags[t + 1]]).argmax()


def _top_item(prefixes: np.ndarray, moves: np.ndarray) -> Item:
    def prefix(t: int, following: int) -> Ways:
        scores = prefixes[t] + (moves[t + 1, :, following] if following >= 0 else 0)
        return scores, lambda tag: ((t, tag), ((prefix, t - 1, tag),) if t else ())

    return prefix, len(prefixes) - 1, -1


@torch.no_grad()
def top_items(scores: ChainPotentials, lengths: Tensor, ring: Semiring) -> Iterator[Item | None]:
    """Each sentence's chart, for `derivations`; None where no sequence is possible."""
    total, prefixes = forward(scores, lengths, ring)
    moves = _into_each_word(scores).cpu().numpy()
    for b, length in enumerate(lengths.tolist()):
        own = prefixes[b, :length].cpu().numpy(), moves[b % len(moves)]
        yield _top_item(*own) if total[b].isfinite() else None


def score(scores: ChainPotentials, lengths: Tensor, tags: Tensor) -> Tensor:
    """The score [..., B] of given tags [..., B, T]; -inf if a word's is not a tag."""
    batch, size, states = scores.emission.shape
    b = torch.arange(batch, device=tags.device)[:, None]
    t = torch.arange(size, device=tags.device)
    real = (tags >= 0) & (tags < states)
    tags = tags.where(real, 0)
    first = scores.initial.expand(batch, -1)[b, tags[..., :1]]
    later = look_up(scores.transition, b, t[1:], tags[..., :-1], tags[..., 1:])
    words = torch.cat([first, later], -1) + scores.emission[b, t, tags]
    return words.where(real, -torch.inf).where(t < lengths[:, None], 0).sum(-1)
