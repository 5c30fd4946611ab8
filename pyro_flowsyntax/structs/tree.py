"""The inside algorithm over projective trees whose arcs are scored by their tags alone.

It takes O(T³K + T²K²) time and O(T²K) memory. A head's left and right halves are built apart,
indexed by its tag. Joined, and summed over the head's position, they give a whole subtree per
span and tag. That meets the attachment table once per span, and then extends a neighbouring half.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from . import derivations
from .compiled import differentiable_kernel, to_array
from .derivations import Item, Ways
from .potentials import GO, LEFT, RIGHT, STOP, TreePotentials
from .semiring import (
    IMPOSSIBLE,
    LOG,
    MAX,
    Semiring,
    centre_emission,
    expected_counts,
    floor,
    restore_infinity,
    under_torch_func,
)

# Wider spans are recomputed in the backward pass; kept, they would take O(T³K) memory.
_WIDEST_KEPT = 24


class Chart(NamedTuple):
    """Each list is indexed by the span's width w, and holds [B, T - w starts, ..., K head]."""

    left: list[Tensor]  # a head at the span's end, with its left dependents so far
    right: list[Tensor]  # a head at the span's start, with its emission and right dependents
    to_left: list[Tensor]  # [.., 2 valences, K]: a head takes the span as its next left dependent
    to_right: list[Tensor]
    rooted: list[Tensor]  # [B]: the first w + 1 words as a whole sentence


def _grow(scores: TreePotentials, ring: Semiring, *lists: list[Tensor]) -> tuple:
    """Return the chart's entries for the next width, from the narrower ones."""
    left, right, to_left, to_right = lists
    batch, size, tags = scores.emission.shape
    width = len(left)
    count = size - width
    root, decision, attachment = (table[:, 0] for table in scores.grammar)
    distance = (
        scores.length_penalty * torch.arange(width + 1).to(scores.emission)[:, None, None, None]
    )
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
    stop = decision[:, None, ..., STOP]
    by_head = [
        left[k][:, :count]
        + right[width - k][:, k:]
        + (stop[..., LEFT, min(k, 1)] + stop[..., RIGHT, min(width - k, 1)])
        for k in range(width + 1)
    ]
    subtrees = torch.stack(by_head)

    attached = []
    for side, to_edge in (LEFT, distance.flip(0)), (RIGHT, distance):
        table = attachment[:, :, side].transpose(1, 3).flatten(2)  # [G, K, valences × K]
        taken = ring.matmul(ring.sum(subtrees - to_edge, 0), table).view(batch, count, -1, tags)
        attached.append(taken + decision[:, None, :, side, :, GO].mT)
    rooted = ring.sum(ring.sum(subtrees[:, :, 0], 0) + root, -1)
    return new_left, new_right, *attached, rooted


def inside(scores: TreePotentials, lengths: Tensor, ring: Semiring) -> tuple[Tensor, Chart]:
    """Return the total score [B] of the projective trees with one root, and the chart."""
    emission, shift = centre_emission(scores.emission, lengths)
    grow = partial(_grow, scores.with_tables([*map(floor, (*scores.grammar, emission))]), ring)
    chart = Chart([], [], [], [], [])
    for width in range(emission.size(1)):
        narrower = [entries.copy() for entries in chart[:4]]
        if width > _WIDEST_KEPT and torch.is_grad_enabled() and not under_torch_func():
            grown = checkpoint(grow, *narrower, use_reentrant=False)
        else:
            grown = grow(*narrower)
        for entries, entry in zip(chart, grown, strict=True):
            entries.append(entry)
    total = torch.stack(chart.rooted, 1).gather(1, lengths[:, None] - 1)[:, 0]
    return restore_infinity(total + shift), chart


