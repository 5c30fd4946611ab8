"""Initialising a parser: a DMV over given tags, fitted by EM.

The DMV is the dependency model with valence (Klein and Manning 2004). Its grammar is three
tables of log-probabilities:

    root        [K]                                             the tag of the root
    decision    [K head, 2 sides, 2 valences, 2 (go, stop)]     whether to take a dependent
    attachment  [K head, 2 sides, 2 valences, K dependent]      the tag of that dependent

The valence is 0 before a head's first dependent on a side, and 1 after it. Only the extended DMV
(Headden et al. 2009) has different attachment probabilities for the two valences.

`biased_em` is the default initialisation, and `viterbi_em` is that of He et al. (2018).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add

import torch
from torch import Tensor

from ..parallel.sharing import on_threads
from ..structs import eisner
from ..structs.potentials import TreePotentials
from ..structs.semiring import MAX, valid_positions
from .data import Dataset
from .statistics import Statistics

# The root, decision and attachment tables.
Grammar = Sequence[Tensor]
# A function from the indices [B] of sentences to the scores of their arcs
# [B or 1, T dependent, T + 1 head], in which the root is head 0.
Arcs = Callable[[Tensor], Tensor]
_Batch = tuple[Tensor, Tensor | None]  # the indices of sentences, and the scores of their arcs

_BATCH_CHART_CELLS = 40_000  # the limit on B × T²
_SMOOTHING = 0.1  # what an M-step adds to every count

# The first E-step of `viterbi_em`.
_FIRST_DECISIONS = [[0.7, 0.3], [0.3, 0.7]]  # [valence, (go, stop)]: one dependent on each side
_TIE_BREAKING_NOISE = 0.01
_MIN_LENGTH_FOR_INNER_ROOT = 5  # From this length, the root is neither the first word nor the last.
# In the authors' code, rounding errors break the ties between roots at these lengths. Only these
# places remain, counted from 0. They favour the second and third word, which suits English.
_ROOTS_AFTER_ROUNDING = {3: [1], 6: [1, 2, 4], 7: [1, 2, 4, 5], 8: [1, 2, 6], 9: [1, 2, 6, 7]}

# The smoothing of `viterbi_em`. See `_add_one_except_to_decisions`.
_REST_OF_ONE = 1 - _SMOOTHING
_DECISION_SCALE = 1000


def biased_em(
    data: Dataset, bias: TreePotentials, arcs: Arcs | None, extended: bool, iterations: int
) -> tuple[Sequence[Tensor], list[float]]:
    """Run EM from the uniform grammar, with fixed preferences among trees in every E-step.

    The E-step weights a tree z by p(z, tags) exp(bias(z) + arcs(z)). The M-step is the usual
    one, so the grammar itself stays a normalised DMV.

    Args:
        data: The sentences, as tags (see `as_observed`).
        bias: Log scores that are added to the root and attachment tables.
        arcs: The log scores of each sentence's arcs, if there are any.
        extended: Whether to fit the extended DMV.
        iterations: The number of iterations, at least 1.

    Returns:
        The expected counts of the last E-step, shaped like the grammar, and each iteration's log
        total weight per word.
    """
    root, decision, attachment = _uniform_grammar(len(data.values))
    history = []
    for _ in range(iterations):
        biased_grammar = [root + bias.root, decision, attachment + bias.attachment]
        counts = e_step(biased_grammar, data, arcs)
        root, decision, attachment = m_step(counts.prior, _SMOOTHING, extended)
        history.append(counts.per_word)
    return counts.prior, history


def viterbi_em(
    data: Dataset, extended: bool, iterations: int
) -> tuple[Sequence[Tensor], list[float]]:
    """Run Viterbi (hard) EM from trees with short arcs, as He et al. (2018) do.

    Each E-step counts the rules of each sentence's single best tree.

    Args:
        data: The sentences, as tags (see `as_observed`).
        extended: Whether to fit the extended DMV.
        iterations: The number of iterations after the first E-step.

    Returns:
        The smoothed counts of the last E-step, shaped like the grammar, and each iteration's
        log-probability of the best trees, per word.
    """

    def short_arcs(sentences: Tensor) -> Tensor:
        return _short_arc_scores(data.lengths[sentences])

    root, decision, attachment = _uniform_grammar(len(data.values))
    decision = torch.tensor(_FIRST_DECISIONS).log().expand_as(decision)
    counts = e_step([root, decision, attachment], data, short_arcs, hard=True)
    history = []
    for _ in range(iterations):
        grammar = m_step(_add_one_except_to_decisions(counts.prior), _SMOOTHING, extended)
        counts = e_step(grammar, data, None, hard=True)
        history.append(counts.per_word)
    return _add_one_except_to_decisions(counts.prior), history


def _short_arc_scores(lengths: Tensor) -> Tensor:
    """Return log scores [B, T, T + 1] that weight an arc by 1 / (its length + 2)."""
    positions = torch.arange(int(lengths.max()))
    distances = (positions - positions[:, None]).abs()
    word_scores = -(distances + 2).log()

    # All chains of neighbouring words tie, wherever their root is. Taking the first would put
    # every head on the left, which hard EM never undoes, so noise breaks the tie.
    root_scores = _TIE_BREAKING_NOISE * torch.rand(len(lengths), len(positions), 1)
    is_first_or_last = (positions == 0) | (positions == lengths[:, None] - 1)
    is_long = lengths[:, None] >= _MIN_LENGTH_FOR_INNER_ROOT
    root_scores[is_first_or_last & is_long] = -torch.inf
    for length, places in _ROOTS_AFTER_ROUNDING.items():
        is_other_place = ~torch.isin(positions, torch.tensor(places))
        root_scores[(lengths[:, None] == length) & is_other_place] = -torch.inf
    return torch.cat([root_scores, word_scores.expand(len(lengths), -1, -1)], -1)


def _add_one_except_to_decisions(counts: Sequence[Tensor]) -> list[Tensor]:
    """Return counts from which an ordinary M-step gives the smoothing of He et al. (2018).

    They add 1 to the root and attachment counts, and nothing to the decisions. An M-step adds
    `_SMOOTHING` to all three. So the rest of the 1 is added here, and the decisions are scaled
    up until the M-step's share is negligible.
    """
    root, decision, attachment = counts
    return [root + _REST_OF_ONE, _DECISION_SCALE * decision, attachment + _REST_OF_ONE]


def _uniform_grammar(states: int) -> list[Tensor]:
    shapes = (states,), (states, 2, 2, 2), (states, 2, 2, states)
    return [torch.zeros(shape).log_softmax(-1) for shape in shapes]


def e_step(grammar: Grammar, data: Dataset, arcs: Arcs | None, hard: bool = False) -> Statistics:
    """Count how often the trees of a tagged corpus use each rule of the grammar.

    Args:
        grammar: The log scores of the rules, which need not be normalised.
        data: The sentences, as tags (see `as_observed`).
        arcs: The log scores of each sentence's arcs, if there are any.
        hard: Count the rules of each sentence's best tree, and not the expectation over all trees.

    Returns:
        The counts, with the total log score of the corpus.
    """

    def batches() -> Iterator[_Batch]:
        # The arcs are scored here, in order, and not in the threads: they may draw random numbers.
        for sentences in data.groups(_BATCH_CHART_CELLS, 2):
            yield sentences, None if arcs is None else arcs(sentences)

    def count(batch: _Batch) -> Statistics:
        sentences, arc_scores = batch
        return _count_batch(grammar, data, sentences, arc_scores, hard)

    return reduce(add, on_threads(count, batches()))


def _count_batch(
    grammar: Grammar, data: Dataset, sentences: Tensor, arc_scores: Tensor | None, hard: bool
) -> Statistics:
    """Do the E-step on the sentences with these indices [B]."""
    from ..structs import eisner_cpu

    states = len(data.values)
    tags, lengths, _ = data.batch(sentences, torch.device("cpu"))
    # The two new axes say that all the sentences, and all their positions, share each table.
    tables = [table[None, None].detach().requires_grad_(hard) for table in grammar]
    emission = torch.eye(states).log()[tags]  # Each word has its given tag, and no other.
    potentials = TreePotentials().with_tables([*tables, emission])
    if arc_scores is None:
        arc_scores = potentials.all_arcs()  # zeros
    potentials = potentials._replace(arcs=arc_scores)

    if hard:
        # The gradient of the best tree's score is the number of times that it uses each rule.
        total = eisner.inside(potentials, lengths, MAX)[0].sum()
        rule_counts = torch.autograd.grad(total, tables, materialize_grads=True)
    else:
        log_partitions, expected_counts = eisner_cpu.counts(
            lengths, tags[..., None], *potentials.tables, counting=True, pooled=True
        )
        total = log_partitions.sum()
        rule_counts = tuple(torch.from_numpy(table) for table in expected_counts[: len(grammar)])

    word_tags = tags[valid_positions(lengths, tags.size(1))]
    return Statistics(
        prior=tuple(table[0, 0].double() for table in rule_counts),
        words=word_tags.bincount(minlength=states).diag().double(),
        total=total.item(),
        size=len(word_tags),
    )


def m_step(counts: Sequence[Tensor], smoothing: float, extended: bool) -> Grammar:
    """Return the grammar whose probabilities are the smoothed relative frequencies of its rules.

    Args:
        counts: The root, decision and attachment counts.
        smoothing: What is added to every count.
        extended: Whether the two valences have their own attachment probabilities.
    """

    def log_relative_frequencies(table: Tensor) -> Tensor:
        return (table + smoothing).log().log_softmax(-1)

    root, decision, attachment = counts
    if not extended:
        attachment = attachment.sum(2, keepdim=True)
    return [
        log_relative_frequencies(root),
        log_relative_frequencies(decision),
        log_relative_frequencies(attachment).expand(-1, -1, 2, -1),
    ]
