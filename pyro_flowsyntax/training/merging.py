"""Fewer states from more: again and again, join the two whose union loses the least likelihood."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.special import xlogy

from .statistics import Statistics


def _pooling_gain(counts: Tensor) -> Tensor:
    """[K, K]: how much Σ n log n grows when two rows of `counts` [K, M] are added together."""
    pooled, alone = counts[:, None] + counts, xlogy(counts, counts).sum(-1)
    return xlogy(pooled, pooled).sum(-1) - alone[:, None] - alone


def _merge_costs(transition: Tensor, mass: Tensor, means: Tensor) -> Tensor:
    """The complete-data log-likelihood lost by each merge, for means in units of the deviation."""
    moves = sum(
        _pooling_gain(table.sum(1, keepdim=True)) - _pooling_gain(table)
        for table in (transition, transition.T)
    )
    spread = mass[:, None] * mass / (mass[:, None] + mass) * torch.cdist(means, means) ** 2 / 2
    return moves + spread - _pooling_gain(mass[:, None])


def merge_states(counts: Statistics, means: Tensor, states: int) -> Statistics:
    """The counts of `states` states, given the present means [K, D] divided by the deviation."""
    initial, transition = counts.prior
    mass, means = counts.words.sum(0) + 1e-6, means.double()
    members = torch.eye(len(mass), dtype=torch.float64)  # [old, new]
    while members.size(1) > states:
        pooled = mass @ members
        centres = members.T @ (mass[:, None] * means) / pooled[:, None]
        costs = _merge_costs(members.T @ transition @ members, pooled, centres)
        kept, lost = divmod(int(costs.fill_diagonal_(torch.inf).argmin()), len(costs))
        members[:, kept] += members[:, lost]
        members = members[:, torch.arange(len(costs)) != lost]
    # The largest first, so that rounding, which breaks ties above, does not number them.
    members = members[:, (mass @ members).argsort(descending=True)]
    prior = initial @ members, members.T @ transition @ members
    return replace(counts, prior=prior, words=counts.words @ members)