def log_partition_in_torch(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return the log of the summed weight of all tagged trees [B], on any device."""
    total, _ = inside(scores, lengths, LOG)
    return total


def log_partition(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return the same as `log_partition_in_torch`, from the compiled kernel."""
    from . import tree_cpu

    def in_torch(*tables: Tensor) -> Tensor:
        return log_partition_in_torch(scores.with_tables(tables), lengths)

    in_kernel = partial(tree_cpu.counts, lengths, scores.length_penalty)
    return differentiable_kernel(in_kernel, in_torch, scores.tables)


@torch.no_grad()
def marginals_in_torch(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the marginals of arcs [B, T dependent, T + 1 head] and of tags [B, T, K]."""
    return _arc_marginals_by_marking(scores, lengths), _tag_marginals(scores, lengths)


@torch.no_grad()
def marginals(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the same as `marginals_in_torch`, from the compiled kernel.

    The chart does not know an arc's two ends at once, so this takes O(T⁴K + T³K²) time.
    """
    from . import tree_cpu

    return tree_cpu.marginals(lengths, scores.length_penalty, *scores.tables)


def _tag_marginals(scores: TreePotentials, lengths: Tensor) -> Tensor:
    def total(emission: Tensor) -> Tensor:
        return log_partition_in_torch(scores._replace(emission=emission), lengths)

    _, (tags,) = expected_counts(total, [scores.emission], len(lengths))
    return tags


def _arc_marginals_by_marking(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Give each tag three copies: plain, marked, and child of the marked.

    When word h alone is marked, the marginals of the third copies tell its dependents.
    """
    batch, size, tags = scores.emission.shape
    ban = scores.emission.new_tensor([0, IMPOSSIBLE])
    child = ban[torch.tensor([[0, 0, 1], [1, 1, 0], [0, 0, 1]])]  # [head's copy, dependent's copy]
    child = child.repeat_interleave(tags, 0).repeat_interleave(tags, 1)[:, None, None]
    grammar = (
        scores.root.repeat(1, 1, 3) + child[0, 0, 0],
        scores.decision.repeat(1, 1, 3, 1, 1, 1),
        scores.attachment.repeat(1, 1, 3, 1, 1, 3) + child,
    )
    arcs = scores.emission.new_zeros(batch, size, size + 1)
    for head in range(size):
        banned = torch.tensor([[1, 0, 1] if word == head else [0, 1, 0] for word in range(size)])
        emission = scores.emission.repeat(1, 1, 3) + ban[banned].repeat_interleave(tags, 1)
        counts = _tag_marginals(scores.with_tables([*grammar, emission]), lengths)
        arcs[..., head + 1] = counts[..., 2 * tags :].sum(-1)
        arcs[:, head, 0] = counts[:, head].sum(-1)
    arcs[..., 0] -= arcs[..., 1:].sum(-1)
    return arcs.clamp(min=0)


def _top_item(length: int, penalty: float, *arrays: np.ndarray) -> Item:
    root, decision, attachment, left, right, to_left, to_right = arrays  # charts: [width, start]
    stop = decision[..., STOP].transpose(1, 2, 0)  # [side, valence, K]

    def subtree(first: int, last: int, head: int, *slot: int) -> Ways:
        """Choose a word and a tag to head the span. `slot` is its head's row of `attachment`."""
        k = np.arange(last - first + 1)
        rest = k[::-1]
        tag_scores = attachment[slot] if slot else root
        scores = left[k, first] + stop[LEFT, k.clip(max=1)] + tag_scores
        scores += right[rest, first + k] + stop[RIGHT, rest.clip(max=1)]
        if slot:
            scores -= penalty * abs(first + k - head)[:, None]

        def follow(way: int) -> tuple:
            offset, tag = divmod(way, len(root))
            word = first + offset
            halves = *grow(word, tag, LEFT, offset), *grow(word, tag, RIGHT, last - word)
            return (word, tag, head + 1), halves

        return scores, follow

    def grow(word: int, tag: int, side: int, width: int) -> tuple[Item, ...]:
        return ((half, word, tag, side, width),) if width else ()

    def half(word: int, tag: int, side: int, width: int) -> Ways:
        """Peel off the outermost dependent, leaving a half of width k."""
        k = np.arange(width)
        rest, valence = k[::-1], k.clip(max=1)
        if side == LEFT:
            scores = left[k, word - k, tag] + to_left[rest, word - width, valence, tag]
        else:
            scores = right[k, word, tag] + to_right[rest, word + k + 1, valence, tag]

        def follow(kept: int) -> tuple:
            if side == LEFT:
                span = word - width, word - kept - 1
            else:
                span = word + kept + 1, word + width
            valence_row = -1 if kept else 0  # `attachment` may have one row for both.
            dependent = subtree, *span, word, tag, side, valence_row
            return (), (*grow(word, tag, side, kept), dependent)

        return scores - penalty * k, follow

    return subtree, 0, length - 1, -1


@torch.no_grad()
def top_items(scores: TreePotentials, lengths: Tensor, ring: Semiring) -> Iterator[Item | None]:
    """Yield each sentence's chart, for `derivations`; None where no tree is possible."""
    if ring is MAX:
        yield from _top_items_of_maxima(scores, lengths)
        return
    total, chart = inside(scores, lengths, ring)
    batch, size, _ = scores.emission.shape
    arrays = [floor(table[:, 0]).cpu().numpy() for table in scores.grammar]
    for entries in chart[:4]:
        dense = entries[0].new_zeros(batch, size, *entries[0].shape[1:])
        for width, entry in enumerate(entries):
            dense[:, width, : size - width] = entry
        arrays.append(dense.cpu().numpy())
    for b, length in enumerate(lengths.tolist()):
        sentence = (array[b % len(array)] for array in arrays)
        yield _top_item(length, scores.length_penalty, *sentence) if total[b].isfinite() else None


def _top_items_of_maxima(scores: TreePotentials, lengths: Tensor) -> Iterator[Item | None]:
    """Yield the charts of maxima from a kernel, one sentence at a time."""
    from .tree_maxima_cpu import chart_of_maxima

    grammars = [to_array(floor(table[:, 0])) for table in scores.grammar]
    emission = to_array(floor(centre_emission(scores.emission, lengths)[0]))
    penalty = float(scores.length_penalty)
    for b, length in enumerate(lengths.tolist()):
        root, decision, attachment = (table[b % len(table)] for table in grammars)
        chart = chart_of_maxima(penalty, decision, attachment, emission[b, :length])
        top = _top_item(length, penalty, root, decision, attachment, *chart)
        by_root, _ = derivations.ways_of(top)
        tables = root, decision, attachment, emission[b]
        are_numbers = all((table < np.inf).all() for table in tables)  # and not NaN
        yield top if are_numbers and by_root.max() > IMPOSSIBLE / 2 else None


def best_trees(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return each word's tag and head in the best tree [B, T, 2]; -1 where there is none."""
    batch, size, _ = scores.emission.shape
    trees = derivations.best_trees(top_items(scores, lengths, MAX), batch, size)
    return torch.from_numpy(trees).to(lengths)
