"""The two ways to combine alternatives in log space: add their weights, or keep the best."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

# Stands in for -inf, since `logsumexp` over nothing but -inf has a NaN gradient.
IMPOSSIBLE = -1e30
# Rescaled probabilities are accurate while a table's entries lie within this many nats.
SAFE_RANGE = 60.0
LARGEST_SAFE_SCORE = SAFE_RANGE / 10


def floor(scores: Tensor) -> Tensor:
    """Return the scores with `IMPOSSIBLE` in place of -inf."""
    return scores.clamp(min=IMPOSSIBLE)


def restore_infinity(scores: Tensor) -> Tensor:
    """Return the scores with -inf wherever an `IMPOSSIBLE` one was added in."""
    return scores.masked_fill(scores < IMPOSSIBLE / 2, -torch.inf)


def under_torch_func() -> bool:
    """Return whether `torch.func` is running. Kernels cannot read its tensors."""
    return torch._C._are_functorch_transforms_active()  # noqa: SLF001


def rescalable(*tables: Tensor) -> bool:
    """Return whether the tables can be used as plain probabilities without underflow."""
    ranges = (torch.aminmax(table.detach()) for table in tables)
    return all(low > -SAFE_RANGE and high < LARGEST_SAFE_SCORE for low, high in ranges)


def _log_matmul(left: Tensor, right: Tensor) -> Tensor:
    if not rescalable(right):
        return (left[..., None] + right[:, None]).logsumexp(-2)
    shift = left.detach().amax(-1, keepdim=True)
    return ((left - shift).exp() @ right.exp()).log() + shift


def _max(scores: Tensor, dim: int) -> Tensor:
    # `amax` is faster, but only `max` sends the whole gradient to one winner of a tie.
    return scores.max(dim).values if scores.requires_grad else scores.amax(dim)


def _max_matmul(left: Tensor, right: Tensor) -> Tensor:
    # One tag at a time keeps the temporaries small enough for the cache.
    best = left[..., :1] + right[:, :1]
    for tag in range(1, left.size(-1)):
        best = torch.maximum(best, left[..., tag, None] + right[:, tag, None])
    return best


class Semiring(NamedTuple):
    """How a dynamic program combines alternatives. The scores of parts are always added.

    Attributes:
        sum: Combines the alternatives along one axis.
        matmul: The matrix product under that sum, [B, N, K] × [G, K, M] → [B, N, M].
    """

    sum: Callable[[Tensor, int], Tensor]
    matmul: Callable[[Tensor, Tensor], Tensor]


LOG = Semiring(torch.logsumexp, _log_matmul)
MAX = Semiring(_max, _max_matmul)


def valid_positions(lengths: Tensor, size: int) -> Tensor:
    """Return a boolean [..., T] that is false on padding, for `lengths` [...] and T = `size`."""
    return torch.arange(size, device=lengths.device) < lengths[..., None]


def centre_emission(emission: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Zero the padding and take out each word's best score, which spares float32 its digits.

    Returns the new scores [B, T, K] and the total taken out [B].
    """
    emission = emission.where(valid_positions(lengths, emission.size(1))[..., None], 0)
    best = emission.detach().amax(-1, keepdim=True).nan_to_num(neginf=0)
    return emission - best, best.sum((1, 2))


def expected_counts(
    log_partition: Callable[..., Tensor],
    tables: Sequence[Tensor],
    size: int,
    wanted: Sequence[int] | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Return log Z and its gradient: how often each sentence is expected to use each entry.

    Args:
        log_partition: A function from the tables to log Z [B].
        tables: Log scores [G, ...].
        size: B, the number of sentences.
        wanted: The indices of the tables whose counts are needed, if not all.

    Returns:
        log Z [B], and the counts [B, ...] of each wanted table, differentiable if any table is.
    """
    differentiable = torch.is_grad_enabled() and any(table.requires_grad for table in tables)
    with torch.inference_mode(False), torch.enable_grad():
        inputs = [table.clone() for table in tables]
        by_sentence = []
        for index in range(len(tables)) if wanted is None else wanted:
            inputs[index] = inputs[index].expand(size, *inputs[index].shape[1:])
            if not inputs[index].requires_grad:
                inputs[index].requires_grad_()
            by_sentence.append(inputs[index])
        total = log_partition(*inputs)
        if total.requires_grad:
            counts = torch.autograd.grad(
                total.sum(), by_sentence, create_graph=differentiable, materialize_grads=True
            )
        else:  # Sentences of one word may use none of the wanted tables.
            counts = tuple(torch.zeros_like(table) for table in by_sentence)
    if not differentiable:
        total = total.detach()
    return total, list(counts)
