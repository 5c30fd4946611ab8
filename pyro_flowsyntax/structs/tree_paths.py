"""Single trees: the best one, samples, and the score of a given one.

A tree is its words' tags and heads. Heads count from 1, the root's being 0; both are -1 on padding.
"""

import random
from bisect import bisect
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from .semiring import LOG, MAX, floor, valid_positions
from .tree import GO, LEFT, RIGHT, STOP, TreeScores, inside


def _seed() -> int:
    """Ties other generators to torch's, which is the one that users seed."""
    return int(torch.randint(2**62, ()))


def _descend(
    length: int,
    grammar: list[np.ndarray],
    chart: list[np.ndarray],
    penalty: float,
    choose: Callable[[np.ndarray], int],
    tree: np.ndarray,
) -> None:
    """Fills `tree` [T, 2] from the root down, choosing among the terms of each chart entry."""
    root, decision, attachment = grammar
    left, right, to_left, to_right = chart  # [width, start, ...]
    stop, tags = decision[..., STOP].transpose(1, 2, 0), len(root)  # [side, valence, K]
    spans = [(0, length - 1, -1, root)]  # first word, last word, head, the head's tag preferences
    while spans:
        first, last, head, wanted = spans.pop()
        k = np.arange(last - first + 1)
        rest = k[::-1]
        options = left[k, first] + stop[LEFT, k.clip(max=1)] + wanted
        options += right[rest, first + k] + stop[RIGHT, rest.clip(max=1)]
        if head >= 0:
            options -= penalty * abs(first + k - head)[:, None]
        offset, tag = divmod(choose(options), tags)
        word = first + offset
        tree[word] = tag, head + 1
        for side, width in (LEFT, word - first), (RIGHT, last - word):
            while width:  # Peel off the outermost dependent, leaving a half of width k.
                k = np.arange(width)
                rest, valence = k[::-1], k.clip(max=1)
                if side == LEFT:
                    options = left[k, word - k, tag] + to_left[rest, word - width, valence, tag]
                else:
                    options = right[k, word, tag] + to_right[rest, word + k + 1, valence, tag]
                kept = choose(options - penalty * k)
                span = (word + kept + 1, word + width) if side else (word - width, word - kept - 1)
                spans.append((*span, word, attachment[tag, side, -1 if kept else 0]))
                width = kept


@torch.no_grad()
def trace_back(
    scores: TreeScores, lengths: Tensor, samples: int | None = None, penalty: float = 0.0
) -> Tensor:
    """Trees [samples, B, T, 2 (tag, head)]; without `samples`, the one best tree."""
    chart = inside(scores, lengths, MAX if samples is None else LOG, penalty)[1]
    batch, size, _ = scores.emission.shape
    gumbel = None if samples is None else np.random.default_rng(_seed()).gumbel

    def choose(options: np.ndarray) -> int:
        noise = 0 if gumbel is None else gumbel(size=options.shape)
        return int((options + noise).argmax())

    charts = []
    for entries in chart[:4]:
        dense = entries[0].new_zeros(batch, size, *entries[0].shape[1:])
        for width, entry in enumerate(entries):
            dense[:, width, : size - width] = entry
        charts.append(dense.cpu().numpy())
    grammars = [floor(table).cpu().numpy() for table in scores[:3]]
    trees = np.full((1 if samples is None else samples, batch, size, 2), -1, dtype=np.int64)
    for b, length in enumerate(lengths.tolist()):
        grammar = [table[b % len(table)] for table in grammars]
        for tree in trees[:, b]:
            _descend(length, grammar, [dense[b] for dense in charts], penalty, choose, tree)
    return torch.from_numpy(trees).to(lengths.device)


