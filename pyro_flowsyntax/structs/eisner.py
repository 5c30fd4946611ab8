"""Eisner's algorithm, for trees whose arcs are scored word by word: O(T³) time, O(T²) memory.

It serves the DMV when the tags are given, and minimum-risk decoding.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from . import eisner_cpu
from .compiled import in_threads, to_array, with_gradient
from .semiring import LOG, MAX, Semiring, floor, rescalable
from .tree import LEFT, RIGHT


class ArcScores(NamedTuple):
    root: Tensor  # [B, T]
    stop: Tensor  # [B, T, 2 sides, 2 valences]
    arc: Tensor  # [B, T head, T dependent, 2 valences]


def inside(scores: ArcScores, lengths: Tensor, ring: Semiring) -> Tensor:
    """The total score [B] of the projective trees with one root."""
    root, stop, arc = map(floor, scores)
    batch, size = root.shape
    # Each chart is [B, T heads, distance from the head], and gains a column per width.
    half = [root.new_zeros(batch, size, 1)] * 2  # a head with its dependents on one side so far
    last = [root.new_zeros(batch, size, 0)] * 2  # the same, up to its outermost dependent only
    # Stopped halves, [B, T, width], by the position of their head and of their far end.
    by_head = by_end = [stop[..., LEFT, :1], stop[..., RIGHT, :1]]
    for width in range(1, size):
        valence = torch.arange(width, device=root.device).clamp(max=1)
        early, late = slice(size - width), slice(width, None)
        by_head, by_end = by_head.copy(), by_end.copy()
        stopped = []
        for side, head, end in (LEFT, late, early), (RIGHT, early, late):
            link = arc.diagonal(width if side else -width, 1, 2).mT[..., valence]
            joined = half[side][:, head] + by_head[1 - side][:, end].flip(-1) + link
            last[side] = _append(last[side], head, ring.sum(joined, -1))
            grown = ring.sum(last[side][:, head] + by_end[side][:, end].flip(-1), -1)
            half[side] = _append(half[side], head, grown)
            stopped.append((side, head, end, grown + stop[:, head, side, 1]))
        for side, head, end, column in stopped:
            by_head[side] = _append(by_head[side], head, column)
            by_end[side] = _append(by_end[side], end, column)
    words = torch.arange(size, device=root.device)
    remaining = lengths[:, None] - 1 - words  # [B, T]
    right = by_head[RIGHT].gather(2, remaining.clamp(min=0)[..., None])[..., 0]
    whole = root + by_head[LEFT].diagonal(0, 1, 2) + right
    return ring.sum(floor(whole.where(remaining >= 0, -torch.inf)), -1)


def _append(chart: Tensor, rows: slice, values: Tensor) -> Tensor:
    column = chart.new_zeros(chart.shape[:2])
    column[:, rows] = values
    return torch.cat([chart, column[..., None]], -1)


def log_partition(scores: ArcScores, lengths: Tensor) -> Tensor:
    def plain(*tables: Tensor) -> Tensor:
        return inside(ArcScores(*tables), lengths, LOG)

    if scores.root.is_cpu and scores.root.size(1) <= eisner_cpu.LONGEST and rescalable(*scores):
        return with_gradient(partial(eisner_cpu.counts, lengths), plain, scores)
    return plain(*scores)


def best_score(scores: ArcScores, lengths: Tensor) -> Tensor:
    """The best tree's score [B], whose gradient marks that tree's parts."""
    return inside(scores, lengths, MAX)


def best_heads(arcs: Tensor, lengths: Tensor) -> Tensor:
    """The heads [B, T] of the tree with the greatest sum of arcs [B, T dependent, T + 1 head]."""
    heads = np.full(arcs.shape[:2], -1, dtype=np.int64)
    in_threads(eisner_cpu.best_heads, len(heads), lengths.cpu().numpy(), to_array(arcs), heads)
    return torch.from_numpy(heads).to(arcs.device)
