"""Running a costly algorithm on a padded batch, without paying for the padding."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .potentials import select
from .semiring import under_torch_func


def by_length(
    log_partition: Callable[[Sequence[Tensor], Tensor], Tensor],
    tables: Sequence[Tensor],
    lengths: Tensor,
    budget: int,
    power: int,
) -> Tensor:
    """Return log Z [B], computed for one group of sentences of similar length at a time.

    Args:
        log_partition: A function of a group's tables and lengths. It should work only on the
            positions up to the longest of those lengths.
        tables: The batch's scores [G, ...].
        lengths: [B].
        budget: The largest cost whose gradient fits in memory. If the batch costs more, each group
            is computed again in the backward pass.
        power: A group of B sentences costs B × T^power.
    """
    groups = list(_groups(lengths, budget, power))
    cost = sum(len(rows) * int(lengths[rows[0]]) ** power for rows in groups)
    is_too_large = cost > budget and len(groups) > 1
    recomputes = is_too_large and torch.is_grad_enabled() and not under_torch_func()
    totals = []
    for rows in groups:
        arguments = select(tables, rows), lengths[rows]
        if recomputes:
            totals.append(checkpoint(log_partition, *arguments, use_reentrant=False))
        else:
            totals.append(log_partition(*arguments))
    return torch.cat(totals)[torch.cat(groups).argsort()]


def _groups(lengths: Tensor, budget: int, power: int) -> Iterator[Tensor]:
    """Yield the numbers of the sentences in each group, the longest first."""
    remaining = lengths.argsort(descending=True, stable=True)
    while len(remaining):
        longest = int(lengths[remaining[0]])
        # A few words of padding cost less than another group would.
        similar = int((lengths[remaining] > 2 * longest // 3 - 4).sum())
        size = min(similar, max(budget // longest**power, 1))
        yield remaining[:size]
        remaining = remaining[size:]