def _generate_one(grammar: list[list], size: int, rng: random.Random) -> list[list[int]] | None:
    """A tree from cumulative probability tables, or None once it passes `size` words."""
    root, decision, attachment = grammar

    def draw(cumulative: list[float]) -> int:
        return bisect(cumulative, rng.random() * cumulative[-1])

    tags, parents, order = [draw(root)], [-1], [0]
    for node, tag in enumerate(tags):  # The list grows as dependents are drawn.
        sides: tuple[list[int], list[int]] = [], []
        for side, dependents in enumerate(sides):
            while draw(decision[tag][side][bool(dependents)]) == GO:
                if len(tags) == size:
                    return None
                tags.append(draw(attachment[tag][side][-1 if dependents else 0]))
                parents.append(node)
                dependents.append(len(tags) - 1)
        place = order.index(node)
        order[place : place + 1] = [*reversed(sides[LEFT]), node, *sides[RIGHT]]
    position = {node: place for place, node in enumerate([-1, *order])}
    return [[tags[node], position[parents[node]]] for node in order]


def generate(grammar: Sequence[Tensor], count: int, size: int, tries: int) -> Tensor:
    """Trees [count, size, 2] drawn from the root, decision and attachment tables."""
    rng = random.Random(_seed())
    cumulative = [table.exp().cumsum(-1).tolist() for table in grammar]
    trees = []
    for b in range(count):
        own = [table[b % len(table)] for table in cumulative]
        tree = next(filter(None, (_generate_one(own, size, rng) for _ in range(tries))), None)
        if tree is None:
            raise RuntimeError(
                f"no tree of at most {size} words in {tries} tries: raise max_length, "
                "or use a grammar that stops more readily"
            )
        trees.append(tree + [[-1, -1]] * (size - len(tree)))
    return torch.tensor(trees, device=grammar[0].device)


def is_projective_tree(heads: Tensor, lengths: Tensor) -> Tensor:
    """Whether heads [..., T] make one tree with one root, in which no arcs cross."""
    size = heads.size(-1)
    words, valid = torch.arange(1, size + 1, device=heads.device), valid_positions(lengths, size)
    in_range = ((heads >= 0) & (heads <= lengths[..., None]) | ~valid).all(-1)
    heads = heads.clamp(0, size).where(valid, 0)
    ancestors = torch.nn.functional.pad(heads, (1, 0))
    for _ in range(size.bit_length()):
        ancestors = ancestors.gather(-1, ancestors)
    low, high = heads.minimum(words)[..., None], heads.maximum(words)[..., None]
    crossing = (low < low.mT) & (low.mT < high) & (high < high.mT) & valid[..., None, :]
    one_root = ((heads == 0) & valid).sum(-1) == 1
    return in_range & one_root & (ancestors == 0).all(-1) & ~crossing.any(-1).any(-1)


def score(scores: TreeScores, lengths: Tensor, trees: Tensor, penalty: float = 0.0) -> Tensor:
    """The score [..., B] of given trees [..., B, T, 2]; -inf for what is no projective tree."""
    batch, size, _ = scores.emission.shape
    root, decision, attachment = (table.expand(batch, *table.shape[1:]) for table in scores[:3])
    b = torch.arange(batch, device=trees.device)[:, None]
    words, valid = torch.arange(size, device=trees.device), valid_positions(lengths, size)
    tags = trees[..., 0].where(valid, 0)
    heads = trees[..., 1].clamp(0, size).where(valid, 0) - 1
    head_tags, side = tags.gather(-1, heads.clamp(min=0)), (words > heads).long()

    offset = words - words[:, None]  # [head, dependent]
    arcs = heads[..., None, :] == words[:, None]
    # [..., dependent, sibling]: the sibling lies between the dependent and their head.
    between = (heads[..., None] == heads[..., None, :]) & (
        offset * (words - heads)[..., None, :] < 0
    )
    valence = (between & (side[..., None] == side[..., None, :])).any(-1).long()
    attached = (
        decision[b, head_tags, side, valence, GO]
        + attachment[b, head_tags, side, valence.clamp(max=attachment.size(3) - 1), tags]
        - penalty * (words - heads).abs().to(root.dtype)
    )
    total = (
        attached.where(heads >= 0, root[b, tags])
        + decision[b, tags, LEFT, (arcs & (offset < 0)).any(-1).long(), STOP]
        + decision[b, tags, RIGHT, (arcs & (offset > 0)).any(-1).long(), STOP]
        + scores.emission[b, words, tags]
    )
    total = total.where(valid, 0).sum(-1)
    return total.where(is_projective_tree(trees[..., 1], lengths), -torch.inf)
