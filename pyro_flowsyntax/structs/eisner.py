"""Eisner's algorithm, for trees whose scores depend on which words an arc joins.

Its chart knows both ends of an arc and their tags. So with up to M tags possible for a word, it
takes O(T³M²) time and O(T²M²) memory.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from . import derivations
from .compiled import differentiable_kernel, in_threads, to_array
from .derivations import Item, Ways
from .potentials import GO, LEFT, RIGHT, STOP, TreePotentials, look_up, select
from .semiring import (
    LOG,
    MAX,
    Semiring,
    centre_emission,
    expected_counts,
    floor,
    restore_infinity,
    valid_positions,
)

LARGEST = 5000  # the most that T × M may be
_ENTRIES_AT_ONCE = 4_000_000


class Chart(NamedTuple):
    """The lists are indexed by side, and their tensors are [B, T heads, distance, M head]."""

    tags: Tensor  # [B, T, M]
    link: Tensor  # [B, T head, T dependent, 2 valences, M head, M dependent]
    half: list[Tensor]  # a head with its dependents on one side so far
    closed: list[Tensor]  # the same, once it has stopped
    last: list[Tensor]  # [.., M dependent]: up to its outermost dependent, from distance 1
    rooted: Tensor  # [B, T, M]


def possible_tags(emission: Tensor, lengths: Tensor) -> Tensor:
    """Return [B, T, M]: each word's tags that are not ruled out, then others to fill the row."""
    possible = ~emission.isneginf() & valid_positions(lengths, emission.size(1))[..., None]
    most = max(int(possible.sum(-1).max()), 1)
    if emission.size(1) * most > LARGEST:
        raise InputError(
            f"with scores for single arcs or words, length × tags may be {LARGEST:,}, and here it "
            f"is {emission.size(1)} × {most}; `prune` the posterior first"
        )
    return possible.byte().topk(most).indices


