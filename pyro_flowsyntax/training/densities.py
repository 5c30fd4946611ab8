"""The emission's log-densities, log p(word | tag), for the distinct words of a corpus."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.distributions import Distribution

from ..errors import InputError
from ..models.architecture import plain_parts
from ..models.structured import StructuredModel, TagModel
from ..models.words import distinct_table
from ..parallel.sharing import on_threads
from ..structs.chain import best_tags
from .data import Dataset
from .isolation import inference

_BLOCK_WORDS = 1024  # The flow's activations for this many words fit in a core's cache.


def densities(
    model: StructuredModel,
    emission: Distribution,
    data: Dataset,
    finish: Callable[[Tensor], Tensor] | None = None,
) -> Tensor:
    """Compute log p(word | tag) for every distinct word, without gradients.

    Args:
        model: The model, which decides the device and the dtype.
        emission: The model's emission distribution, of batch shape [K].
        data: A corpus of V distinct words.
        finish: A function to apply to each block of rows, while that is still in the cache.

    Returns:
        [V, K] on the CPU. A blank word has 0, and a tag that a word may not have has -inf.
    """
    values = data.for_model(model).values
    device = model.device

    @torch.no_grad()
    def block_densities(rows: slice) -> Tensor:
        table = _table_with_blanks(emission, values[rows], data.observed[rows], device)
        if data.allowed is not None:
            table = table.where(data.allowed[rows], -torch.inf)
        return table if finish is None else finish(table)

    blocks = [slice(start, start + _BLOCK_WORDS) for start in range(0, len(values), _BLOCK_WORDS)]
    # A user's flow may cache its last input, so only the built-in ones run on several threads.
    is_thread_safe = plain_parts(model.emission) is not None
    if is_thread_safe:
        return torch.cat(list(on_threads(block_densities, blocks)))
    return torch.cat([block_densities(rows) for rows in blocks])


def viterbi_states(model: TagModel, data: Dataset, scores: Tensor | None = None) -> Tensor:
    """Return each word's state [N] under an HMM with fixed tables, without padding any sentence.

    Any log `scores` [N, K] are added to the emission's.

    Raises:
        InputError: If the model gives a probability that is not a number.
    """
    with inference():
        chain = model.distribution()
        initial, transition = chain.table("initial")[None].cpu(), chain.table("transition").cpu()
        emission, rows = densities(model, chain.emission, data), data.rows  # [V, K] and [N]
        refuse_nan(any(table.isnan().any() for table in (initial, transition, emission)))
        if scores is not None:
            emission, rows = emission[rows] + scores, torch.arange(len(rows))
        return best_tags(initial, transition, emission, rows, data.lengths[data.lengths > 0])


def refuse_nan(has_nan: bool) -> None:
    """Raise an error if `has_nan`, since decoding NaNs gives arbitrary answers and no sign."""
    if has_nan:
        raise InputError("the model gives these words a probability that is not a number")


def _table_with_blanks(
    emission: Distribution, words: Tensor, observed: Tensor, device: torch.device
) -> Tensor:
    """Return the log-densities [N, K] of words [N, ...], and 0 where not `observed` [N]."""
    if observed.all():
        return distinct_table(emission, words.to(device)).cpu()
    observed_rows = distinct_table(emission, words[observed].to(device)).cpu()
    table = observed_rows.new_zeros(len(words), observed_rows.size(1))
    return table.index_put((observed,), observed_rows)
