"""Dependency trees whose arcs may cross.

The matrix-tree theorem sums over them (Koo et al. 2007), and the best is a maximum spanning tree
(McDonald et al. 2005). Both need a tree's score to be a sum over single arcs. A table of `arcs`
is [B, T dependent, T + 1 head], with the root in column 0, and a tree has exactly one root word.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import torch
from pyro.nn import PyroModule
from torch import Tensor, nn

from ..errors import InputError
from ..structs.grouping import by_length
from ..structs.potentials import LEFT, RIGHT, Potentials
from ..structs.semiring import (
    IMPOSSIBLE,
    LOG,
    MAX,
    Semiring,
    floor,
    restore_infinity,
    valid_positions,
)
from ..structs.structure import Structure, Tables, Words
from .posterior import Posterior
from .priors import log_probabilities, set_to_counts

_BUDGET = 100_000_000  # the largest B × T³ whose gradient is kept at once


class CrossingTrees(Structure):
    """Tagged trees whose arcs may cross. A value z is [..., T, 2]: each word's tag and its head.

        p(heads) ∝ exp Σ_arcs distance[side, length]
        p(z, x) = p(heads) Π_d p(tag_d | its head's word, side) p(x_d | tag_d)

    If a tag depended on its head's tag, as in the DMV, the sum over trees and tags would be
    intractable. So it depends on the head's word, by way of the tags that emit that word well:

        p(tag | x, side) = Σ_k attachment[k, side, tag] p(x | k) / Σ_k p(x | k)

    Given the heads, each word is drawn after its head, so p(x) is a density for each length. A
    blank word is not summed out exactly: as a head, it counts every k equally.

    The tables are `root` [K], `attachment` [K head, 2 (left, right), K dependent] and `distance`
    [2 sides, R], in which arcs of R words or more share the last entry. The potentials are `root`,
    `attachment` [T head, 2, K], `arcs` [T dependent, T + 1 head] and `emission`. A sentence takes
    O(T³ + T²K + TK²) time, and may have 500 words.
    """

    tables: ClassVar = {"root": ("K",), "attachment": ("K", 2, "K"), "distance": (2, "R")}
    columns: ClassVar = {"tags": "emission", "heads": "arcs"}
    longest = 500

    def normalise(self, name: str, logits: Tensor) -> Tensor:
        # The distances are normalised over whole trees, in `potentials`.
        return logits if name == "distance" else logits.log_softmax(-1)

    def potentials(self, tables: Tables, emission: Tensor, lengths: Tensor) -> Potentials:
        batch, size, states = emission.shape
        head_classes = floor(emission).log_softmax(-1)  # [B, T, K]
        attachment = LOG.matmul(head_classes, floor(tables["attachment"]).flatten(2))
        arcs = _arcs_by_distance(tables["distance"], size)
        log_normaliser = log_partition(arcs.expand(batch, -1, -1), lengths)
        return Potentials(
            root=tables["root"] - log_normaliser[:, None],  # A tree uses `root` exactly once.
            attachment=restore_infinity(attachment).view(batch, size, 2, states),
            arcs=arcs,
            emission=emission,
        )

    def log_partition(self, scores: Potentials, lengths: Tensor) -> Tensor:
        return floor(log_partition(_arcs_with_tags(scores, LOG), lengths))

    def best(self, scores: Potentials, lengths: Tensor) -> Tensor:
        heads = best_heads(_arcs_with_tags(scores, MAX), lengths)
        tags = (_tags_given_heads(scores, heads) + scores.emission).argmax(-1)
        return torch.stack([tags, heads], -1)

    def minimum_risk(self, counts: Callable[..., list[Tensor]], lengths: Tensor) -> Tensor:
        """Return the tree with the most correct heads in expectation."""
        arcs, tags = counts("arcs", "emission")
        # A ruled-out arc costs more than any tree can gain.
        heads = best_heads(arcs.where(arcs > 0, -arcs.size(1)), lengths)
        return torch.stack([tags.argmax(-1), heads], -1)

    def generate(
        self, tables: Tables, lengths: Tensor, size: int, words: Words
    ) -> tuple[Tensor, Tensor]:
        """Draw the heads, and then the tags and the words from the root down."""
        no_words = tables["root"].new_zeros(len(lengths), size, self.count_tags(tables))
        [z] = self.draw(self.potentials(tables, no_words, lengths), lengths, 1)
        heads = z[..., 1]
        tags = torch.full_like(heads, -1)
        x = words.draw(tags)
        level = heads == 0
        while level.any():
            logits = _tags_given_heads(self.potentials(tables, words.log_prob(x), lengths), heads)
            tags = torch.distributions.Categorical(logits=logits).sample().where(level, tags)
            x[level] = words.draw(tags)[level]
            level = (heads > 0) & level.gather(1, (heads - 1).clamp(min=0))
        return x, torch.stack([tags, heads], -1)


def _arcs_by_distance(distance: Tensor, size: int) -> Tensor:
    """Return the arcs' scores [G, T, T + 1] from a table [G, 2 sides, R]. The root's are 0."""
    positions = torch.arange(size, device=distance.device)
    offsets = positions[:, None] - positions  # [dependent, head]
    sides = torch.where(offsets > 0, RIGHT, LEFT)
    buckets = offsets.abs().clamp(1, distance.size(-1)) - 1
    return nn.functional.pad(distance[:, sides, buckets], (1, 0))


def _arcs_with_tags(scores: Potentials, ring: Semiring) -> Tensor:
    """Return the scores [B, T, T + 1] of the arcs, each combined over its dependent's tags."""
    as_root = ring.sum(scores.root[:, None] + scores.emission, -1)
    on_left = ring.matmul(scores.emission, scores.attachment[:, :, LEFT].mT)
    on_right = ring.matmul(scores.emission, scores.attachment[:, :, RIGHT].mT)
    as_dependent = on_left.triu(1) + on_right.tril(-1)
    return scores.arcs + torch.cat([as_root[..., None], as_dependent], -1)


def _tags_given_heads(scores: Potentials, heads: Tensor) -> Tensor:
    """Return the scores [B, T, K] that each word's head [B, T] gives to the word's tags."""
    batch, size = heads.shape
    b = torch.arange(batch, device=heads.device)[:, None] % len(scores.attachment)
    sides = torch.where(torch.arange(1, size + 1, device=heads.device) > heads, RIGHT, LEFT)
    attached = scores.attachment[b, (heads - 1).clamp(min=0), sides]
    return attached.where(heads[..., None] > 0, scores.root[:, None])


def log_partition(arcs: Tensor, lengths: Tensor) -> Tensor:
    """Return log Σ_trees exp Σ_d arcs[d, head of d] as [B], or -inf if no tree is possible."""
    return by_length(_matrix_tree, [floor(arcs)], lengths, _BUDGET, power=3)


def _matrix_tree(tables: Sequence[Tensor], lengths: Tensor) -> Tensor:
    """Return the log-determinant of the Laplacian matrix of the arcs, by Gaussian elimination.

    Eliminating a word leaves the Laplacian of a smaller graph, in which its dependents may take
    its heads. The pivot is the total weight of those heads. Computed so, nothing is subtracted
    (Grassmann, Taksar and Heyman 1985). `torch.logdet` would lose every digit when two words much
    prefer each other as heads.
    """
    size = int(lengths.max())
    valid = valid_positions(lengths, size)
    [arcs] = tables
    # No word has a head in the padding, and the padding's own scores are ignored.
    is_head = nn.functional.pad(valid, (1, 0), value=True)
    arcs = arcs[:, :size, : size + 1].where(is_head[:, None], IMPOSSIBLE).where(valid[..., None], 0)
    arcs, has_top = _with_top_word_first(arcs, valid)

    total = arcs.new_zeros(len(arcs))
    for last in reversed(range(1, size)):
        pivot = arcs[:, last, 1:-1].logsumexp(-1)  # Leaving the root out allows only one root word.
        through_last = arcs[:, :last, -1:] + (arcs[:, last:, :-1] - pivot[:, None, None])
        arcs = torch.stack([arcs[:, :last, :-1], through_last]).logsumexp(0)
        total = total + pivot.where(valid[:, last], 0)
    return restore_infinity(total + arcs[:, 0, 0]).where(has_top, -torch.inf)


def _with_top_word_first(arcs: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """Renumber the words so that all may descend from the first, which keeps each pivot above 0.

    Returns the new arcs, and whether each sentence has such a word [B].
    """
    batch, size = valid.shape
    identity = torch.eye(size, dtype=torch.bool, device=arcs.device)
    may_descend = (arcs[..., 1:] > IMPOSSIBLE / 2) | identity  # [B, word, ancestor]
    for _ in range(size.bit_length()):
        may_descend = may_descend.float() @ may_descend.float() > 0
    is_top = may_descend.all(1) & valid
    order = (~is_top).long().argsort(stable=True)  # [B, T], in which the padding stays last
    heads = nn.functional.pad(order + 1, (1, 0))
    b = torch.arange(batch, device=arcs.device)[:, None, None]
    return arcs[b, order[:, :, None], heads[:, None]], is_top.any(-1)


def best_heads(arcs: Tensor, lengths: Tensor) -> Tensor:
    """Return the heads [B, T] of the best tree; -1 on padding, and where no tree is possible."""
    scores = restore_infinity(arcs.detach()).cpu().double().numpy()
    result = np.full(arcs.shape[:2], -1)
    for b, length in enumerate(lengths.tolist()):
        graph = np.full((length + 1, length + 1), -np.inf)  # The root is node 0, and has no head.
        graph[1:] = scores[b, :length, : length + 1]
        # The best of all trees is far quicker to find, and usually has one root word anyway.
        heads = _chu_liu_edmonds(graph.copy(), one_root=False)[1:]
        if (heads == 0).sum() > 1:
            heads = _chu_liu_edmonds(graph, one_root=True)[1:]
        if (heads == 0).sum() == 1 and np.isfinite(scores[b, range(length), heads]).all():
            result[b, :length] = heads
    return torch.from_numpy(result).to(lengths)


def _chu_liu_edmonds(graph: np.ndarray, one_root: bool) -> np.ndarray:
    """Return each node's head in the maximum spanning tree of scores [dependent, head].

    Every node takes its best head. If that makes a cycle, the cycle is contracted to one node, and
    the search begins again. With `one_root`, a node takes the root only if it has no other choice,
    so that the tree has one root word (Gabow and Tarjan 1984).
    """
    contractions = []
    while True:
        np.fill_diagonal(graph, -np.inf)
        heads = graph.argmax(1)
        if one_root:
            has_word_head = np.isfinite(graph[:, 1:]).any(1)
            heads = np.where(has_word_head, graph[:, 1:].argmax(1) + 1, 0)
        cycle = _find_cycle(heads.tolist())
        if not len(cycle):
            break
        rest = np.delete(np.arange(len(graph)), cycle)
        under_cycle = graph[rest[:, None], cycle]
        # A member that takes a head outside the cycle gives up its head inside.
        gains = graph[cycle[:, None], rest] - graph[cycle, heads[cycle], None]
        contractions.append((heads, rest, cycle[under_cycle.argmax(1)], cycle[gains.argmax(0)]))
        smaller = np.empty((len(rest) + 1, len(rest) + 1))  # The cycle is its last node.
        smaller[:-1, :-1] = graph[rest[:, None], rest]
        smaller[:-1, -1], smaller[-1, :-1] = under_cycle.max(1), gains.max(0)
        graph = smaller

    for expanded, rest, head_in_cycle, member_that_leaves in reversed(contractions):
        of_rest, of_cycle = heads[:-1], heads[-1]
        is_under_cycle = of_rest == len(rest)
        expanded[rest] = np.where(is_under_cycle, head_in_cycle, rest.take(of_rest, mode="clip"))
        expanded[member_that_leaves[of_cycle]] = rest[of_cycle]
        heads = expanded
    return heads


def _find_cycle(heads: list[int]) -> np.ndarray:
    """Return the nodes of any cycle, or none."""
    reaches_root = {0}
    for node in range(1, len(heads)):
        path: list[int] = []
        while node not in reaches_root:
            if node in path:
                return np.array(path[path.index(node) :])
            path.append(node)
            node = heads[node]
        reaches_root.update(path)
    return np.array([], dtype=int)


def spanning_trees(arcs: Tensor, lengths: Tensor | None = None) -> Posterior:
    """Return the distribution over trees whose arcs may cross, given any scores for single arcs.

        p(heads) ∝ exp Σ_d arcs[d, heads[d]]

    Its values are [B, T, 2], with a tag that is always 0 and then the head. `mode` is the maximum
    spanning tree, `counts("arcs")` gives the arcs' marginals, and `minimum_risk()` decodes those.

    Args:
        arcs: Log scores [B, T dependent, T + 1 head], with the root in column 0.
        lengths: [B]. By default every sentence has T words.

    Example:
        >>> arcs = 5.0 * torch.eye(5)[[3, 4, 0, 3]]  # The arcs from 3 to 1 and 4 to 2 cross.
        >>> spanning_trees(arcs[None]).mode[..., 1]
        tensor([[3, 4, 0, 3]])
    """
    if arcs.dim() != 3 or arcs.size(2) != arcs.size(1) + 1:
        raise ValueError(f"arcs has shape {list(arcs.shape)}, not [B, T, T + 1]")
    if arcs.isnan().any() or arcs.isposinf().any():
        raise ValueError("arcs may not hold NaN or +inf")
    batch, size, _ = arcs.shape
    structure = CrossingTrees()
    structure.check_length(size)
    lengths = torch.as_tensor([size] * batch if lengths is None else lengths).to(arcs.device).long()
    if lengths.shape != (batch,) or ((lengths < 1) | (lengths > size)).any():
        raise ValueError(f"lengths takes {batch} numbers between 1 and {size}")
    scores = Potentials(
        root=arcs.new_zeros(1, 1),
        attachment=arcs.new_zeros(1, size, 2, 1),
        arcs=arcs,
        emission=arcs.new_zeros(batch, size, 1),
    )
    return Posterior(scores, lengths, torch.Size([batch]), structure=structure)


class CrossingPrior(PyroModule):
    """A prior over `CrossingTrees`. Until it is trained, an arc's weight is 1 / its length.

    Args:
        states: K, the number of tags.
        reach: R. Arcs of this length or more share one score on each side.

    Attributes:
        root: Logits [K].
        attachment: Logits [K head, 2 (left, right), K dependent].
        distance: Log scores [2 sides, R].

    Example:
        >>> from pyro_flowsyntax import GaussianEmission, TagModel
        >>> model = TagModel(CrossingPrior(3), GaussianEmission(3, 2))
        >>> model.posterior(torch.zeros(1, 5, 2)).counts("arcs").shape
        torch.Size([1, 5, 6])
    """

    structure = CrossingTrees()

    def __init__(self, states: int, reach: int = 10) -> None:
        super().__init__()
        if reach < 1:
            raise InputError(f"`reach` must be at least 1, not {reach}")
        self.settings = {"states": states, "reach": reach}
        self.root = nn.Parameter(torch.zeros(states))
        self.attachment = nn.Parameter(torch.zeros(states, 2, states))
        self.distance = nn.Parameter(-torch.arange(1.0, reach + 1).log().repeat(2, 1))

    def forward(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-probabilities `root` and `attachment`, and the scores `distance`."""
        return log_probabilities(self.root), log_probabilities(self.attachment), self.distance

    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        """Let each tag take its neighbours as dependents, from a chain's expected counts."""
        neighbours = torch.stack([transition.T, transition], 1)  # [K, 2 (left, right), K]
        set_to_counts(self.attachment, neighbours)
        set_to_counts(self.root, initial + transition.sum(0))