def _spell_out(scores: TreePotentials, tags: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the scores of roots [B, T, M], stops [B, T, 2, 2, M] and links, for the given tags.

    A root's score and a link's include the emission of the word that it brings in.
    """
    batch, size, _ = tags.shape
    b, t = (torch.arange(n, device=tags.device) for n in (batch, size))
    entries = b[:, None, None], t[:, None], tags
    root, decision, attachment = (look_up(table, *entries) for table in scores.grammar)
    word, arcs = scores.emission[entries], scores.all_arcs()
    decided = decision.movedim(2, -2)  # [B, T, side, valence, M, 2]
    side = (t > t[:, None]).long()  # [head, dependent]
    taken = attachment.movedim(2, -2) + decided[..., GO, None]  # [B, T, side, valence, M, K]
    link = taken[b[:, None, None, None], t[:, None, None], side[..., None], :, :, tags[:, None]]
    link = link.movedim(3, -1) + (arcs[..., 1:].mT[..., None] + word[:, None])[..., None, None, :]
    return floor(root + word + arcs[..., :1]), floor(decided[..., STOP]), floor(link)


def inside(scores: TreePotentials, lengths: Tensor, ring: Semiring) -> tuple[Tensor, Chart]:
    """Return the total score [B] of the projective trees with one root, and the chart."""
    tags = possible_tags(scores.emission, lengths)
    emission, shift = centre_emission(scores.emission, lengths)
    root, stop, link = _spell_out(scores._replace(emission=emission), tags)
    batch, size, most = root.shape
    half = [root.new_zeros(batch, size, 1, most)] * 2
    last = [root.new_zeros(batch, size, 0, most, most)] * 2
    closed = [stop[:, :, LEFT, :1], stop[:, :, RIGHT, :1]]
    by_end = closed.copy()  # `closed`, by the position of the far end
    for width in range(1, size):
        valence = torch.arange(width, device=root.device).clamp(max=1)
        early, late = slice(size - width), slice(width, None)
        for side, head, end in (LEFT, late, early), (RIGHT, early, late):
            offset = width if side == RIGHT else -width
            arc = link.diagonal(offset, 1, 2).movedim(-1, 1)[:, :, valence]
            inner = closed[1 - side][:, end, :width].flip(2)
            joined = half[side][:, head, ..., None] + inner[..., None, :] + arc
            last[side] = _append(last[side], head, ring.sum(joined, 2))
            outer = by_end[side][:, end].flip(2)
            grown = ring.sum(ring.sum(last[side][:, head] + outer[..., None, :], -1), 2)
            half[side] = _append(half[side], head, grown)
            stopped = grown + stop[:, head, side, 1]
            closed[side] = _append(closed[side], head, stopped)
            by_end[side] = _append(by_end[side], end, stopped)
    words = torch.arange(size, device=root.device)
    remaining = (lengths[:, None] - 1 - words)[..., None]  # [B, T, 1]
    right = closed[RIGHT].take_along_dim(remaining.clamp(min=0)[..., None], 2)[:, :, 0]
    rooted = floor((root + closed[LEFT][:, words, words] + right).where(remaining >= 0, -torch.inf))
    total = ring.sum(rooted.flatten(1), -1) + shift
    return restore_infinity(total), Chart(tags, link, half, closed, last, rooted)


def _append(chart: Tensor, rows: slice, values: Tensor) -> Tensor:
    column = chart.new_zeros(*chart.shape[:2], *chart.shape[3:])
    column[:, rows] = values
    return torch.cat([chart, column[:, :, None]], 2)


def log_partition_in_torch(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return the log of the summed weight of all tagged trees [B], on any device."""
    total, _ = inside(scores, lengths, LOG)
    return total


def log_partition(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return the same as `log_partition_in_torch`, from the compiled kernel."""
    from . import eisner_cpu

    def in_torch(*tables: Tensor) -> Tensor:
        return log_partition_in_torch(TreePotentials().with_tables(tables), lengths)

    in_kernel = partial(eisner_cpu.counts, lengths, possible_tags(scores.emission, lengths))
    tables = *scores.grammar, scores.emission, scores.all_arcs()
    return differentiable_kernel(in_kernel, in_torch, tables)


def marginals_in_torch(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the marginals of arcs [B, T dependent, T + 1 head] and of tags [B, T, K]."""
    return _marginals(log_partition_in_torch, scores, lengths)


def marginals(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the same as `marginals_in_torch`, from the compiled kernel."""
    return _marginals(log_partition, scores, lengths)


@torch.no_grad()
def _marginals(
    log_z: Callable[[TreePotentials, Tensor], Tensor], scores: TreePotentials, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    def total(emission: Tensor, arcs: Tensor) -> Tensor:
        return log_z(TreePotentials(*scores.grammar, emission, arcs), lengths)

    _, (tags, arcs) = expected_counts(total, [scores.emission, scores.all_arcs()], len(lengths))
    return arcs, tags


def _top_item(*chart: np.ndarray) -> Item:
    """Return the item for a whole sentence. Words h and d have the tags in columns a and b."""
    tags, link, half, closed, last, rooted = chart

    def root(size: int) -> Ways:
        def follow(way: int) -> tuple:
            h, a = divmod(way, tags.shape[1])
            return (h, tags[h, a], 0), (*grow(h, a, LEFT, h), *grow(h, a, RIGHT, size - 1 - h))

        return rooted, follow

    def grow(h: int, a: int, side: int, width: int) -> tuple[Item, ...]:
        return ((outermost, h, a, side, width),) if width else ()

    def outermost(h: int, a: int, side: int, width: int) -> Ways:
        step, k = 2 * side - 1, np.arange(1, width + 1)

        def follow(way: int) -> tuple:
            between, b = divmod(way, tags.shape[1])
            d = h + step * (between + 1)
            beyond = grow(d, b, side, width - between - 1)
            return (d, tags[d, b], h + 1), (*beyond, (boundary, h, a, side, d, b))

        return last[side, h, :width, a] + closed[side, h + step * k, width - k], follow

    def boundary(h: int, a: int, side: int, d: int, b: int) -> Ways:
        k, between = np.arange(abs(d - h)), abs(d - h) - 1
        scores = half[side, h, k, a] + closed[1 - side, d, between - k, b]

        def follow(kept: int) -> tuple:
            return (), (*grow(h, a, side, kept), *grow(d, b, 1 - side, between - kept))

        return scores + link[h, d, k.clip(max=1), a, b], follow

    return root, len(tags)


@torch.no_grad()
def top_items(scores: TreePotentials, lengths: Tensor, ring: Semiring) -> Iterator[Item | None]:
    """Yield each sentence's chart, for `derivations`; None where no tree is possible."""
    entries = possible_tags(scores.emission, lengths)[0].numel() ** 2
    for rows in torch.arange(len(lengths)).split(max(_ENTRIES_AT_ONCE // entries, 1)):
        total, chart = inside(scores.with_tables(select(scores.tables, rows)), lengths[rows], ring)
        tags, link, *sides, rooted = (
            (part if torch.is_tensor(part) else torch.stack(part, 1)).cpu().numpy()
            for part in chart
        )
        for b, size in enumerate(lengths[rows].tolist()):
            sentence = tags[b, :size], link[b], *(side[b] for side in sides), rooted[b]
            yield _top_item(*sentence) if total[b].isfinite() else None


def best_trees(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return each word's tag and head in the best tree [B, T, 2]; -1 where there is none."""
    batch, size, _ = scores.emission.shape
    trees = derivations.best_trees(top_items(scores, lengths, MAX), batch, size)
    return torch.from_numpy(trees).to(lengths)


def best_heads(arcs: Tensor, lengths: Tensor) -> Tensor:
    """Return the heads [B, T] that maximise the sum of `arcs` [B, T dependent, T + 1 head]."""
    from . import best_heads_cpu

    heads = np.full(arcs.shape[:2], -1, dtype=np.int64)
    in_threads(best_heads_cpu.best_heads, len(heads), lengths.cpu().numpy(), to_array(arcs), heads)
    return torch.from_numpy(heads).to(arcs.device)
