"""A second-order chain, in which each tag depends on the two before it.

Written as a first-order chain over pairs of tags, it has a K² × K² table. But the pair (i, j) can
be followed only by a pair (j, k), so only K³ of those entries matter, and a word costs K³.
"""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import torch
from pyro.nn import PyroModule
from torch import Tensor, nn

from ..structs.derivations import Item, Ways
from ..structs.grouping import by_length
from ..structs.potentials import Potentials
from ..structs.semiring import IMPOSSIBLE, LOG, Semiring, valid_positions
from ..structs.structure import ChartStructure
from .priors import log_probabilities, set_to_counts

_BUDGET = 50_000_000  # the largest B × T × K² whose gradient is kept at once


class SecondOrderChain(ChartStructure):
    """The structure of a trigram hidden Markov model. A value z is the tags [..., T].

        p(z) = initial[z_0] second[z_0, z_1] Π_t>1 transition[z_t-2, z_t-1, z_t]

    Its tables are `initial` [K], `second` [K, K] and `transition` [K, K, K]. A sentence takes
    O(TK³) time.
    """

    tables: ClassVar = {"initial": ("K",), "second": ("K", "K"), "transition": ("K", "K", "K")}

    def log_partition(self, scores: Potentials, lengths: Tensor) -> Tensor:
        def of_group(tables: Sequence[Tensor], lengths: Tensor) -> Tensor:
            total, _ = forward(scores.with_tables(tables), lengths, LOG)
            return total

        pairs = scores.emission.size(-1) ** 2
        return by_length(of_group, scores.tables, lengths, _BUDGET // pairs, power=1)

    def top_items(
        self, scores: Potentials, lengths: Tensor, ring: Semiring
    ) -> Iterator[Item | None]:
        total, prefixes = forward(scores, lengths, ring)
        charts = [prefix.cpu().numpy() for prefix in prefixes]
        transitions = scores.transition.cpu().numpy()
        for b, length in enumerate(lengths.tolist()):
            chart = [by_sentence[b] for by_sentence in charts[:length]]
            is_possible = total[b] > IMPOSSIBLE / 2
            yield _top_item(chart, transitions[b % len(transitions)]) if is_possible else None

    def score(self, scores: Potentials, lengths: Tensor, z: Tensor) -> Tensor:
        batch, size, states = scores.emission.shape
        b = torch.arange(batch, device=z.device)[:, None]
        t = torch.arange(size, device=z.device)
        in_range = (z >= 0) & (z < states)
        z = z.where(in_range, 0)
        initial = scores.initial[b % len(scores.initial), z[..., :1]]
        second = scores.second[b % len(scores.second), z[..., :1], z[..., 1:2]]
        trigrams = z[..., :-2], z[..., 1:-1], z[..., 2:]
        later = scores.transition[b % len(scores.transition), *trigrams]
        per_word = torch.cat([initial, second, later], -1) + scores.emission[b, t, z]
        return per_word.where(in_range, -torch.inf).where(valid_positions(lengths, size), 0).sum(-1)


def forward(scores: Potentials, lengths: Tensor, ring: Semiring) -> tuple[Tensor, list[Tensor]]:
    """Run the forward algorithm.

    Returns:
        Each sentence's total score [B], and for each word t the scores [B, K, K] of the prefixes
        that end with the tags z_t-1 and z_t. Nothing precedes the first word, which has [B, 1, K].
    """
    # The middle tag goes first, since it is the one that a step neither sums out nor adds.
    by_middle_tag = scores.transition.transpose(1, 2).contiguous()
    total = scores.emission.new_zeros(len(lengths))
    prefixes: list[Tensor] = []
    for t, word_scores in enumerate(scores.emission[:, : int(lengths.max())].unbind(1)):
        if t == 0:
            tag_scores = scores.initial[:, None]
        elif t == 1:
            tag_scores = prefixes[0].mT + scores.second
        else:
            tag_scores = _step(prefixes[-1], by_middle_tag, ring)
        prefixes.append(tag_scores + word_scores[:, None])
        ends_here = lengths == t + 1
        if ends_here.any():
            total = torch.where(ends_here, ring.sum(prefixes[-1].flatten(1), -1), total)
    return total, prefixes


def _step(prefix: Tensor, by_middle_tag: Tensor, ring: Semiring) -> Tensor:
    """Return new[b, j, k] = Σ_i prefix[b, i, j] × by_middle_tag[b, j, i, k], in the semiring.

    For each middle tag j, this is one matrix product over all the sentences that share a table.
    """
    tables, states = by_middle_tag.shape[:2]
    left = prefix.unflatten(0, (tables, -1)).permute(0, 3, 1, 2)  # [G, j, B / G, i]
    product = ring.matmul(left.flatten(0, 1).contiguous(), by_middle_tag.flatten(0, 1))
    return product.unflatten(0, (tables, states)).transpose(1, 2).flatten(0, 1)


def _top_item(prefixes: Sequence[np.ndarray], transition: np.ndarray) -> Item:
    """Return the item for a whole sentence, which chooses its tags from the last to the first."""
    states = len(transition)

    def last_two_tags() -> Ways:
        def follow(way: int) -> tuple:
            before, tag = divmod(way, states)
            last = len(prefixes) - 1
            return (last, tag), ((word, last - 1, before, tag),) if last else ()

        return prefixes[-1], follow

    def word(t: int, tag: int, next_tag: int) -> Ways:
        """Word t has this tag. The ways are the tags that the word before it may have."""
        if t == 0:
            return np.zeros(1), lambda _: ((t, tag), ())
        scores = prefixes[t][:, tag] + transition[:, tag, next_tag]
        return scores, lambda before: ((t, tag), ((word, t - 1, before, tag),))

    return (last_two_tags,)


class SecondOrderPrior(PyroModule):
    """The prior of a trigram hidden Markov model. It is uniform until it is trained.

        p(z_t | z_t-2, z_t-1) = softmax(bigram[z_t-1] + trigram[z_t-2, z_t-1])

    Most trigrams are rare, so `trigram` is a correction to a first-order chain.

    Args:
        states: K, the number of tags.

    Attributes:
        initial: Logits [K] of the first word's tag.
        bigram: Logits [K, K].
        trigram: Logits [K, K, K].

    Example:
        >>> from pyro_flowsyntax import GaussianEmission, TagModel
        >>> model = TagModel(SecondOrderPrior(3), GaussianEmission(3, 2))
        >>> model.posterior(torch.zeros(1, 5, 2)).counts("transition").shape
        torch.Size([1, 3, 3, 3])
    """

    structure = SecondOrderChain()

    def __init__(self, states: int) -> None:
        super().__init__()
        self.settings = {"states": states}
        self.initial = nn.Parameter(torch.zeros(states))
        self.bigram = nn.Parameter(torch.zeros(states, states))
        self.trigram = nn.Parameter(torch.zeros(states, states, states))

    def forward(self) -> tuple[Tensor, ...]:
        """Return the log-probabilities `initial`, `second` and `transition`."""
        transition = self.bigram[..., None, :, :] + self.trigram
        return tuple(map(log_probabilities, (self.initial, self.bigram, transition)))

    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        """Become the first-order chain that has these expected counts, [K] and [K, K]."""
        set_to_counts(self.initial, initial)
        set_to_counts(self.bigram, transition)
        nn.init.zeros_(self.trigram)
