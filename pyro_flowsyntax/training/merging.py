"""Fewer states from more: again and again, join the two whose union loses the least likelihood."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.special import xlogy

from .statistics import Statistics


def _gain(a: Tensor, b: Tensor) -> Tensor:
    """How much n log n grows when two counts are added together."""
    return xlogy(a + b, a + b) - xlogy(a, a) - xlogy(b, b)


def _pairs(counts: Tensor) -> Tensor:
    """[K, K]: the gain of each two of `counts` [K]."""
    return _gain(counts[:, None], counts)


def _overlap(table: Tensor, state: int) -> Tensor:
    """[K]: the gain from adding this state's row to each row, and its column to each column."""
    return _gain(table, table[state]).sum(1) + _gain(table.T, table[:, state]).sum(1)


def _added(values: Tensor, kept: int, lost: int) -> Tensor:
    """With one row added to an earlier one, and removed."""
    rest = values[torch.arange(len(values)) != lost]
    rest[kept] += values[lost]
    return rest


def _crossing(table: Tensor, *states: int) -> Tensor:
    """[K, K]: the part of each overlap that comes from moves to and from these states."""
    return torch.stack([_pairs(t[state]) for state in states for t in (table, table.T)]).sum(0)


def merge_states(counts: Statistics, means: Tensor, states: int) -> Statistics:
    """The counts of `states` states, given the present means [K, D] divided by the deviation.

    A merge changes two terms of each other pair's overlap, so all of them take O(K³).
    """
    (initial, transition), mass = counts.prior, counts.words.sum(0) + 1e-6
    table, sums = transition, mass[:, None] * means.double()
    members = torch.eye(len(mass), dtype=torch.float64)  # [new, old]
    overlaps = torch.stack([_overlap(table, state) for state in range(len(mass))])
    while len(mass) > states:
        centres = sums / mass[:, None]
        spread = mass[:, None] * mass / (mass[:, None] + mass) * torch.cdist(centres, centres) ** 2
        # The complete-data log-likelihood that each merge would lose.
        costs = _pairs(table.sum(0)) + _pairs(table.sum(1)) - overlaps + spread / 2 - _pairs(mass)
        kept, lost = sorted(divmod(int(costs.fill_diagonal_(torch.inf).argmin()), len(costs)))
        others = torch.arange(len(mass)) != lost
        overlaps = (overlaps - _crossing(table, kept, lost))[others][:, others]
        table = _added(_added(table, kept, lost).T, kept, lost).T
        mass, sums, members = (_added(values, kept, lost) for values in (mass, sums, members))
        overlaps += _crossing(table, kept)
        overlaps[kept] = overlaps[:, kept] = _overlap(table, kept)
    # The largest first, so that rounding, which breaks ties above, does not number them.
    members = members[mass.argsort(descending=True)].T
    prior = initial @ members, members.T @ transition @ members
    return replace(counts, prior=prior, words=counts.words @ members)
