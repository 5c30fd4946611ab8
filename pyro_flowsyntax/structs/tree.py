"""The inside algorithm over projective trees with latent tags.

It takes O(T³K + T²K²) time and O(T²K) memory. A head's left and right halves are built apart,
indexed by its tag. Joined, and summed over the head's position, they give a whole subtree per
span and tag. That meets the attachment table once per span, and then extends a neighbouring half.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from . import tree_cpu
from .compiled import with_gradient
from .semiring import (
    IMPOSSIBLE,
    LOG,
    Semiring,
    centre_emission,
    expected_counts,
    floor,
    rescalable,
    restore_infinity,
)

LEFT, RIGHT = 0, 1
GO, STOP = 0, 1
# Wider spans are recomputed in the backward pass; kept, they would take O(T³K) memory.
_WIDEST_KEPT = 24


class TreeScores(NamedTuple):
    """Valence is 0 before a side's first dependent and 1 after."""

    root: Tensor  # [G, K]
    decision: Tensor  # [G, K head, 2 sides, 2 valences, 2 (go, stop)]
    attachment: Tensor  # [G, K head, 2 sides, 1 or 2 valences, K dependent]
    emission: Tensor  # [B, T, K]


class Chart(NamedTuple):
    """Each list is indexed by the span's width w, and holds [B, T - w starts, ..., K head]."""

    left: list[Tensor]  # a head at the span's end, with its left dependents so far
    right: list[Tensor]  # a head at the span's start, with its emission and right dependents
    to_left: list[Tensor]  # [.., 2 valences, K]: a head takes the span as its next left dependent
    to_right: list[Tensor]
    rooted: list[Tensor]  # [B]: the first w + 1 words as a whole sentence


def _grow(scores: TreeScores, penalty: float, ring: Semiring, *lists: list[Tensor]) -> tuple:
    """The chart's entries for the next width, from the narrower ones."""
    left, right, to_left, to_right = lists
    width, (batch, size, tags) = len(left), scores.emission.shape
    count = size - width
    distance = penalty * torch.arange(width + 1).to(scores.emission)[:, None, None, None]
    if width == 0:
        new_left, new_right = torch.zeros_like(scores.emission), scores.emission
    else:  # A half of width k takes the subtree that fills the rest of the span.
        lefts = [
            left[k][:, width - k :] + to_left[width - k - 1][:, :count, min(k, 1)]
            for k in range(width)
        ]
        rights = [
            right[k][:, :count] + to_right[width - k - 1][:, k + 1 :, min(k, 1)]
            for k in range(width)
        ]
        new_left = ring.sum(torch.stack(lefts) - distance[1:], 0)
        new_right = ring.sum(torch.stack(rights) - distance[1:], 0)

    # The head is k words into the span, and stops on both sides: [k, B, starts, K].
    left, right = [*left, new_left], [*right, new_right]
    stop = scores.decision[:, None, ..., STOP]
    subtrees = torch.stack([
        left[k][:, :count] + right[width - k][:, k:]
        + (stop[..., LEFT, min(k, 1)] + stop[..., RIGHT, min(width - k, 1)])
        for k in range(width + 1)
    ])  # fmt: skip

    attached = []
    for side, to_edge in (LEFT, distance.flip(0)), (RIGHT, distance):
        table = scores.attachment[:, :, side].transpose(1, 3).flatten(2)  # [G, K, valences × K]
        taken = ring.matmul(ring.sum(subtrees - to_edge, 0), table).view(batch, count, -1, tags)
        attached.append(taken + scores.decision[:, None, :, side, :, GO].mT)
    rooted = ring.sum(ring.sum(subtrees[:, :, 0], 0) + scores.root, -1)
    return new_left, new_right, *attached, rooted


def inside(
    scores: TreeScores, lengths: Tensor, ring: Semiring, penalty: float = 0.0
) -> tuple[Tensor, Chart]:
    """The total score [B] and the chart. An arc loses `penalty` per word of its length."""
    emission, shift = centre_emission(scores.emission, lengths)
    grow = partial(
        _grow, TreeScores(*map(floor, scores._replace(emission=emission))), penalty, ring
    )
    chart = Chart([], [], [], [], [])
    for width in range(emission.size(1)):
        narrower = [entries.copy() for entries in chart[:4]]
        if width > _WIDEST_KEPT and torch.is_grad_enabled():
            grown = checkpoint(grow, *narrower, use_reentrant=False)
        else:
            grown = grow(*narrower)
        for entries, entry in zip(chart, grown, strict=True):
            entries.append(entry)
    total = torch.stack(chart.rooted, 1).gather(1, lengths[:, None] - 1)[:, 0]
    return restore_infinity(total + shift), chart


def log_partition(scores: TreeScores, lengths: Tensor, penalty: float = 0.0) -> Tensor:
    """The log of the summed weight of all tagged trees [B]."""

    def plain(*tables: Tensor) -> Tensor:
        return inside(TreeScores(*tables), lengths, LOG, penalty)[0]

    if scores.emission.is_cpu and rescalable(*scores[:3]):
        return with_gradient(partial(tree_cpu.counts, lengths, penalty), plain, scores)
    return plain(*scores)


@torch.no_grad()
def marginals(scores: TreeScores, lengths: Tensor, penalty: float = 0.0) -> tuple[Tensor, Tensor]:
    """Those of arcs [B, T dependent, T + 1 head], the root being head 0, and of tags [B, T, K].

    The chart does not know an arc's two ends at once, so this takes O(T⁴K + T³K²) time.
    """
    if rescalable(*scores[:3]):
        return tree_cpu.marginals(lengths, penalty, *scores)
    _, counts = expected_counts(
        lambda *tables: log_partition(TreeScores(*tables), lengths, penalty), scores, len(lengths)
    )
    return arc_marginals_by_marking(scores, lengths, penalty), counts[-1]


def arc_marginals_by_marking(scores: TreeScores, lengths: Tensor, penalty: float) -> Tensor:
    """Gives each tag three copies: plain, marked, and child of the marked.

    When word h alone is marked, the marginals of the third copies tell its dependents.
    """
    batch, size, tags = scores.emission.shape
    ban = scores.emission.new_tensor([0, IMPOSSIBLE])
    child = ban[torch.tensor([[0, 0, 1], [1, 1, 0], [0, 0, 1]])]  # [head's copy, dependent's copy]
    child = child.repeat_interleave(tags, 0).repeat_interleave(tags, 1)[:, None, None]
    grammar = (
        scores.root.repeat(1, 3) + child[0, 0, 0],
        scores.decision.repeat(1, 3, 1, 1, 1),
        scores.attachment.repeat(1, 3, 1, 1, 3) + child,
    )
    arcs = scores.emission.new_zeros(batch, size, size + 1)
    for head in range(size):
        banned = torch.tensor([[1, 0, 1] if word == head else [0, 1, 0] for word in range(size)])
        emission = scores.emission.repeat(1, 1, 3) + ban[banned].repeat_interleave(tags, 1)
        _, (counts,) = expected_counts(
            lambda table: log_partition(TreeScores(*grammar, table), lengths, penalty),
            [emission],
            batch,
        )
        arcs[..., head + 1] = counts[..., 2 * tags :].sum(-1)
        arcs[:, head, 0] = counts[:, head].sum(-1)
    arcs[..., 0] -= arcs[..., 1:].sum(-1)
    return arcs.clamp(min=0)
