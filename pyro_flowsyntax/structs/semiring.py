"""The two ways to combine alternatives in log space: add their weights, or keep the best."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

# Stands in for -inf, since `logsumexp` over nothing but -inf has a NaN gradient.
IMPOSSIBLE = -1e30
# Rescaled probabilities are accurate while a table's entries lie within this many nats.
SAFE_RANGE = 60.0


def floor(scores: Tensor) -> Tensor:
    return scores.clamp(min=IMPOSSIBLE)


def restore_infinity(scores: Tensor) -> Tensor:
    return scores.masked_fill(scores < IMPOSSIBLE / 2, -torch.inf)


def under_torch_func() -> bool:
    """Whether `torch.func.grad` or the like is running, whose tensors kernels cannot read."""
    return torch._C._are_functorch_transforms_active()  # noqa: SLF001


def rescalable(*tables: Tensor) -> bool:
    """Whether the tables can be used as plain probabilities without underflow."""
    ranges = (torch.aminmax(table.detach()) for table in tables)
    return all(low > -SAFE_RANGE and high < SAFE_RANGE / 10 for low, high in ranges)


def _log_matmul(left: Tensor, right: Tensor) -> Tensor:
    if not rescalable(right):
        return (left[..., None] + right[:, None]).logsumexp(-2)
    shift = left.detach().amax(-1, keepdim=True)
    return ((left - shift).exp() @ right.exp()).log() + shift


def _max_matmul(left: Tensor, right: Tensor) -> Tensor:
    # One tag at a time keeps the temporaries small enough for the cache.
    best = left[..., :1] + right[:, :1]
    for tag in range(1, left.size(-1)):
        best = torch.maximum(best, left[..., tag, None] + right[:, tag, None])
    return best


class Semiring(NamedTuple):
    sum: Callable[[Tensor, int], Tensor]
    matmul: Callable[[Tensor, Tensor], Tensor]  # [B, N, K] × [G, K, M] → [B, N, M]


LOG = Semiring(torch.logsumexp, _log_matmul)
# Unlike `amax`, `max` sends the whole gradient to one winner of a tie.
MAX = Semiring(lambda scores, dim: scores.max(dim).values, _max_matmul)


def valid_positions(lengths: Tensor, size: int) -> Tensor:
    """[..., T], false on padding."""
    return torch.arange(size, device=lengths.device) < lengths[..., None]


def centre_emission(emission: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Zeroes padding and takes out each word's best score, which spares float32 its digits.

    Returns the new scores [B, T, K] and the total taken out [B].
    """
    emission = emission.where(valid_positions(lengths, emission.size(1))[..., None], 0)
    best = emission.detach().amax(-1, keepdim=True).nan_to_num(neginf=0)
    return emission - best, best.sum((1, 2))


def expected_counts(
    log_partition: Callable[..., Tensor], tables: Sequence[Tensor], size: int
) -> tuple[Tensor, list[Tensor]]:
    """log Z [B] and its gradient: how often each sentence is expected to use each entry."""
    differentiable = torch.is_grad_enabled() and any(t.requires_grad for t in tables)
    with torch.inference_mode(False), torch.enable_grad():
        own = [table.clone().expand(size, *table.shape[1:]) for table in tables]
        own = [table if table.requires_grad else table.requires_grad_() for table in own]
        total = log_partition(*own)
        counts = torch.autograd.grad(
            total.sum(), own, create_graph=differentiable, materialize_grads=True
        )
    return (total if differentiable else total.detach()), list(counts)
