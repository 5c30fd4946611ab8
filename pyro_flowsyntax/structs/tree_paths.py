"""Single trees: growing one from a grammar, and the score of a given one.

A tree is its words' tags and heads. Heads count from 1, the root's being 0; both are -1 on padding.
"""

import random
from bisect import bisect
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from .potentials import GO, LEFT, RIGHT, STOP, TreePotentials, look_up
from .semiring import valid_positions

_PAIRS_AT_ONCE = 1_000_000  # Scoring a tree compares every pair of its words.


def torch_seed() -> int:
    """Return a seed for another generator, drawn from torch's, which is the one users seed."""
    return int(torch.randint(2**62, ()))


def _generate_one(grammar: list[list], size: int, rng: random.Random) -> list[list[int]] | None:
    """Draw a tree from cumulative probabilities, or return None once it passes `size` words."""
    root, decision, attachment = grammar

    def draw(cumulative: list[float]) -> int:
        return bisect(cumulative, rng.random() * cumulative[-1])

    tags, parents, order = [draw(root)], [-1], [0]
    for node, tag in enumerate(tags):  # The list grows as dependents are drawn.
        sides: tuple[list[int], list[int]] = [], []
        for side, dependents in enumerate(sides):
            valence = 0
            while draw(decision[tag][side][valence]) == GO:
                if len(tags) == size:
                    return None
                by_valence = attachment[tag][side]  # one row, or one for each valence
                tags.append(draw(by_valence[min(valence, len(by_valence) - 1)]))
                valence = 1
                parents.append(node)
                dependents.append(len(tags) - 1)
        place = order.index(node)
        order[place : place + 1] = [*reversed(sides[LEFT]), node, *sides[RIGHT]]
    position = {node: place for place, node in enumerate([-1, *order])}
    return [[tags[node], position[parents[node]]] for node in order]


def generate(grammar: Sequence[Tensor], count: int, size: int, tries: int) -> Tensor:
    """Return trees [count, size, 2] drawn from the root, decision and attachment tables.

    A tree of over `size` words is drawn again, up to `tries` times.
    """
    rng = random.Random(torch_seed())
    cumulative = [table.exp().cumsum(-1).tolist() for table in grammar]
    trees = []
    for b in range(count):
        tables = [table[b % len(table)] for table in cumulative]
        attempts = (_generate_one(tables, size, rng) for _ in range(tries))
        tree = next((attempt for attempt in attempts if attempt is not None), None)
        if tree is None:
            raise RuntimeError(
                f"no tree of at most {size} words in {tries} tries: raise max_length, "
                "or use a grammar that stops more readily"
            )
        trees.append(tree + [[-1, -1]] * (size - len(tree)))
    return torch.tensor(trees, dtype=torch.long, device=grammar[0].device)


def is_projective_tree(heads: Tensor, lengths: Tensor) -> Tensor:
    """Return whether heads [..., T] make one tree with one root, in which no arcs cross."""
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


def score(scores: TreePotentials, lengths: Tensor, trees: Tensor) -> Tensor:
    """Return the score [..., B] of given trees [..., B, T, 2]; -inf for what is no tagged tree."""
    batch, size, _ = scores.emission.shape
    at_once = max(_PAIRS_AT_ONCE // max(batch * size**2, 1), 1)
    in_a_row = trees[None].flatten(0, -4)  # [N, B, T, 2]
    totals = torch.cat([_score(scores, lengths, some) for some in in_a_row.split(at_once)])
    return totals.view(*trees.shape[:-3], batch)


def _score(scores: TreePotentials, lengths: Tensor, trees: Tensor) -> Tensor:
    batch, size, states = scores.emission.shape
    root, decision, attachment = (partial(look_up, table) for table in scores.grammar)
    b = torch.arange(batch, device=trees.device)[:, None]
    words, valid = torch.arange(size, device=trees.device), valid_positions(lengths, size)
    real = (trees[..., 0] >= 0) & (trees[..., 0] < states)
    tags = trees[..., 0].where(real, 0)
    heads = trees[..., 1].clamp(0, size).where(valid, 0) - 1
    head = b, heads, tags.gather(-1, heads.clamp(min=0))
    side = (words > heads).long()

    offset = words - words[:, None]  # [head, dependent]
    arcs = heads[..., None, :] == words[:, None]
    # [..., dependent, sibling]: the sibling lies between the dependent and their head.
    between = (heads[..., None] == heads[..., None, :]) & (
        offset * (words - heads)[..., None, :] < 0
    )
    valence = (between & (side[..., None] == side[..., None, :])).any(-1).long()
    attached = decision(*head, side, valence, GO) + attachment(
        *head, side, valence.clamp(max=scores.attachment.size(-2) - 1), tags
    )
    total = (
        attached.where(heads >= 0, root(b, words, tags))
        + scores.all_arcs().expand(batch, -1, -1)[b, words, heads + 1]
        + decision(b, words, tags, LEFT, (arcs & (offset < 0)).any(-1).long(), STOP)
        + decision(b, words, tags, RIGHT, (arcs & (offset > 0)).any(-1).long(), STOP)
        + scores.emission[b, words, tags]
    )
    total = total.where(real, -torch.inf).where(valid, 0).sum(-1)
    return total.where(is_projective_tree(trees[..., 1], lengths), -torch.inf)
